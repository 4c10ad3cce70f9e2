//! One feature's stumps as a table, with a row of scores for each rank.

use std::ops::Range;

use crate::model::Tree;
use crate::util::{Result, try_zeros, vectorized};

/// A table being summed. It holds each rank's change from the one before, and a rank to spare.
pub struct Steps {
    changes: Vec<f64>,
    width: usize,
}

impl Steps {
    pub fn new(n_ranks: usize, width: usize) -> Result<Self> {
        Ok(Self { changes: try_zeros(n_ranks + 1, width)?, width })
    }

    /// Adds to `ranks` each value of the tree's `leaf`, after `weigh`.
    pub fn add(
        &mut self,
        ranks: Range<usize>,
        tree: &Tree,
        leaf: usize,
        weigh: impl Fn(f64) -> f64,
    ) {
        let Some(leaf) = tree.nodes[leaf].leaf() else { return };
        leaf.vote.for_each(tree.output, self.width, |score, value| {
            self.changes[ranks.start * self.width + score] += weigh(value);
            self.changes[ranks.end * self.width + score] -= weigh(value);
        });
    }

    pub fn finish(self) -> Vec<f64> {
        let Self { changes: mut table, width } = self;
        table.truncate(table.len() - width);
        (width..table.len()).for_each(|at| table[at] += table[at - width]);
        table
    }
}

/// Adds to each row of `votes` the row of `table` that its index names.
pub fn add_rows<I: Copy + Into<u32>>(
    table: &[f64],
    width: usize,
    indices: &[I],
    votes: &mut [f64],
) {
    if width == 1 {
        let ((lines, rest), (index_lines, _)) =
            (votes.as_chunks_mut::<8>(), indices.as_chunks::<8>());
        for (votes, indices) in lines.iter_mut().zip(index_lines) {
            *votes = std::array::from_fn(|row| votes[row] + table[indices[row].into() as usize]);
        }
        let rest = rest.iter_mut().zip(&indices[8 * lines.len()..]);
        return rest.for_each(|(vote, &index)| *vote += table[index.into() as usize]);
    }
    vectorized!(|| {
        for (votes, &index) in votes.chunks_exact_mut(width).zip(indices) {
            let row = &table[index.into() as usize * width..][..width];
            votes.iter_mut().zip(row).for_each(|(vote, value)| *vote += value);
        }
    });
}
