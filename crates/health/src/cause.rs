//! The deepest cause of an application's trouble.

use std::cmp::Reverse;

use crate::json::cut;
use crate::pod::UNSCHEDULABLE;
use crate::resources::Event;
use crate::tree::{Node, Tree};
use crate::verdict::{Clue, Verdict};

/// It is stored on every release that is not ready.
const MAX_MESSAGE: usize = 768;
const MAX_SUSPECTS: usize = 4;

/// Why an application does not work.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    /// One word.
    pub reason: String,
    /// The chart's object, the one below it that is at fault, and how.
    pub message: String,
    /// How much it explains.
    pub clue: Clue,
}

impl Tree {
    /// The cause, unless all that the release names is healthy.
    pub fn cause(&self) -> Option<Cause> {
        let (node, root) = self.troubled().into_iter().next()?;
        let name =
            |node: &Node| format!("{}{} {}", if node.is_hook { "hook " } else { "" }, node.id.kind, node.id.name);
        let below = if node.parent.is_some() { format!("{}: ", name(node)) } else { String::new() };
        let message = cut(&format!("{}: {below}{}", name(root), node.verdict.message), MAX_MESSAGE);
        Some(Cause { reason: node.verdict.reason.clone(), message, clue: self.clue(node) })
    }

    /// The few objects whose events could tell more than [`Self::cause`] does. A StatefulSet or a Job whose pods a quota
    /// refuses says so nowhere else, and neither does a claim, or a pod that cannot mount a volume.
    pub fn suspects(&self) -> Vec<&Node> {
        let troubled = Vec::from_iter(self.troubled().into_iter().map(|(node, _)| node));
        let is_explained = troubled.first().is_some_and(|node| node.verdict.clue >= Clue::Fault);
        let mut suspects = Vec::<&Node>::new();
        for node in troubled.into_iter().filter(|node| !node.uid.is_empty()) {
            let could_tell = node.verdict.clue == Clue::Unbound || (!is_explained && node.id.kind != "Deployment");
            if could_tell && suspects.len() < MAX_SUSPECTS && suspects.iter().all(|it| it.id.kind != node.id.kind) {
                suspects.push(node);
            }
        }
        suspects
    }

    /// Adds to an unhealthy object's verdict what its latest event says.
    pub fn explain(&mut self, uid: &str, latest: &Event) {
        let Some(Node { verdict, .. }) = self.nodes.iter_mut().find(|node| node.uid == uid) else { return };
        // A claim that no class will provision gets only a normal event.
        let is_warning = latest.type_ == "Warning" || latest.reason == "FailedBinding";
        let (clue, reason) = match verdict.clue {
            _ if !is_warning || !verdict.is_unhealthy() => return,
            Clue::Unbound => (Clue::Storage, &verdict.reason),
            Clue::None if verdict.reason != Verdict::PROGRESSING => return,
            Clue::None | Clue::Progress | Clue::Unready => (Clue::Warning, &latest.reason),
            _ => return,
        };
        *verdict = Verdict::new(verdict.health, clue, reason, format!("{}: {}", verdict.message, latest.message));
    }

    /// Each unhealthy object at or below an unhealthy one of the release, with that. The most telling comes first, and
    /// the order does not depend on that of any list.
    fn troubled(&self) -> Vec<(&Node, &Node)> {
        let root = |node| std::iter::successors(Some(node), |node: &&Node| Some(&self.nodes[node.parent?])).last();
        let pairs = self.nodes.iter().filter_map(|node| Some((node, root(node)?)));
        let mut pairs =
            Vec::from_iter(pairs.filter(|(node, root)| node.verdict.is_unhealthy() && root.verdict.is_unhealthy()));
        pairs.sort_by_cached_key(|(node, root)| (Reverse(self.clue(node)), node.parent.is_some(), &root.id, &node.id));
        pairs
    }

    fn clue(&self, node: &Node) -> Clue {
        let waits_for_claim = |pod: &Node| {
            pod.verdict.reason == UNSCHEDULABLE
                && pod.verdict.message.contains("unbound immediate PersistentVolumeClaims")
        };
        match node.verdict.clue {
            Clue::Unbound if self.nodes.iter().any(waits_for_claim) => Clue::Storage,
            clue => clue,
        }
    }
}
