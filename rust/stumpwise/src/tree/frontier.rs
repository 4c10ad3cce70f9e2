//! The nodes that are ready to be split, in order of their gain.

use std::collections::BTreeMap;

use crate::split::{Candidate, Node};

/// A node of a growing tree.
pub struct Open {
    /// Its index in the tree.
    pub index: usize,
    pub depth: usize,
    pub node: Node,
}

#[derive(Default)]
pub struct Frontier(BTreeMap<(u64, usize), Box<(Open, Candidate)>>);

/// Sorts the best gain first: the bits of floats above zero are ordered as they are.
fn rank(penalised_gain: f64) -> u64 {
    !(penalised_gain.max(0.0) + 0.0).to_bits()
}

impl Frontier {
    pub fn push(&mut self, open: Open, best: Candidate) {
        // The rounding in a heavy node that gains nothing must not outrank a light node's real gain.
        let penalised_gain = if best.gain > 0.0 { best.penalised_gain } else { 0.0 };
        self.0.insert((rank(penalised_gain), open.index), Box::new((open, best)));
    }

    /// The oldest of the nodes that tie for the best split.
    pub fn take_best(&mut self) -> Option<(Open, Candidate)> {
        let (_, top) = &**self.0.first_key_value()?.1;
        let ties = self.0.range(..=(rank(top.penalised_gain - top.tolerance), usize::MAX));
        let key = ties.map(|(&key, _)| key).min_by_key(|key| key.1)?;
        self.0.remove(&key).map(|best| *best)
    }

    /// Every node, oldest first.
    pub fn take_all(&mut self) -> Vec<(Open, Candidate)> {
        let mut all: Vec<_> = std::mem::take(&mut self.0).into_values().map(|open| *open).collect();
        all.sort_unstable_by_key(|(open, _)| open.index);
        all
    }
}
