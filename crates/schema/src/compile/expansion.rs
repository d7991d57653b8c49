//! Refusing references and combinators that loop or multiply on one value, and working out each node's types.

use super::graph::Graph;
use crate::diagnostic::SchemaError;
use crate::json::Types;
use crate::limits;
use crate::node::{Node, NodeId};

#[derive(Clone, Copy)]
enum State {
    Unseen,
    Open,
    Done { applications: usize, chain: usize },
}

impl Graph<'_> {
    pub(super) fn measure(&mut self) -> Result<(), SchemaError> {
        let mut states = vec![State::Unseen; self.nodes.len()];
        (0..self.nodes.len()).try_for_each(|id| self.visit(id, 0, &mut states).map(drop))
    }

    fn visit(&mut self, id: NodeId, depth: usize, states: &mut [State]) -> Result<(usize, usize), SchemaError> {
        let error = |graph: &Self, message: String| Err(graph.reporter.error(graph.origins[id].json, message));
        let too_long = || format!("references and combinators are chained more than {} deep", limits::CHAIN);
        match states[id] {
            State::Done { applications, chain } => return Ok((applications, chain)),
            State::Open => return error(self, "refers back to itself without going into a property or an item".into()),
            State::Unseen if depth > limits::CHAIN => return error(self, too_long()),
            State::Unseen => states[id] = State::Open,
        }
        let (mut applications, mut chain) = (1, 0);
        for other in self.nodes[id].in_place().collect::<Vec<_>>() {
            let (more, length) = self.visit(other, depth + 1, states)?;
            (applications, chain) = (applications + more, chain.max(length + 1));
        }
        if chain > limits::CHAIN {
            return error(self, too_long());
        }
        if applications > limits::EXPANSION {
            let limit = limits::EXPANSION;
            return error(
                self,
                format!("references and combinators expand to more than {limit} subschemas for one value"),
            );
        }
        self.nodes[id].admits = admits(&self.nodes[id], &self.nodes);
        states[id] = State::Done { applications, chain };
        Ok((applications, chain))
    }
}

fn admits(node: &Node, nodes: &[Node]) -> Types {
    let union = |all: Types, one: Types| all | one;
    let listed = node.enums.iter().map(|allowed| allowed.iter().map(Types::of).fold(Types::NONE, union));
    let choices = node.branches.iter().flat_map(|branches| [&branches.any_of, &branches.one_of]);
    let chosen = choices.filter_map(|ids| ids.iter().map(|id| nodes[*id].admits).reduce(union));
    let limits = listed.chain(chosen).chain(node.conjuncts().map(|id| nodes[id].admits));
    let types = limits.fold(node.types.unwrap_or(Types::ANY), |all, one| all & one);
    // No `type` has fractions without integers.
    let types = if types.contains(Types::FRACTION) { types | Types::NUMBER } else { types };
    if node.nullable { types | Types::NULL } else { types }
}
