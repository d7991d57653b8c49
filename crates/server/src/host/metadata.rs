//! The few fields that we read of a `PartialObjectMetadataList` in Kubernetes' protobuf encoding, which costs the host
//! half of what JSON does. It is read as it arrives, since nearly all of it is managedFields and annotations.

use anyhow::{Context, ensure};
use bytes::{Buf, BytesMut};
use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};

pub const ACCEPT: &str = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
const MAGIC: &[u8] = b"k8s\0";
/// The field of the envelope that holds the list, and the fields of the list.
const PAYLOAD: u32 = 2;
const LIST_METADATA: u32 = 1;
const ITEM: u32 = 2;

/// Which releases existed at a revision, and at which versions.
#[derive(Debug)]
pub struct Versions {
    pub items: Vec<Version>,
    pub revision: u64,
}

#[derive(PartialEq, Message)]
pub struct Version {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(string, tag = "3")]
    pub namespace: String,
    #[prost(string, tag = "6")]
    pub resource_version: String,
}

impl Version {
    pub fn is_of(&self, revision: u64) -> bool {
        self.resource_version.parse() == Ok(revision)
    }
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

#[derive(Default)]
pub struct Reader {
    buffer: BytesMut,
    past_magic: bool,
    /// The bytes of the list that are yet to be read, once it has begun.
    payload_left: Option<usize>,
    metadata: ListMeta,
    items: Vec<Version>,
}

impl Reader {
    pub fn push(&mut self, chunk: &[u8]) -> anyhow::Result<()> {
        self.buffer.extend_from_slice(chunk);
        if !self.past_magic && self.buffer.len() >= MAGIC.len() {
            ensure!(self.buffer.split_to(MAGIC.len()) == MAGIC, "not protobuf");
            self.past_magic = true;
        }
        while let Some((field, head, length)) = self.next_field() {
            if field == PAYLOAD && self.payload_left.is_none() {
                self.payload_left = Some(length);
                self.buffer.advance(head);
                continue;
            }
            let Some(content) = self.buffer[head..].get(..length) else { break };
            if let Some(left) = self.payload_left.as_mut().filter(|left| **left > 0) {
                *left = left.checked_sub(head + length).context("a field runs past the list's end")?;
                match field {
                    LIST_METADATA => self.metadata = ListMeta::decode(content)?,
                    ITEM => self.items.push(Item::decode(content)?.metadata),
                    _ => {}
                }
            }
            self.buffer.advance(head + length);
        }
        Ok(())
    }

    /// A list that stops short would read as objects that do not exist.
    pub fn finish(self) -> anyhow::Result<Versions> {
        ensure!(self.payload_left == Some(0) && self.buffer.is_empty(), "the list is incomplete");
        Ok(Versions { items: self.items, revision: self.metadata.resource_version.parse()? })
    }

    /// The number of the next field, the size of its key and length, and that length. No field here is of another type.
    fn next_field(&self) -> Option<(u32, usize, usize)> {
        let mut rest = &self.buffer[..];
        let (field, WireType::LengthDelimited) = decode_key(&mut rest).ok().filter(|_| self.past_magic)? else {
            return None;
        };
        let length = decode_varint(&mut rest).ok()?.try_into().ok()?;
        Some((field, self.buffer.len() - rest.len(), length))
    }
}

#[cfg(test)]
mod tests {
    use prost::encoding::{bytes, message};

    use super::*;

    fn read(body: &[u8], chunk: usize) -> anyhow::Result<Versions> {
        let mut reader = Reader::default();
        body.chunks(chunk).try_for_each(|chunk| reader.push(chunk))?;
        reader.finish()
    }

    #[test]
    fn a_list_reads_the_same_in_chunks_of_any_size_and_never_in_part() {
        let version = |index: usize| Version {
            name: "n".repeat(index * 70),
            namespace: "ns".into(),
            resource_version: index.to_string(),
        };
        let (mut list, mut body) = (Vec::new(), MAGIC.to_vec());
        message::encode(LIST_METADATA, &ListMeta { resource_version: "9".into() }, &mut list);
        (0..4).for_each(|index| message::encode(ITEM, &Item { metadata: version(index) }, &mut list));
        bytes::encode(1, &b"the type".to_vec(), &mut body);
        bytes::encode(PAYLOAD, &list, &mut body);
        let end_of_list = body.len();
        bytes::encode(3, &Vec::new(), &mut body);

        for size in 1..=body.len() {
            let versions = read(&body, size).unwrap();
            assert_eq!(versions.revision, 9);
            assert_eq!(versions.items, Vec::from_iter((0..4).map(version)));
        }
        assert!((0..end_of_list).all(|cut| read(&body[..cut], 7).is_err()));
    }
}
