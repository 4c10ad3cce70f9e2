//! The innermost loop of a fit: adds each row's amounts to its cell of every column.

use std::array::from_fn;
use std::iter::zip;
use std::mem::replace;

use fearless_simd::{prelude::*, u64x4};

use crate::binning::{Cells, Shard};
use crate::split::stats::{CellForm, RowStats, Runs, Values};
use crate::util::{LANES, inlined, prefetch, vectorized};

/// Gives the cells that rows add to.
///
/// # Safety
///
/// Each code that `for_each` gives must be twice the index of a cell below `n_cells`.
pub unsafe trait CellsOfRows: Copy {
    type Row: Copy;

    fn n_cells(self) -> usize;
    /// The same, with a length that the compiler knows, so that one check of a row serves its amounts too.
    #[inline(always)]
    fn of_rows(self, _n_rows: usize) -> Self {
        self
    }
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
    fn of_rows(self, n_rows: usize) -> Self {
        Self { rows: &self.rows[..n_rows], ..self }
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
pub fn add_to_shard(sums: &mut [u64], stats: &RowStats, shard: &Shard, runs: Runs) {
    let n_cells = shard.layout().n_cells();
    macro_rules! dense {
        ($lanes:expr, $words:expr, $($count:literal)*) => {
            match $lanes {
                $($count => {
                    let rows = $words.as_chunks::<{ usize::div_ceil($count, 2) }>().0;
                    add(sums, stats, Dense::<$count, _> { n_cells, rows }, runs)
                })*
                _ => unreachable!("a dense shard has at most {LANES} columns"),
            }
        };
    }
    match shard.cells() {
        Cells::Dense { lanes, words } => dense!(lanes, words, 1 2 3 4 5 6 7 8),
        Cells::Sparse { starts, cells } => {
            add(sums, stats, Sparse { n_cells, starts, cells }, runs)
        }
    }
}

pub fn add(sums: &mut [u64], stats: &RowStats, cells: impl CellsOfRows, runs: Runs) {
    let (form, n_cells) = (stats.form(), cells.n_cells());
    let stride = n_cells * form.span();
    if form != CellForm::Counted {
        let sums = &mut *sums;
        vectorized!(move || for (slot, rows, amounts) in runs.listed() {
            let slot = sums[slot * stride..][..n_cells].as_chunks_mut().0;
            add_run(slot, cells, (rows, amounts), |&amount, _| [amount], |_| {});
        });
    }
    let Values::Gradients { pairs, .. } = stats.values else { return };
    let fetch = move |row| prefetch(pairs, row);
    if stats.common_hessian.is_some() {
        vectorized!(|simd| for (sign, rows, scale) in runs.of_gradients() {
            let slot = sums[sign * stride..][..n_cells].as_chunks_mut().0;
            let amounts = inlined!(move |_: &u32, row: usize| [scale.apply(simd, &pairs[row])[0]]);
            add_run(slot, cells.of_rows(pairs.len()), (rows, rows), amounts, fetch);
        })
    } else if form == CellForm::BySign {
        vectorized!(|simd| for (sign, rows, scale) in runs.of_gradients() {
            let slot = sums[sign * stride..][..stride].as_chunks_mut().0;
            let amounts =
                inlined!(move |_: &u32, row: usize| scale.apply(simd, &pairs[row]).to_array());
            add_run(slot, cells.of_rows(pairs.len()), (rows, rows), amounts, fetch);
        })
    } else {
        vectorized!(|simd| for (sign, rows, scale) in runs.of_gradients() {
            // A cell is the positive residuals, the hessians, the negative residuals and the count.
            let positive = (sign as u64).wrapping_sub(1);
            let taken = u64x4::load_array(simd, [positive, !0, !positive, 0]);
            let count = u64x4::load_array(simd, [0, 0, 0, if scale.is_negated() { !0 } else { 1 }]);
            let amounts = inlined!(move |_: &u32, row: usize| {
                let own = scale.apply(simd, &pairs[row]);
                (own.combine(own) & taken | count).to_array()
            });
            let slot = sums[..stride].as_chunks_mut().0;
            add_run(slot, cells.of_rows(pairs.len()), (rows, rows), amounts, fetch);
        })
    }
}

/// `amounts` is given each row's item and the row, and `fetch` a row whose amounts will be needed.
#[inline(always)]
fn add_run<T, const SPAN: usize>(
    slot: &mut [[u64; SPAN]],
    cells: impl CellsOfRows,
    (rows, items): (&[u32], &[T]),
    amounts: impl Fn(&T, usize) -> [u64; SPAN],
    fetch: impl Fn(usize),
) {
    /// So many rows take about as long as a read from memory.
    const LOOK_AHEAD: usize = 96;
    let fetch = inlined!(|row: u32| {
        cells.prefetch(row as usize);
        fetch(row as usize);
    });
    let read = inlined!(|(&row, item): (&u32, &T)| (
        cells.read(row as usize),
        amounts(item, row as usize)
    ));
    assert_eq!(slot.len(), cells.n_cells());
    let mut add = inlined!(|(row, amounts): (_, [u64; SPAN])| cells.for_each(row, |code| {
        // SAFETY: `code` is twice the index of one of the slot's cells.
        let sum =
            unsafe { &mut *slot.as_mut_ptr().byte_add(code * (size_of::<[u64; SPAN]>() / 2)) };
        *sum = from_fn(|word| sum[word].wrapping_add(amounts[word]));
    }));
    rows.iter().take(LOOK_AHEAD).for_each(|&row| fetch(row));
    // Reading each row a step early has its addresses ready, which makes the loop a fifth faster.
    let mut row = read((&rows[0], &items[0]));
    let ahead = rows.get(LOOK_AHEAD..).unwrap_or_default();
    for (next, &ahead) in zip(zip(&rows[1..], &items[1..]), ahead) {
        fetch(ahead);
        add(replace(&mut row, read(next)));
    }
    for next in zip(&rows[ahead.len() + 1..], &items[ahead.len() + 1..]) {
        add(replace(&mut row, read(next)));
    }
    add(row);
}
