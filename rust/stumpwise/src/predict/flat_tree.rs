//! A tree laid out for predicting a tile of rows.

use std::mem::take;

use super::planes::{ByteTest, Plane, TILE};
use super::stump_table::add_rows;
use super::sweep::Sweep;
use crate::data::Question;
use crate::model::{Role, Tree, Vote};
use crate::util::vectorized;

/// Up to here, testing every row at every split in vectors beats following each row's own path.
const FEW_SPLITS: usize = 1500;

/// The most splits whose leaves a byte can number.
const SMALL_SPLITS: usize = u8::MAX as usize;

/// Leaves are numbered from the left, and splits are stored in depth-first order.
#[derive(Clone, Copy)]
struct FlatSplit {
    test: ByteTest,
    /// The first leaf under each child.
    first_leaves: [u32; 2],
    /// Each child's place among the splits, or 0 for a leaf.
    children: [u32; 2],
}

enum LeafValues {
    /// Each leaf's value for every score.
    All(Vec<f64>),
    /// Each leaf's one score, and its value.
    One(Vec<(usize, f64)>),
}

/// A whole branch of at most 256 leaves, or a single split above those.
struct Run {
    sweep: Sweep,
    first_leaf: u16,
    /// A lone split may skip more leaves than a byte holds, so it answers 0 or 1, times this.
    stride: u16,
}

/// How rows find their leaves.
enum Paths {
    Small(Sweep),
    Runs(Vec<Run>),
    Followed(Vec<FlatSplit>),
}

pub struct FlatTree {
    paths: Paths,
    values: LeafValues,
}

impl FlatTree {
    /// `test` turns a split rule into bytes, and `weigh` gives a leaf value its round's weight.
    pub fn new(
        tree: &Tree,
        n_scores: usize,
        mut test: impl FnMut(&Question) -> ByteTest,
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
                    let child = |side: usize| (split.children[side], Some((splits.len(), side)));
                    pending.extend([1, 0].map(child));
                    let test = test(&split.question);
                    splits.push(FlatSplit { test, first_leaves: [0; 2], children: [0; 2] });
                }
            }
        }
        let output = tree.output;
        let values = if n_scores == 1 || votes.iter().any(|vote| matches!(vote, Vote::Scores(_))) {
            let mut all = vec![0.0; votes.len() * n_scores];
            for (row, vote) in all.chunks_mut(n_scores).zip(votes) {
                vote.for_each(output, n_scores, |score, value| row[score] = weigh(value));
            }
            LeafValues::All(all)
        } else {
            let mut one = Vec::new();
            for vote in votes {
                vote.for_each(output, n_scores, |score, value| one.push((score, weigh(value))));
            }
            LeafValues::One(one)
        };
        let paths = match splits.len() {
            ..=SMALL_SPLITS => Paths::Small(sweep_of(&splits)),
            count if count <= FEW_SPLITS => Paths::Runs(runs(&splits)),
            _ => Paths::Followed(splits),
        };
        Self { paths, values }
    }

    /// Adds the vote of each of `trees` to each row of `votes`.
    pub fn add_all(trees: &[Self], planes: &[Plane], n_scores: usize, votes: &mut [f64]) {
        /// So many small trees of one score share a pass over the votes.
        const TOGETHER: usize = 4;
        let (mut leaves, mut values) = ([[0; TILE]; TOGETHER], [&[][..]; TOGETHER]);
        let mut waiting = 0;
        for tree in trees {
            if let (Paths::Small(sweep), LeafValues::All(own), 1) =
                (&tree.paths, &tree.values, n_scores)
            {
                sweep.run(planes, &mut leaves[waiting]);
                (values[waiting], waiting) = (own, (waiting + 1) % TOGETHER);
                if waiting == 0 {
                    add_together(values, &leaves, votes);
                }
            } else {
                // A regression's votes must be added in order.
                (0..take(&mut waiting)).for_each(|at| add_rows(values[at], 1, &leaves[at], votes));
                tree.add(planes, n_scores, votes);
            }
        }
        (0..waiting).for_each(|at| add_rows(values[at], 1, &leaves[at], votes));
    }

    /// Adds the tree's vote to each row of `votes`.
    pub fn add(&self, planes: &[Plane], n_scores: usize, votes: &mut [f64]) {
        match &self.paths {
            Paths::Small(sweep) => {
                let mut leaves = [0; TILE];
                sweep.run(planes, &mut leaves);
                self.add_leaves(&leaves, n_scores, votes)
            }
            Paths::Runs(runs) => self.add_leaves(&sweep_runs(runs, planes), n_scores, votes),
            Paths::Followed(splits) => {
                self.add_leaves(&follow(splits, planes, votes.len() / n_scores), n_scores, votes)
            }
        }
    }

    fn add_leaves<I: Copy + Into<u32>>(&self, leaves: &[I], n_scores: usize, votes: &mut [f64]) {
        match &self.values {
            LeafValues::All(values) => add_rows(values, n_scores, leaves, votes),
            LeafValues::One(values) => {
                for (votes, &leaf) in votes.chunks_exact_mut(n_scores).zip(leaves) {
                    let (score, value) = values[leaf.into() as usize];
                    votes[score] += value;
                }
            }
        }
    }
}

