//! Reading the objects that a release names.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;

use apps_client::{Collection, HostError, JSON, Listed, Request, path};
use apps_health::{Node, ObjectId, Origin, Rules, Verdict};
use futures::{TryStreamExt, future};
use serde_json::Value;

use super::{Inspector, Served, absent_as_none, is_unreadable};

const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
/// Each holds a whole object in memory.
const READS_AT_ONCE: usize = 4;
/// Up to so many gets are quicker than a list, which on a busy cluster first waits for etcd's progress.
const GETS_PER_LIST: usize = 8;

/// What is found of an object that a release names.
pub struct Found {
    pub node: Node,
    /// Whether a watch on Flux's label would tell of its changes.
    pub is_labelled: bool,
}

/// An object of the kind of `id`. The items of a built-in kind's list, and metadata, do not say theirs.
pub fn parse(json: &[u8], id: &ObjectId) -> Option<Value> {
    let mut object = serde_json::from_slice::<Value>(json).ok().filter(Value::is_object)?;
    (object["apiVersion"], object["kind"]) = (id.api_version.as_str().into(), id.kind.as_str().into());
    Some(object)
}

impl Inspector {
    /// Each of `ids`, in their order. One without the marks of `origin` is as good as missing.
    pub async fn read(&self, origin: &Origin, rules: &Rules, ids: &[ObjectId]) -> Result<Vec<Found>, HostError> {
        let judge = |object: &Value| {
            let is_labelled = object["metadata"]["labels"][Origin::NAME_LABEL].is_string();
            origin.has_marked(object).then(|| Found { node: Node::new(object, rules.judge(object)), is_labelled })
        };
        let mut groups = BTreeMap::<_, Vec<&ObjectId>>::new();
        ids.iter().for_each(|id| groups.entry((&id.api_version, &id.kind, &id.namespace)).or_default().push(id));
        let mut listed = HashMap::new();
        for group in Vec::from_iter(groups.into_values().filter(|group| group.len() > GETS_PER_LIST)) {
            let wanted = HashMap::<_, _>::from_iter(group.iter().map(|id| (id.name.as_str(), *id)));
            let keep = |object: Value| {
                let id = object["metadata"]["name"].as_str().and_then(|name| wanted.get(name));
                listed.extend(id.and_then(|id| Some((*id, judge(&object)?))));
            };
            self.list(group[0], origin.selector(), keep).await?;
        }
        let mut all = Vec::with_capacity(ids.len());
        for ids in ids.chunks(READS_AT_ONCE) {
            let reads = ids.iter().map(|id| {
                let (listed, judge) = (listed.remove(id), &judge);
                let absent = |verdict| Found { node: Node::absent(id.clone(), verdict), is_labelled: true };
                async move {
                    let Some(found) = listed else {
                        return match self.get(id, id.holds_data()).await {
                            Ok(object) => {
                                Ok(object.as_ref().and_then(judge).unwrap_or_else(|| absent(Verdict::missing())))
                            }
                            Err(error) if is_unreadable(&error) => {
                                Ok(absent(Verdict::unknown("the server may not read it")))
                            }
                            Err(error) => Err(error),
                        };
                    };
                    Ok(found)
                }
            });
            all.extend(future::try_join_all(Vec::from_iter(reads)).await?);
        }
        Ok(all)
    }

    /// The whole of an object of a tree, also a Secret's data. None if it has gone or been replaced since.
    pub async fn fetch(&self, node: &Node) -> Result<Option<Value>, HostError> {
        Ok(self.get(&node.id, false).await?.filter(|object| object["metadata"]["uid"] == node.uid))
    }

    pub(super) async fn get(&self, id: &ObjectId, metadata_only: bool) -> Result<Option<Value>, HostError> {
        // No object has such a name, and a path with it would lead elsewhere.
        let is_odd = |part: &String| matches!(part.as_str(), "." | "..") || part.contains(['/', '%']);
        if id.name.is_empty() || is_odd(&id.name) || is_odd(&id.namespace) {
            return Ok(None);
        }
        let Some(served) = self.served(&id.api_version, &id.kind).await? else { return Ok(None) };
        let request = Request::get(served.path(&id.namespace, &[&id.name]));
        let json = request.accept(if metadata_only { METADATA } else { JSON }).bytes(&self.client).await;
        let parsed =
            |json: bytes::Bytes| parse(&json, id).ok_or(HostError::Failed(anyhow::anyhow!("cannot parse {id:?}")));
        absent_as_none(json)?.map(parsed).transpose()
    }

    /// Visits the objects of the kind and namespace of `like` that have these labels, and keeps none. A kind that we
    /// cannot read has no objects.
    pub(super) async fn list(
        &self,
        like: &ObjectId,
        labels: String,
        mut visit: impl FnMut(Value),
    ) -> Result<(), HostError> {
        let Some(served) = self.served(&like.api_version, &like.kind).await? else { return Ok(()) };
        let (path, metadata_only) = (served.path(&like.namespace, &[]), like.holds_data());
        let collection = Collection { path, labels, metadata_only, ..Collection::default() };
        let mut items = pin!(apps_client::list(self.client.clone(), collection, None));
        loop {
            match items.try_next().await {
                Ok(Some(Listed::Item(json))) => parse(&json, like).into_iter().for_each(&mut visit),
                Err(error) if !is_unreadable(&error) && error.code() != Some(404) => return Err(error),
                _ => return Ok(()),
            }
        }
    }
}

impl Served {
    /// A chart may give a namespace to an object that has none.
    pub fn path(&self, namespace: &str, rest: &[&str]) -> String {
        path(&self.api_version, if self.is_namespaced { namespace } else { "" }, &self.plural, rest)
    }
}
