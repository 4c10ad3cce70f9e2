//! The nodes that are ready to be split, in order of their gain.

use std::collections::BTreeMap;

use super::limits::Place;
use crate::split::{Candidate, SearchNode};

/// A node of a growing tree.
pub struct Open {
    pub place: Place,
    pub node: SearchNode,
}

/// A node after its search, with its best split if it has one.
pub type Settled = (Open, Option<Candidate>);

/// A node that has a split.
pub struct Ready {
    pub open: Open,
    pub best: Candidate,
    /// They may be made before it is certain that the node will be split.
    pub children: Option<[Settled; 2]>,
}

type Key = (u64, usize);

#[derive(Default)]
pub struct Frontier(BTreeMap<Key, Box<Ready>>);

/// Sorts the best gain first: the bits of floats above zero are ordered as they are.
fn rank(penalised_gain: f64) -> u64 {
    !(penalised_gain.max(0.0) + 0.0).to_bits()
}

impl Frontier {
    pub fn push(&mut self, open: Open, best: Candidate) {
        // The rounding in a heavy node that gains nothing must not outrank a light node's real gain.
        let penalised_gain = if best.gain > 0.0 { best.penalised_gain } else { 0.0 };
        self.0.insert(
            (rank(penalised_gain), open.place.index),
            Box::new(Ready { open, best, children: None }),
        );
    }

    /// The oldest of the nodes that tie for the best split.
    fn best(&self) -> Option<Key> {
        let top = &self.0.first_key_value()?.1.best;
        let ties = self.0.range(..=(rank(top.penalised_gain - top.tolerance), usize::MAX));
        ties.map(|(&key, _)| key).min_by_key(|key| key.1)
    }

    /// The best node, if it has its children.
    pub fn take_best(&mut self) -> Option<Ready> {
        let key = self.best().filter(|key| self.0[key].children.is_some())?;
        self.0.remove(&key).map(|best| *best)
    }

    /// Those without children among the best node and the first `count`.
    pub fn upcoming(&mut self, count: usize) -> Vec<&mut Ready> {
        let Some(best) = self.best() else { return Vec::new() };
        let nodes = self.0.iter_mut().enumerate();
        let nodes = nodes.take_while(|(place, (key, _))| *place < count || **key <= best);
        let nodes = nodes.filter(|(place, (key, _))| *place < count || **key == best);
        nodes.map(|(_, (_, ready))| &mut **ready).filter(|ready| ready.children.is_none()).collect()
    }

    /// Every node, oldest first.
    pub fn take_all(&mut self) -> Vec<Ready> {
        let mut all: Vec<_> =
            std::mem::take(&mut self.0).into_values().map(|ready| *ready).collect();
        all.sort_unstable_by_key(|ready| ready.open.place.index);
        all
    }
}
