//! A tree laid out for predicting a tile of ranked rows.

use super::batch::add_rows;
use super::tree::{Role, Tree, Vote};
use crate::base::lanes::vectorized;
use crate::data::question::Question;

/// Rows predicted together.
pub const TILE: usize = 256;
/// Up to here, testing every row at every split in vectors beats following each row's own path.
const FEW_SPLITS: usize = 400;

/// One feature's rank in each row of a tile.
pub type Ranks = [u16; TILE];

/// Which ranks go right.
pub enum RankTest {
    Above { shift: u16, limit: u16 },
    Table(Box<[bool]>),
}

impl RankTest {
    #[inline(always)]
    fn goes_right(&self, rank: u16) -> bool {
        match self {
            Self::Above { shift, limit } => rank.wrapping_sub(*shift) > *limit,
            Self::Table(goes_right) => goes_right[usize::from(rank)],
        }
    }
}

/// Leaves are numbered from the left, and splits are stored in depth-first order.
struct FlatSplit {
    input: usize,
    test: RankTest,
    /// The first leaf under each child.
    first_leaves: [u32; 2],
    /// Each child's place among the splits, or 0 for a leaf.
    children: [u32; 2],
}

enum Amounts {
    /// Each leaf's amount for every score.
    All(Vec<f64>),
    /// Each leaf's one score, and its amount.
    One(Vec<(usize, f64)>),
}

pub struct FlatTree {
    splits: Vec<FlatSplit>,
    amounts: Amounts,
}

impl FlatTree {
    /// `test` gives a question's input and test, and `weigh` what an amount of a vote adds.
    pub fn new(
        tree: &Tree,
        n_scores: usize,
        test: impl Fn(&Question) -> (usize, RankTest),
        weigh: impl Fn(f64) -> f64,
    ) -> Self {
        let (mut splits, mut votes) = (Vec::<FlatSplit>::new(), Vec::new());
        let mut pending = vec![(0, None::<(usize, usize)>)];
        while let Some((index, parent)) = pending.pop() {
            let role = &tree.nodes[index].role;
            if let Some((parent, side)) = parent {
                splits[parent].first_leaves[side] = votes.len() as u32;
                splits[parent].children[side] =
                    if matches!(role, Role::Split(_)) { splits.len() as u32 } else { 0 };
            }
            match role {
                Role::Leaf(leaf) => votes.push(&leaf.vote),
                Role::Split(split) => {
                    pending.extend(
                        [1, 0].map(|side| (split.children[side], Some((splits.len(), side)))),
                    );
                    let (input, test) = test(&split.question);
                    splits.push(FlatSplit { input, test, first_leaves: [0; 2], children: [0; 2] });
                }
            }
        }
        let amounts = if n_scores == 1 || votes.iter().any(|vote| matches!(vote, Vote::Scores(_))) {
            let mut all = vec![0.0; votes.len() * n_scores];
            for (amounts, vote) in all.chunks_mut(n_scores).zip(votes) {
                vote.for_each(tree.output, n_scores, |score, amount| {
                    amounts[score] = weigh(amount)
                });
            }
            Amounts::All(all)
        } else {
            let mut one = Vec::new();
            votes.iter().for_each(|vote| {
                vote.for_each(tree.output, n_scores, |score, amount| {
                    one.push((score, weigh(amount)))
                })
            });
            Amounts::One(one)
        };
        Self { splits, amounts }
    }

    /// Adds the tree's vote to each row of `votes`.
    pub fn add(&self, ranks: &[Ranks], n_scores: usize, votes: &mut [f64]) {
        if self.splits.len() <= FEW_SPLITS {
            self.add_leaves(&self.sweep(ranks), n_scores, votes);
        } else {
            self.add_leaves(&self.follow(ranks, votes.len() / n_scores), n_scores, votes);
        }
    }

    fn add_leaves<I: Copy + Into<u32>>(&self, leaves: &[I], n_scores: usize, votes: &mut [f64]) {
        match &self.amounts {
            Amounts::All(amounts) => add_rows(amounts, n_scores, leaves, votes),
            Amounts::One(amounts) => {
                for (votes, &leaf) in votes.chunks_exact_mut(n_scores).zip(leaves) {
                    let (score, amount) = amounts[leaf.into() as usize];
                    votes[score] += amount;
                }
            }
        }
    }

    /// Each row starts at the first leaf. Every split that it is under may move it right.
    fn sweep(&self, ranks: &[Ranks]) -> Ranks {
        vectorized(
            #[inline(always)]
            || {
                let mut leaves = [0u16; TILE];
                for split in &self.splits {
                    let (ranks, [left, right]) =
                        (&ranks[split.input], split.first_leaves.map(|leaf| leaf as u16));
                    let mut goes_right = [false; TILE];
                    match split.test {
                        RankTest::Above { shift, limit } => {
                            for (leaf, rank) in leaves.iter_mut().zip(ranks) {
                                *leaf = if (*leaf == left) & (rank.wrapping_sub(shift) > limit) {
                                    right
                                } else {
                                    *leaf
                                };
                            }
                        }
                        RankTest::Table(ref table) => {
                            goes_right
                                .iter_mut()
                                .zip(ranks)
                                .for_each(|(side, &rank)| *side = table[usize::from(rank)]);
                            for (leaf, side) in leaves.iter_mut().zip(goes_right) {
                                *leaf = if (*leaf == left) & side { right } else { *leaf };
                            }
                        }
                    }
                }
                leaves
            },
        )
    }

    /// Moves all unfinished rows down a level at a time, so that their loads overlap.
    fn follow(&self, ranks: &[Ranks], n_rows: usize) -> [u32; TILE] {
        let mut leaves = [0; TILE];
        let mut active: [(u32, u8); TILE] = std::array::from_fn(|row| (0, row as u8));
        let mut n_active = n_rows;
        while n_active > 0 {
            let mut kept = 0;
            for index in 0..n_active {
                let (split, row) = (&self.splits[active[index].0 as usize], active[index].1);
                let side = usize::from(split.test.goes_right(ranks[split.input][usize::from(row)]));
                leaves[usize::from(row)] = split.first_leaves[side];
                active[kept] = (split.children[side], row);
                kept += usize::from(split.children[side] != 0);
            }
            n_active = kept;
        }
        leaves
    }
}
