//! The innermost loop of a fit: adds each row's amounts to its cell of every feature.

use super::entries::Entries;
use crate::binning::{Cells, Shard};
use crate::util::{LANES, prefetch};

/// `sums` has the shard's cells for each slot in turn.
pub fn add_entries<const SPAN: usize>(sums: &mut [[u64; SPAN]], shard: &Shard, entries: &Entries) {
    macro_rules! dense {
        ($lanes:expr, $cells:expr, $($count:literal)*) => {
            match $lanes {
                $($count => add_dense(sums, shard.n_cells(), $cells.as_chunks::<$count>().0, entries),)*
                _ => unreachable!("a group has at most {LANES} lanes"),
            }
        };
    }
    match shard.cells() {
        Cells::Dense { lanes, cells } => dense!(lanes, cells, 1 2 3 4 5 6 7 8),
        Cells::Sparse { starts, cells } => add_scattered(
            sums,
            shard.n_cells(),
            entries,
            |row| &cells[starts[row] as usize..starts[row + 1] as usize],
            |row| prefetch(cells, starts[row] as usize),
        ),
    }
}

#[inline(never)]
fn add_dense<const SPAN: usize, const WIDTH: usize>(
    sums: &mut [[u64; SPAN]],
    n_cells: usize,
    all: &[[u16; WIDTH]],
    entries: &Entries,
) {
    const LOOK_AHEAD: usize = 96;
    let (rows, slots, amounts) = entries.columns::<SPAN>();
    let Some(&first) = rows.first().filter(|_| entries.is_run) else {
        return add_scattered(sums, n_cells, entries, |row| &all[row], |row| prefetch(all, row));
    };
    let run = &all[first as usize..];
    for (index, ((cells, &slot), &amount)) in run.iter().zip(slots).zip(amounts).enumerate() {
        prefetch(run, index + LOOK_AHEAD);
        prefetch(amounts, index + LOOK_AHEAD);
        // SAFETY: the slot has `n_cells` items, and a shard's cells are all below its `n_cells`.
        unsafe { add_row(&mut sums[usize::from(slot) * n_cells..][..n_cells], cells, amount) };
    }
}

#[inline(always)]
fn add_scattered<'a, Cell: Copy + Into<u32> + 'a, const SPAN: usize>(
    sums: &mut [[u64; SPAN]],
    n_cells: usize,
    entries: &Entries,
    cells_of: impl Fn(usize) -> &'a [Cell],
    fetch: impl Fn(usize),
) {
    const LOOK_AHEAD: usize = 48;
    let (rows, slots, amounts) = entries.columns::<SPAN>();
    rows.iter().take(LOOK_AHEAD).for_each(|&row| fetch(row as usize));
    for (index, ((&row, &slot), &amount)) in rows.iter().zip(slots).zip(amounts).enumerate() {
        if let Some(&ahead) = rows.get(index + LOOK_AHEAD) {
            fetch(ahead as usize);
        }
        let cells = cells_of(row as usize);
        // SAFETY: the slot has `n_cells` items, and a shard's cells are all below its `n_cells`.
        unsafe { add_row(&mut sums[usize::from(slot) * n_cells..][..n_cells], cells, amount) };
    }
}

/// # Safety
///
/// Every one of `cells` must be below `slot.len()`.
#[inline(always)]
unsafe fn add_row<const SPAN: usize>(
    slot: &mut [[u64; SPAN]],
    cells: &[impl Copy + Into<u32>],
    amount: [u64; SPAN],
) {
    for &cell in cells {
        // SAFETY: the caller promises that the cell is in range.
        let sum = unsafe { slot.get_unchecked_mut(cell.into() as usize) };
        *sum = std::array::from_fn(|part| sum[part].wrapping_add(amount[part]));
    }
}
