//! The leaf that each row reaches in each tree.

use std::iter::zip;

use ndarray::Array2;

use super::batch::BatchPredictor;
use super::model::{FEW_ROWS, Model};
use super::planes::TILE;
use crate::data::Table;
use crate::model::{Combine, Ensemble, Role, Round, Tree, Vote};
use crate::util::{Error, ROUNDER, Result, check_memory};

impl Model {
    /// For each row and each tree, round by round, the index of the node where the row ends.
    pub fn apply(&self, table: &Table) -> Result<Array2<u32>> {
        let table = &*self.read(table)?;
        let trees: Vec<&Tree> = self.rounds.iter().flat_map(|round| &round.trees).collect();
        let (n_rows, width) = (table.n_rows(), trees.len());
        check_memory(n_rows.saturating_mul(width * size_of::<u32>()))?;
        let mut out = vec![0; n_rows * width];
        let is_batch = n_rows >= FEW_ROWS && width > 0;
        if is_batch && self.leaf_finder.get().is_none() {
            self.check_room_to_copy()?;
        }
        let finder = || {
            self.leaf_finder
                .get_or_init(|| BatchPredictor::new(&self.numbering_leaves(&self.rounds)))
        };
        match is_batch.then(finder) {
            Some(Some(batch)) => write_leaves(batch, table, &mut out, width),
            _ => {
                for (row, out) in out.chunks_mut(width.max(1)).enumerate() {
                    let leaf =
                        |tree: &Tree| tree.walk(&self.features, |column| table.get(row, column)).0;
                    zip(out, &trees).for_each(|(out, tree)| *out = leaf(tree) as u32);
                }
            }
        }
        Ok(Array2::from_shape_vec((n_rows, width), out).expect("the rows are whole"))
    }

    /// For each row, the index of the node where it ends in one tree of one round.
    pub fn leaves(&self, table: &Table, round: usize, tree: usize) -> Result<Vec<usize>> {
        let table = &*self.read(table)?;
        let found = self.rounds.get(round).and_then(|round| round.trees.get(tree));
        let missing = || Error::Input(format!("the model has no tree {tree} in round {round}"));
        let mut leaves = vec![0; table.n_rows()];
        found.ok_or_else(missing)?.route(&self.features, table, |_, leaf, rows| {
            rows.iter().for_each(|&row| leaves[row as usize] = leaf)
        });
        Ok(leaves)
    }

    /// The trees of some rounds, as a regressor whose leaves' values are their own indices.
    pub(super) fn numbering_leaves(&self, rounds: &[Round]) -> Ensemble {
        let mut trees = Vec::from_iter(rounds.iter().flat_map(|round| round.trees.clone()));
        for tree in &mut trees {
            tree.output = 0;
            for (index, node) in tree.nodes.iter_mut().enumerate() {
                if let Role::Leaf(leaf) = &mut node.role {
                    *leaf = Vote::Score(index as f64).into();
                }
            }
        }
        let rounds = vec![Round { trees, ..Round::new(1.0, 0.0) }];
        let (classes, intercept) = (Vec::new(), vec![0.0]);
        Ensemble { classes, intercept, combine: Combine::Sum, ..self.with_rounds(rounds) }
    }
}

/// A whole number's low bits, which come quicker than by a cast.
#[inline(always)]
pub(super) fn to_index(value: f64) -> u32 {
    (value + ROUNDER).to_bits() as u32
}

fn write_leaves(batch: &BatchPredictor, table: &Table, out: &mut [u32], width: usize) {
    /// So many trees fill a cache line of each row.
    const TOGETHER: usize = 16;
    let new_buffer = || vec![[0.0; TILE + 8]; TOGETHER];
    batch.for_each_tile(table, (out, width), new_buffer, |by_tree, tile, out| {
        for (trees, first) in batch.trees.chunks(TOGETHER).zip((0..).step_by(TOGETHER)) {
            for (tree, leaves) in zip(trees, &mut *by_tree) {
                leaves[..tile.rows.len()].fill(0.0);
                tree.add(tile.planes, 1, &mut leaves[..tile.rows.len()]);
            }
            for (row, out) in out.chunks_exact_mut(width).enumerate().take(TILE) {
                let out = &mut out[first..first + trees.len()];
                zip(out, &*by_tree).for_each(|(out, leaves)| *out = to_index(leaves[row]));
            }
        }
    });
}
