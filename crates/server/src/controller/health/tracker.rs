//! What the leader remembers of each application: a few bytes for each object of its inventory, and nothing of any other
//! object, whatever its labels.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use apps_api::Release;
use apps_health::{ObjectId, Rules};
use tokio::time::Instant;

use super::Application;
use super::pace::{self, Pace};
use crate::storage::{Key, namespace_of};

/// Keyed at random, so that no tenant can choose names that collide.
pub fn hash(value: impl Hash) -> u64 {
    static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    STATE.hash_one(value)
}

pub fn kind_hash(id: &ObjectId) -> u32 {
    hash((&id.api_version, &id.kind)) as u32
}

#[derive(Default)]
pub struct Tracker {
    applications: HashMap<Key, Tracked>,
    /// The applications that are being read again and again, by namespace.
    troubled: HashMap<Box<str>, HashSet<Key>>,
}

pub struct Tracked {
    kind: Arc<str>,
    /// Of the Helm revision, the rules and the inventory that `objects` are for.
    revision: u64,
    rules: Option<Arc<Rules>>,
    /// In the inventory's order.
    objects: Box<[Object]>,
    pub pace: Pace,
    /// Of the latest occurrences that have an event.
    pub told: [u64; 2],
}

struct Object {
    name: u64,
    kind: u32,
    namespace: u32,
    /// It has to be read before the application can be called healthy.
    is_doubted: bool,
    /// The list that is under way has brought it.
    is_listed: bool,
}

impl Object {
    fn new(id: &ObjectId, is_doubted: bool) -> Self {
        let (name, kind, namespace) = (hash(&id.name), kind_hash(id), hash(&id.namespace) as u32);
        Self { name, kind, namespace, is_doubted, is_listed: false }
    }
}

impl Tracker {
    pub fn entry(&mut self, (kind, key): &Application) -> &mut Tracked {
        let tracked = self.applications.entry(key.clone()).or_insert_with(|| Tracked {
            kind: kind.clone(),
            revision: 0,
            rules: None,
            objects: Box::default(),
            pace: Pace::new(Instant::now()),
            told: [0; 2],
        });
        tracked.kind = kind.clone();
        tracked
    }

    pub fn forget(&mut self, application: &Application) {
        // A release that has moved to another kind is that one's now.
        if self.applications.get(&application.1).is_none_or(|tracked| tracked.kind == application.0) {
            self.applications.remove(&application.1);
            self.calm(application);
        }
    }

    /// Returns whether the revision is new.
    pub fn track(
        &mut self,
        application: &Application,
        release: &Release,
        rules: Arc<Rules>,
        inventory: &[ObjectId],
        is_doubted: bool,
    ) -> bool {
        let (tracked, revision) =
            (self.entry(application), hash((release.subject(), release.health_rules(), inventory)));
        let is_new = std::mem::replace(&mut tracked.revision, revision) != revision;
        if is_new {
            tracked.objects = inventory.iter().map(|id| Object::new(id, is_doubted)).collect();
            tracked.rules = Some(rules);
        }
        is_new
    }

    /// The places of the doubted objects in the inventory. They count as sound from now on, so that a change that comes
    /// while they are read casts a doubt that stays.
    pub fn take_doubted(&mut self, application: &Application) -> Vec<usize> {
        let objects = self.entry(application).objects.iter_mut().enumerate();
        objects.filter_map(|(index, object)| std::mem::take(&mut object.is_doubted).then_some(index)).collect()
    }

    pub fn doubt(&mut self, application: &Application, places: impl IntoIterator<Item = usize>) {
        let objects = &mut self.entry(application).objects;
        places.into_iter().for_each(|index| objects[index].is_doubted = true);
    }

    /// The rules for an object whose labels name this release, if it is in that one's inventory.
    pub fn rules_for(&mut self, key: &str, id: &ObjectId) -> Option<Arc<Rules>> {
        let tracked = self.applications.get_mut(key)?;
        let is_tracked = tracked.matching(id).next().is_some();
        tracked.rules.clone().filter(|_| is_tracked)
    }

    /// Takes what a watch says of an object. Returns its application and when to look at that, if there is a need.
    pub fn observe(&mut self, key: &str, id: &ObjectId, is_healthy: bool) -> Option<(Application, Duration)> {
        let (key, mut is_doubted) = (self.applications.get_key_value(key)?.0.clone(), false);
        let tracked = self.applications.get_mut(&key)?;
        for object in tracked.matching(id) {
            (object.is_doubted, object.is_listed) = (object.is_doubted || !is_healthy, true);
            is_doubted |= object.is_doubted;
        }
        is_doubted.then(|| ((tracked.kind.clone(), key), tracked.pace.stir(Instant::now())))
    }

    pub fn begin_list(&mut self, kind: u32) {
        let objects = self.applications.values_mut().flat_map(|tracked| &mut tracked.objects);
        objects.filter(|object| object.kind == kind).for_each(|object| object.is_listed = false);
    }

    /// Doubts the objects of a kind that its list has not brought, and returns their applications.
    pub fn end_list(&mut self, kind: u32) -> Vec<Application> {
        let doubt = |(key, tracked): (&Key, &mut Tracked)| {
            let unlisted = tracked.objects.iter_mut().filter(|object| object.kind == kind && !object.is_listed);
            let count = unlisted.fold(0, |count, object| {
                object.is_doubted = true;
                count + 1
            });
            (count > 0).then(|| (tracked.kind.clone(), key.clone()))
        };
        self.applications.iter_mut().filter_map(doubt).collect()
    }

    /// The kinds in any inventory.
    pub fn kinds(&self) -> HashSet<u32> {
        self.applications.values().flat_map(|tracked| &tracked.objects).map(|object| object.kind).collect()
    }

    /// Notes that an application has to be read again, and returns when.
    pub fn troubled(&mut self, application: &Application) -> Duration {
        let neighbours = self.troubled.entry(namespace_of(&application.1).into()).or_default();
        neighbours.insert(application.1.clone());
        let (neighbours, all) = (neighbours.len(), self.troubled.values().map(HashSet::len).sum());
        pace::next_look(self.entry(application).pace.quiet_for(Instant::now()), neighbours, all)
    }

    pub fn calm(&mut self, (_, key): &Application) {
        let namespace = namespace_of(key);
        if self.troubled.get_mut(namespace).is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
            self.troubled.remove(namespace);
        }
    }
}

impl Tracked {
    /// The inventory may give a namespace to an object that has none.
    fn matching(&mut self, id: &ObjectId) -> impl Iterator<Item = &mut Object> {
        let (seen, is_namespaced) = (Object::new(id, false), !id.namespace.is_empty());
        self.objects.iter_mut().filter(move |object| {
            (object.name, object.kind) == (seen.name, seen.kind)
                && (object.namespace == seen.namespace || !is_namespaced)
        })
    }
}
