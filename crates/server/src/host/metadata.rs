//! The few fields that we read of a `PartialObjectMetadataList` in Kubernetes' protobuf encoding, which costs the host
//! half of what JSON does.

use bytes::Bytes;
use prost::Message;

pub const ACCEPT: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const MAGIC: &[u8] = b"k8s\0";

/// Which releases existed at a revision, and at which versions.
pub struct Versions {
    pub revision: u64,
    pub items: Vec<Version>,
}

#[derive(Message)]
pub struct Version {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub namespace: String,
    #[prost(string, tag = "6")]
    pub resource_version: String,
}

#[derive(Message)]
struct Envelope {
    #[prost(bytes = "bytes", tag = "2")]
    raw: Bytes,
}

#[derive(Message)]
struct List {
    #[prost(message, required, tag = "1")]
    metadata: ListMeta,
    #[prost(message, repeated, tag = "2")]
    items: Vec<Item>,
}

#[derive(Message)]
struct ListMeta {
    #[prost(string, tag = "2")]
    resource_version: String,
}

#[derive(Message)]
struct Item {
    #[prost(message, required, tag = "1")]
    metadata: Version,
}

pub fn decode(mut body: impl bytes::Buf) -> anyhow::Result<Versions> {
    anyhow::ensure!(body.remaining() >= MAGIC.len() && body.copy_to_bytes(MAGIC.len()) == MAGIC, "not protobuf");
    let list = List::decode(Envelope::decode(body)?.raw)?;
    let items = list.items.into_iter().map(|item| item.metadata).collect();
    Ok(Versions { revision: list.metadata.resource_version.parse()?, items })
}
