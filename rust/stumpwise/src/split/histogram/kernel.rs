//! The innermost loop of a fit: adds each row's amounts to its cell of every column.

use std::array::from_fn;
use std::iter::zip;
use std::mem::replace;

use crate::binning::{Cells, Shard};
use crate::split::stats::{CellForm, Entries};
use crate::util::{LANES, prefetch, vectorized};

/// Gives the cells that rows add to.
///
/// # Safety
///
/// Each code that `for_each` gives must be twice the index of a cell below `n_cells`.
pub unsafe trait CellsOfRows: Copy {
    type Row: Copy;

    fn n_cells(self) -> usize;
    fn read(self, row: usize) -> Self::Row;
    fn for_each(self, row: Self::Row, add: impl FnMut(usize));
    fn prefetch(self, _row: usize) {}
}

#[derive(Clone, Copy)]
struct Dense<'a, const WIDTH: usize, const WORDS: usize> {
    n_cells: usize,
    rows: &'a [[u32; WORDS]],
}

// SAFETY: a dense shard's codes are such, and nothing outside it can change them.
unsafe impl<const WIDTH: usize, const WORDS: usize> CellsOfRows for Dense<'_, WIDTH, WORDS> {
    type Row = [u32; WORDS];

    #[inline(always)]
    fn n_cells(self) -> usize {
        self.n_cells
    }

    #[inline(always)]
    fn read(self, row: usize) -> Self::Row {
        self.rows[row]
    }

    #[inline(always)]
    fn for_each(self, row: Self::Row, mut add: impl FnMut(usize)) {
        for lane in 0..WIDTH {
            add(Cells::code(&row, lane).into());
        }
    }

    #[inline(always)]
    fn prefetch(self, row: usize) {
        prefetch(self.rows, row);
    }
}

#[derive(Clone, Copy)]
struct Sparse<'a> {
    n_cells: usize,
    starts: &'a [u32],
    cells: &'a [u32],
}

// SAFETY: a sparse shard's cells are all below its count, and nothing outside it can change them.
unsafe impl<'a> CellsOfRows for Sparse<'a> {
    type Row = &'a [u32];

    #[inline(always)]
    fn n_cells(self) -> usize {
        self.n_cells
    }

    #[inline(always)]
    fn read(self, row: usize) -> Self::Row {
        &self.cells[self.starts[row] as usize..self.starts[row + 1] as usize]
    }

    #[inline(always)]
    fn for_each(self, row: Self::Row, mut add: impl FnMut(usize)) {
        for &cell in row {
            add(2 * cell as usize);
        }
    }

    #[inline(always)]
    fn prefetch(self, row: usize) {
        prefetch(self.cells, self.starts[row] as usize);
    }
}

/// `sums` has the shard's cells for each slot in turn.
pub fn add_to_shard(sums: &mut [u64], form: CellForm, shard: &Shard, entries: &Entries) {
    let n_cells = shard.layout().n_cells();
    macro_rules! dense {
        ($lanes:expr, $words:expr, $($count:literal)*) => {
            match $lanes {
                $($count => {
                    let rows = $words.as_chunks::<{ usize::div_ceil($count, 2) }>().0;
                    add(sums, form, Dense::<$count, _> { n_cells, rows }, entries)
                })*
                _ => unreachable!("a dense shard has at most {LANES} columns"),
            }
        };
    }
    match shard.cells() {
        Cells::Dense { lanes, words } => dense!(lanes, words, 1 2 3 4 5 6 7 8),
        Cells::Sparse { starts, cells } => {
            add(sums, form, Sparse { n_cells, starts, cells }, entries)
        }
    }
}

pub fn add(sums: &mut [u64], form: CellForm, cells: impl CellsOfRows, entries: &Entries) {
    match form {
        CellForm::Weight => add_runs::<1, 1>(sums, cells, entries, |slot| (slot, [!0], [0])),
        CellForm::BySign => add_runs::<2, 2>(sums, cells, entries, |slot| (slot, [!0; 2], [0; 2])),
        CellForm::Counted => add_runs::<2, 4>(sums, cells, entries, |sign| {
            let (positive, one) =
                ((sign as u64).wrapping_sub(1), if entries.is_negated { !0 } else { 1 });
            (0, [positive, !0, !positive, 0], [0, 0, 0, one])
        }),
    }
}

/// For the slot of some entries, `place` gives the histogram's, the words of a cell that take their
/// amounts, and what the other words get.
#[inline(always)]
fn add_runs<const WORDS: usize, const SPAN: usize>(
    sums: &mut [u64],
    cells: impl CellsOfRows,
    entries: &Entries,
    place: impl Fn(usize) -> (usize, [u64; SPAN], [u64; SPAN]),
) {
    const LOOK_AHEAD: usize = 32;
    vectorized!(move || for (slot, rows, amounts) in entries.runs::<WORDS>() {
        let (slot, taken, besides) = place(slot);
        let slot = &mut sums.as_chunks_mut::<SPAN>().0[slot * cells.n_cells()..][..cells.n_cells()];
        let widen =
            |own: &[u64; WORDS]| from_fn(|word| own[word % WORDS] & taken[word] | besides[word]);
        rows.iter().take(LOOK_AHEAD).for_each(|&row| cells.prefetch(row as usize));
        // Reading each row a step early has its addresses ready, which makes the loop a fifth faster.
        let mut row = cells.read(rows[0] as usize);
        for (ahead, own) in zip(rows.array_windows::<LOOK_AHEAD>(), amounts) {
            cells.prefetch(ahead[LOOK_AHEAD - 1] as usize);
            let row = replace(&mut row, cells.read(ahead[1] as usize));
            add_row(slot, cells, row, widen(own));
        }
        let done = rows.len().saturating_sub(LOOK_AHEAD - 1);
        for (&next, own) in zip(&rows[done + 1..], &amounts[done..]) {
            let row = replace(&mut row, cells.read(next as usize));
            add_row(slot, cells, row, widen(own));
        }
        add_row(slot, cells, row, widen(&amounts[rows.len() - 1]));
    });
}

#[inline(always)]
fn add_row<C: CellsOfRows, const SPAN: usize>(
    slot: &mut [[u64; SPAN]],
    cells: C,
    row: C::Row,
    amounts: [u64; SPAN],
) {
    assert_eq!(slot.len(), cells.n_cells());
    cells.for_each(row, |code| {
        // SAFETY: `code` is twice the index of one of the slot's cells.
        let sum =
            unsafe { &mut *slot.as_mut_ptr().byte_add(code * (size_of::<[u64; SPAN]>() / 2)) };
        *sum = from_fn(|word| sum[word].wrapping_add(amounts[word]));
    });
}
