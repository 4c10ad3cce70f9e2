//! A fitted tree. A stump is a tree of one split.

use std::iter::zip;

use crate::data::{Feature, Question, RowSet, Table};
use crate::util::checkpoint;

/// A leaf's value, before its round's weight.
#[derive(Clone, Debug, PartialEq)]
pub enum Vote {
    /// One class: ±1 on the single score of two classes, or 1 on this class's score.
    Class(u32),
    /// A value for the tree's [`output`](Tree::output).
    Score(f64),
    /// A value for every score.
    Scores(Vec<f64>),
}

impl Vote {
    /// Calls `add` with each score that the vote changes, of `n_scores`, and its value.
    #[inline(always)]
    pub fn for_each(&self, output: usize, n_scores: usize, mut add: impl FnMut(usize, f64)) {
        match *self {
            Self::Class(class) if n_scores == 1 => add(0, 2.0 * f64::from(class.min(1)) - 1.0),
            Self::Class(class) => add(class as usize, 1.0),
            Self::Score(value) => add(output, value),
            Self::Scores(ref values) => {
                values.iter().enumerate().for_each(|(score, &value)| add(score, value))
            }
        }
    }

    /// The leaf value, where there is only one score.
    pub(crate) fn value(&self) -> f64 {
        let mut only = 0.0;
        self.for_each(0, 1, |_, value| only = value);
        only
    }
}

/// A node with two children, which come after it in [`Tree::nodes`].
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// Which rows go left.
    pub question: Question,
    /// The fall in weighted impurity or loss.
    pub gain: f64,
    /// The left and right child.
    pub children: [usize; 2],
    /// The significant digits that the threshold needs in print to separate the node's rows, if over seven.
    pub digits: Option<u8>,
}

/// A node without children.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    /// Its vote.
    pub vote: Vote,
    /// In a classification tree, each class that it saw, with that class's proportion of its weight.
    pub shares: Vec<(u32, f64)>,
    /// In a tree of AdaBoost.R2, the variance of the targets that it saw.
    pub variance: Option<f64>,
}

impl From<Vote> for Leaf {
    fn from(vote: Vote) -> Self {
        Self { vote, shares: Vec::new(), variance: None }
    }
}

/// The kind of a node.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// It sends each row to one of two children.
    Split(Split),
    /// It has a value.
    Leaf(Leaf),
}

/// One node, with what training saw there.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Its share of the starting weights.
    pub cover: f64,
    /// The round's weight, or hessian, that the tree saw here.
    pub weight: f64,
    /// How many training rows of positive starting weight reach it.
    pub rows: usize,
    /// Its kind.
    pub role: Role,
}

impl Node {
    /// Its split, unless it is a leaf.
    pub fn split(&self) -> Option<&Split> {
        if let Role::Split(split) = &self.role { Some(split) } else { None }
    }

    /// Its leaf, unless it is a split.
    pub fn leaf(&self) -> Option<&Leaf> {
        if let Role::Leaf(leaf) = &self.role { Some(leaf) } else { None }
    }
}

/// A binary decision tree.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    /// The score that a [`Vote::Score`] adds to.
    pub output: usize,
    /// The root comes first.
    pub nodes: Vec<Node>,
}

impl Tree {
    /// Every split.
    pub fn splits(&self) -> impl Iterator<Item = &Split> {
        self.nodes.iter().filter_map(Node::split)
    }

    pub(crate) fn splits_mut(&mut self) -> impl Iterator<Item = &mut Split> {
        self.nodes.iter_mut().filter_map(|node| match &mut node.role {
            Role::Split(split) => Some(split),
            Role::Leaf(_) => None,
        })
    }

    /// Whether it has more than one split.
    pub(crate) fn is_deep(&self) -> bool {
        self.nodes.len() > 3
    }

    /// Every leaf.
    pub fn leaves(&self) -> impl Iterator<Item = &Leaf> {
        self.nodes.iter().filter_map(Node::leaf)
    }

    /// The index and the leaf of one row, whose columns `value` reads.
    #[inline]
    pub(crate) fn walk(
        &self,
        features: &[Feature],
        value: impl Fn(usize) -> f64,
    ) -> (usize, &Leaf) {
        let mut index = 0;
        loop {
            match &self.nodes[index].role {
                Role::Leaf(leaf) => return (index, leaf),
                Role::Split(Split { question, children, .. }) => {
                    let n_levels = features[question.feature].levels.len();
                    let is_left = question.goes_left(value(question.feature), n_levels);
                    index = children[usize::from(!is_left)];
                }
            }
        }
    }

    /// Calls `visit` with each leaf, its index, and the table's rows that reach it.
    pub(crate) fn route(
        &self,
        features: &[Feature],
        table: &Table,
        mut visit: impl FnMut(&Leaf, usize, &[u32]),
    ) {
        let mut pending = vec![(0, (0..table.n_rows() as u32).collect::<Vec<u32>>())];
        while let Some((index, rows)) = pending.pop() {
            match &self.nodes[index].role {
                Role::Leaf(leaf) => visit(leaf, index, &rows),
                Role::Split(Split { question, children, .. }) => {
                    let n_levels = features[question.feature].levels.len();
                    checkpoint();
                    let values = table.gather(question.feature, &rows);
                    let goes_left = values.iter().map(|&value| question.goes_left(value, n_levels));
                    pending.extend(zip(*children, RowSet::split_list(&rows, goes_left)));
                }
            }
        }
    }
}
