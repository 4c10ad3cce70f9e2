//! The weighted medians of a tile's rows, by bisecting among the model's leaf values for all at once.

use std::iter::zip;

use super::flat_tree::FlatTree;
use super::planes::{Plane, TILE};
use crate::model::Ensemble;
use crate::util::vectorized;

/// Rows whose running weights fit the registers.
const TOGETHER: usize = 32;

/// One tree's values for some rows.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct TreeValues([f64; TOGETHER]);

pub struct Medians {
    weights: Vec<f64>,
    half_weight: f64,
    /// Every leaf's value, ascending.
    values: Vec<f64>,
}

impl Medians {
    pub fn new(model: &Ensemble) -> Self {
        let leaves = model.weighted_trees().flat_map(|(_, tree)| tree.leaves());
        let mut values: Vec<f64> = leaves.map(|leaf| leaf.vote.value() + 0.0).collect();
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        Self { weights: model.final_weights(), half_weight: model.median_weight(), values }
    }

    pub fn write(
        &self,
        trees: &[FlatTree],
        planes: &[Plane],
        medians: &mut [f64],
        all: &mut Vec<TreeValues>,
    ) {
        if trees.is_empty() {
            return medians.fill(0.0);
        }
        all.resize(trees.len() * TILE / TOGETHER, TreeValues([0.0; _]));
        for (index, tree) in trees.iter().enumerate() {
            let mut votes = [0.0; TILE];
            tree.add(planes, 1, &mut votes[..medians.len()]);
            for (of_rows, &votes) in all.chunks_mut(trees.len()).zip(votes.as_chunks().0) {
                of_rows[index] = TreeValues(votes);
            }
        }
        for (medians, by_tree) in zip(medians.chunks_mut(TOGETHER), all.chunks(trees.len())) {
            zip(medians, self.bisect(by_tree)).for_each(|(median, at)| *median = self.values[at]);
        }
    }

    /// For each row, the place of the lowest value with half of the weight at or below it.
    fn bisect(&self, by_tree: &[TreeValues]) -> [usize; TOGETHER] {
        let (mut lowest, mut remaining) = ([0; TOGETHER], self.values.len());
        while remaining > 1 {
            let half = remaining / 2;
            let pivots = lowest.map(|lowest| self.values[lowest + half - 1]);
            let reached = vectorized!(move || {
                let mut reached = [0.0; TOGETHER];
                for (TreeValues(votes), &weight) in by_tree.iter().zip(&self.weights) {
                    for row in 0..TOGETHER {
                        reached[row] += if votes[row] <= pivots[row] { weight } else { 0.0 };
                    }
                }
                reached
            });
            (0..TOGETHER)
                .for_each(|row| lowest[row] += half * usize::from(reached[row] < self.half_weight));
            remaining -= half;
        }
        lowest
    }
}
