//! Compiled patterns, shared by every node and schema that uses the same text.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Weak};

use apps_machinery::re2;
use parking_lot::Mutex;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

/// Real definitions repeat a few patterns hundreds of times, and each compiled copy holds its own caches.
static IN_USE: LazyLock<Mutex<HashMap<Box<str>, Weak<Pattern>>>> = LazyLock::new(Mutex::default);

/// What the smallest compiled pattern costs in memory, as weight.
const OVERHEAD: usize = 150;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) source: Box<str>,
    regex: Regex,
    states: usize,
}

impl Pattern {
    pub(crate) fn shared(source: &str) -> Result<Arc<Self>, re2::Error> {
        if let Some(pattern) = IN_USE.lock().get(source).and_then(Weak::upgrade) {
            return Ok(pattern);
        }
        let regex = re2::compile(source)?;
        let states = regex_syntax::parse(regex.as_str()).map_or(source.len(), |syntax| states(&syntax));
        let pattern = Arc::new(Self { source: source.into(), regex, states });
        let mut in_use = IN_USE.lock();
        in_use.retain(|_, pattern| pattern.strong_count() > 0);
        in_use.insert(source.into(), Arc::downgrade(&pattern));
        Ok(pattern)
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    /// Its share of a schema's budget for patterns.
    pub(crate) fn weight(&self) -> usize {
        self.states + OVERHEAD
    }

    /// Steps to match `text`. At worst every state is tried at every byte.
    pub(crate) fn cost(&self, text: &str) -> usize {
        1 + text.len().saturating_mul(self.states) / 128
    }
}

fn states(syntax: &Hir) -> usize {
    match syntax.kind() {
        HirKind::Empty | HirKind::Look(_) => 1,
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        HirKind::Class(Class::Bytes(class)) => class.ranges().len(),
        HirKind::Repetition(repeat) => states(&repeat.sub) * repeat.max.unwrap_or(repeat.min).max(1) as usize,
        HirKind::Capture(group) => states(&group.sub),
        HirKind::Concat(parts) | HirKind::Alternation(parts) => parts.iter().map(states).sum(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_text_is_compiled_once_and_freed_with_its_last_user() {
        let (first, second) = (Pattern::shared("^shared$").unwrap(), Pattern::shared("^shared$").unwrap());
        assert!(Arc::ptr_eq(&first, &second));
        let weak = Arc::downgrade(&first);
        drop((first, second));
        assert!(weak.upgrade().is_none());
    }
}
