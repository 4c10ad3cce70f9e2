//! Lists rows slot by slot. A histogram is filled fastest one slot at a time, which then stays in cache.

use std::mem::take;
use std::ops::Range;

use super::entries::Entries;
use crate::data::{Mask, RowSet};

/// The slot of each row, in one plane.
#[derive(Clone, Copy)]
pub enum Slots<'a> {
    /// Slot `first`, or the next for the rows in `second`.
    Two {
        first: usize,
        second: &'a Mask,
    },
    Many {
        of_rows: &'a [u16],
        count: usize,
    },
}

impl<'a> Slots<'a> {
    pub fn of_classes(of_rows: &'a [u16], count: usize, seconds: &'a [Mask], plane: usize) -> Self {
        let two = |second| Self::Two { first: 2 * plane, second };
        seconds.get(plane).map_or(Self::Many { of_rows, count }, two)
    }

    /// For each slot that is wanted, appends the set's rows in `piece` that have it, and then calls `end_run`.
    pub fn list(
        self,
        (set, piece): (&RowSet, Range<usize>),
        is_wanted: impl Fn(usize) -> bool,
        entries: &mut Entries,
        mut end_run: impl FnMut(usize, &mut Entries),
    ) {
        match self {
            Self::Two { first, second } => {
                for slot in (first..first + 2).filter(|&slot| is_wanted(slot)) {
                    set.list_where(piece.clone(), second, slot != first, &mut entries.rows);
                    end_run(slot, entries);
                }
            }
            Self::Many { of_rows, count } => {
                let (first, (mut grouped, mut ends)) = (entries.len(), take(&mut entries.spare));
                set.list(piece, &mut entries.rows);
                let listed = &entries.rows[first..];
                let slot_of = |row: u32| usize::from(of_rows[row as usize]);
                ends.clear();
                ends.resize(count + 1, 0);
                listed.iter().for_each(|&row| ends[slot_of(row) + 1] += 1);
                (0..count).for_each(|slot| ends[slot + 1] += ends[slot]);
                grouped.resize(listed.len(), 0);
                for &row in listed {
                    let end = &mut ends[slot_of(row)];
                    grouped[*end] = row;
                    *end += 1;
                }
                entries.rows.truncate(first);
                let mut start = 0;
                for (slot, &end) in ends[..count].iter().enumerate() {
                    if end > start && is_wanted(slot) {
                        entries.rows.extend(&grouped[start..end]);
                        end_run(slot, entries);
                    }
                    start = end;
                }
                entries.spare = (grouped, ends);
            }
        }
    }
}
