//! One value for each key, for as long as some request holds it.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub struct InUse<K, V>(Mutex<HashMap<K, Weak<V>>>);

impl<K, V> Default for InUse<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V> InUse<K, V> {
    /// The value that others hold for this key, or else a new one.
    pub fn get_or<Q>(&self, key: &Q, new: impl FnOnce() -> Arc<V>) -> Arc<V>
    where
        K: Borrow<Q>,
        Q: ToOwned<Owned = K> + Eq + Hash + ?Sized,
    {
        let mut values = self.0.lock();
        values.get(key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let value = new();
            values.retain(|_, value| value.strong_count() > 0);
            values.insert(key.to_owned(), Arc::downgrade(&value));
            value
        })
    }
}
