//! A tree while it grows.

use super::frontier::{Frontier, Open, Ready, Settled};
use crate::model::{Node, Role, Split, Vote};
use crate::split::Candidate;

pub struct Draft {
    pub nodes: Vec<Node>,
    pub frontier: Frontier,
    /// The nodes that have no split.
    pub leaves: Vec<Open>,
}

impl Draft {
    pub fn new(root: Settled) -> Self {
        let (nodes, leaves) = (Vec::with_capacity(3), Vec::with_capacity(8));
        let mut draft = Self { nodes, frontier: Frontier::default(), leaves };
        draft.push(root);
        draft
    }

    pub fn n_leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// Splits a node that has its children.
    pub fn split(&mut self, Ready { open, best, children }: Ready) {
        let Candidate { question, gain, digits, .. } = best;
        let children = children.expect("the node was expanded").map(|child| self.push(child));
        self.nodes[open.place.index].role = Role::Split(Split { question, gain, children, digits });
    }

    fn push(&mut self, (mut open, best): Settled) -> usize {
        open.place.index = self.nodes.len();
        let role = Role::Leaf(Vote::Class(0).into());
        self.nodes.push(Node { cover: 0.0, weight: 0.0, rows: 0, role });
        match best {
            Some(best) => self.frontier.push(open, best),
            None => self.leaves.push(open),
        }
        self.nodes.len() - 1
    }
}