fn sweep_runs(runs: &[Run], planes: &[Plane]) -> [u16; TILE] {
    let (mut leaves, mut offsets) = ([0u16; TILE], [0; TILE]);
    for &Run { ref sweep, first_leaf, stride } in runs {
        sweep.run(planes, &mut offsets);
        let rows = leaves.iter_mut().zip(&offsets);
        vectorized!(move || for (leaf, &offset) in rows {
            *leaf += u16::from(offset) * stride * u16::from(*leaf == first_leaf);
        });
    }
    leaves
}

/// Moves all unfinished rows down a level at a time, so that their loads overlap.
fn follow(splits: &[FlatSplit], planes: &[Plane], n_rows: usize) -> [u32; TILE] {
    let mut leaves = [0; TILE];
    let mut active: [(u32, u16); TILE] = std::array::from_fn(|row| (0, row as u16));
    let mut n_active = n_rows;
    while n_active > 0 {
        let mut kept = 0;
        for index in 0..n_active {
            let (split, row) = (&splits[active[index].0 as usize], active[index].1);
            let byte = planes[split.test.plane as usize].0[usize::from(row)];
            let side = usize::from(split.test.goes_right(byte));
            leaves[usize::from(row)] = split.first_leaves[side];
            active[kept] = (split.children[side], row);
            kept += usize::from(split.children[side] != 0);
        }
        n_active = kept;
    }
    leaves
}

/// Adds to each vote the value of its leaf in each tree.
#[inline(never)]
fn add_together<const N: usize>(values: [&[f64]; N], leaves: &[[u8; TILE]; N], votes: &mut [f64]) {
    let n_rows = votes.len().min(TILE);
    for (row, vote) in votes[..n_rows].iter_mut().enumerate() {
        let mut sum = *vote;
        (0..N).for_each(|tree| sum += values[tree][usize::from(leaves[tree][row])]);
        *vote = sum;
    }
}

fn runs(splits: &[FlatSplit]) -> Vec<Run> {
    let mut sizes = vec![1; splits.len()];
    for (place, split) in splits.iter().enumerate().rev() {
        let children = split.children.iter().filter(|&&child| child != 0);
        sizes[place] += children.map(|&child| sizes[child as usize]).sum::<usize>();
    }
    let (mut runs, mut start) = (Vec::new(), 0);
    while let Some(&FlatSplit { test, first_leaves: [first, right], .. }) = splits.get(start) {
        let (sweep, stride, size) = match sizes[start] {
            size @ ..=SMALL_SPLITS => (sweep_of(&splits[start..start + size]), 1, size),
            _ => (Sweep::new([(test, [0, 1])].into_iter()), right - first, 1),
        };
        runs.push(Run { sweep, first_leaf: first as u16, stride: stride as u16 });
        start += size;
    }
    runs
}

fn sweep_of(branch: &[FlatSplit]) -> Sweep {
    let from_first = |leaf: u32| (leaf - branch[0].first_leaves[0]) as u8;
    Sweep::new(branch.iter().map(|split| (split.test, split.first_leaves.map(from_first))))
}
