//! A tree laid out for predicting a tile of rows.

use std::ops::Range;

use fearless_simd::{i8x32, prelude::*};

use super::planes::{ByteTest, Plane, TILE};
use super::stump_table::add_rows;
use crate::data::Question;
use crate::model::{Role, Tree, Vote};
use crate::util::vectorized;

/// Up to here, testing every row at every split in vectors beats following each row's own path.
const FEW_SPLITS: usize = 1500;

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

pub struct FlatTree {
    splits: Vec<FlatSplit>,
    /// Ranges of `splits`: whole branches of at most 256 leaves, and the single splits above those.
    runs: Vec<Range<usize>>,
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
        Self { runs: runs(&splits), splits, values }
    }

    /// Adds the vote of each of `trees` to each row of `votes`.
    pub fn add_all(trees: &[Self], planes: &[Plane], n_scores: usize, votes: &mut [f64]) {
        /// So many small trees of one score share a pass over the votes.
        const TOGETHER: usize = 4;
        let (groups, rest) = trees.as_chunks::<TOGETHER>();
        for group in groups {
            let tables = group.each_ref().map(Self::values_by_byte);
            if n_scores > 1 || tables.iter().any(|table| table.is_empty()) {
                group.iter().for_each(|tree| tree.add(planes, n_scores, votes));
                continue;
            }
            let leaves = std::array::from_fn(|tree| sweep(&group[tree].splits, planes));
            add_together(tables, &leaves, votes);
        }
        rest.iter().for_each(|tree| tree.add(planes, n_scores, votes));
    }

    /// Its leaves' values, if one sweep numbers them.
    fn values_by_byte(&self) -> &[f64] {
        match &self.values {
            LeafValues::All(values) if self.runs.len() <= 1 => values,
            _ => &[],
        }
    }

    /// Adds the tree's vote to each row of `votes`.
    pub fn add(&self, planes: &[Plane], n_scores: usize, votes: &mut [f64]) {
        if self.splits.len() > FEW_SPLITS {
            self.add_leaves(&self.follow(planes, votes.len() / n_scores), n_scores, votes);
        } else if self.runs.len() > 1 {
            self.add_leaves(&self.sweep_runs(planes), n_scores, votes);
        } else {
            self.add_leaves(&sweep(&self.splits, planes), n_scores, votes);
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

    fn sweep_runs(&self, planes: &[Plane]) -> [u16; TILE] {
        let mut leaves = [0u16; TILE];
        for splits in self.runs.iter().map(|run| &self.splits[run.clone()]) {
            let [first, right] = splits[0].first_leaves.map(|leaf| leaf as u16);
            // A lone split may skip more leaves than a byte holds, so it answers 0 or 1, times a stride.
            let (alone, stride) =
                ([FlatSplit { first_leaves: [0, 1], ..splits[0] }], right - first);
            let (splits, stride) =
                if splits.len() == 1 { (&alone[..], stride) } else { (splits, 1) };
            let (leaves, offsets) = (&mut leaves, &sweep(splits, planes));
            vectorized!(move || {
                for (leaf, &offset) in leaves.iter_mut().zip(offsets) {
                    *leaf += u16::from(offset) * stride * u16::from(*leaf == first);
                }
            });
        }
        leaves
    }

    /// Moves all unfinished rows down a level at a time, so that their loads overlap.
    fn follow(&self, planes: &[Plane], n_rows: usize) -> [u32; TILE] {
        let mut leaves = [0; TILE];
        let mut active: [(u32, u16); TILE] = std::array::from_fn(|row| (0, row as u16));
        let mut n_active = n_rows;
        while n_active > 0 {
            let mut kept = 0;
            for index in 0..n_active {
                let (split, row) = (&self.splits[active[index].0 as usize], active[index].1);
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

fn runs(splits: &[FlatSplit]) -> Vec<Range<usize>> {
    let mut sizes = vec![1; splits.len()];
    for (place, split) in splits.iter().enumerate().rev() {
        let children = split.children.iter().filter(|&&child| child != 0);
        sizes[place] += children.map(|&child| sizes[child as usize]).sum::<usize>();
    }
    let run = |start: usize| {
        sizes.get(start).map(|&size| start..start + if size <= u8::MAX.into() { size } else { 1 })
    };
    std::iter::successors(run(0), |last| run(last.end)).collect()
}

/// Each row's leaf, counted from the branch's first. Rows start there, and every split that a row
/// is under may move it right.
fn sweep(branch: &[FlatSplit], planes: &[Plane]) -> [u8; TILE] {
    if branch.iter().all(|split| split.test.mask == !0) {
        sweep_with::<false>(branch, planes)
    } else {
        sweep_with::<true>(branch, planes)
    }
}

fn sweep_with<const HAS_MASKS: bool>(branch: &[FlatSplit], planes: &[Plane]) -> [u8; TILE] {
    /// So many vectors of rows stay in registers through all the splits.
    const VECTORS: usize = 8;
    vectorized!(|simd| {
        let (mut all, first) = ([0; TILE], branch.first().map_or(0, |top| top.first_leaves[0]));
        for (part, out) in all.as_chunks_mut::<32>().0.chunks_exact_mut(VECTORS).enumerate() {
            let mut leaves = [i8x32::splat(simd, 0); VECTORS];
            for &FlatSplit { test, first_leaves, .. } in branch {
                // The left one is never the last leaf, and so never has all its bits set.
                let left = (first_leaves[0] - first) as i8;
                let right = i8x32::splat(simd, (first_leaves[1] - first) as i8);
                let bytes =
                    &planes[test.plane as usize].0.as_chunks().0[part * VECTORS..][..VECTORS];
                for (leaves, bytes) in leaves.iter_mut().zip(bytes) {
                    let bytes = i8x32::load_array_ref(simd, bytes);
                    let stays =
                        if HAS_MASKS { bytes & test.mask } else { bytes }.simd_lt(test.least);
                    *leaves = (*leaves | stays.to_vector()).simd_eq(left).select(right, *leaves);
                }
            }
            for (out, leaves) in out.iter_mut().zip(leaves) {
                *out = leaves.cast_unsigned().to_array();
            }
        }
        all
    })
}
