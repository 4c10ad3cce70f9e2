//! What passes between the rows and one term: its sums one way, and its step the other.

use std::iter::zip;
use std::ops::Range;
use std::sync::Arc;

use super::lanes::{Lanes, Sums};
use super::sweep::Family;
use crate::util::{BLOCK, inlined, vectorized};

/// Each row's cell in one term.
#[derive(Clone)]
pub struct Cells {
    pub first: Arc<[u16]>,
    /// A pair's second feature, and its number of cells.
    pub second: Option<(Arc<[u16]>, u16)>,
    pub count: usize,
}

impl Cells {
    pub fn read<'a>(&'a self, rows: Range<usize>, buffer: &'a mut [u16; BLOCK]) -> &'a [u16] {
        let Some((second, n_second)) = &self.second else { return &self.first[rows] };
        let (pairs, n_second) = (zip(&self.first[rows.clone()], &second[rows.clone()]), *n_second);
        let cells = zip(&mut *buffer, pairs);
        vectorized!(|| for (cell, (first, second)) in cells {
            *cell = first * n_second + second;
        });
        &buffer[..rows.len()]
    }
}

#[derive(Clone)]
pub struct Slot {
    family: Family,
    n_states: usize,
    /// A histogram for each part of the rows, of which the last pass filled so many.
    pub parts: Vec<Vec<Sums>>,
    pub n_parts: usize,
    /// The step that the next pass applies: its term, and what it does to each state of each cell.
    pub pending: Option<Cells>,
    pub changes: Vec<Lanes>,
}

impl Slot {
    pub fn new(family: Family, n_states: usize) -> Self {
        Self { family, n_states, parts: Vec::new(), n_parts: 0, pending: None, changes: Vec::new() }
    }

    /// Each fold's sums of its training rows, for each score's cells in turn.
    pub fn sums(&mut self) -> &mut [Sums] {
        let parts = &mut self.parts[..std::mem::replace(&mut self.n_parts, 1)];
        let (total, others) = parts.split_first_mut().expect("a pass comes first");
        let sums = &mut total[..];
        vectorized!(|| for other in others {
            zip(&mut *sums, other)
                .for_each(inlined!(|(sum, other): (&mut Sums, &mut Sums)| *sum = *sum + *other));
        });
        total
    }

    /// Has the next pass add `steps`, which lie within ±1, to the rows' scores. They have each score's cells in turn.
    pub fn add(&mut self, cells: &Cells, steps: &[Lanes]) {
        self.set_changes(cells.count, inlined!(|score, cell| steps[score * cells.count + cell]));
        self.pending = Some(cells.clone());
    }

    #[inline(always)]
    pub fn set_changes(&mut self, n_cells: usize, step: impl Fn(usize, usize) -> Lanes) {
        let (family, width) = (self.family, self.n_states);
        self.changes.resize(n_cells * width, Lanes::ZERO);
        let changes = &mut self.changes[..];
        vectorized!(|| for (cell, changes) in changes.chunks_exact_mut(width).enumerate() {
            for (state, change) in changes.iter_mut().enumerate() {
                *change = family.change(state, inlined!(|score| step(score, cell)));
            }
        });
    }
}
