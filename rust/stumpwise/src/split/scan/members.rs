//! Lists a node's rows in some bins, by ascending value.

use crate::binning::{BinnedTable, SortedRow};
use crate::data::{Mask, RowSet};
use crate::split::histogram::CoarseBins;
use crate::split::query::Query;
use crate::util::{ordered_bits, vectorized};

#[derive(Default)]
pub struct Members {
    /// The node's rows, while one that keeps only a list is being scanned. Otherwise all zeros.
    mask: Mask,
    is_marked: bool,
    pub rows: Vec<SortedRow>,
    unmarked: Vec<SortedRow>,
    keyed: Vec<(i64, u32)>,
    /// A small node's rows by coarsened bin, and where each bin ends.
    grouped: Vec<u32>,
    ends: Vec<usize>,
}

impl Members {
    /// Appends the node's rows in one of the table's own bins, unless `is_wanted` refuses them.
    pub fn list(
        &mut self,
        query: &Query,
        (data, column, bin): (&BinnedTable, usize, usize),
        is_wanted: impl FnOnce(&[SortedRow]) -> bool,
    ) -> bool {
        let (node, stats, start) = (&query.node.rows, query.stats, self.rows.len());
        let mask = match node {
            RowSet::Many { mask, .. } => mask,
            RowSet::Few(rows) => {
                if !std::mem::replace(&mut self.is_marked, true) {
                    self.mask.0.resize(stats.n_rows.div_ceil(64), 0);
                    self.mask.flip(rows.iter().copied());
                }
                &self.mask
            }
        };
        let (all, words) = (data.sorted(column, bin), &mask.0[..]);
        // Most bins are refused, so their rows are first listed the quick way, without the marks of new values.
        if self.unmarked.len() < all.len() {
            self.unmarked.resize(2 * all.len(), SortedRow::PLACEHOLDER);
        }
        let (out, rows, is_root) =
            (&mut self.unmarked[..all.len()], all.clone(), node.len() == stats.n_rows);
        let count = vectorized!(move || {
            if is_root {
                return out.iter_mut().zip(rows).map(|(out, entry)| *out = entry).count();
            }
            rows.fold(0, |count, entry| {
                out[count] = entry;
                count + (words[entry.row() as usize / 64] >> (entry.row() % 64) & 1) as usize
            })
        });
        if !is_wanted(&self.unmarked[..count]) {
            return false;
        }
        self.rows.extend(all);
        if !is_root {
            SortedRow::retain(&mut self.rows, start, |row| mask.contains(row));
        }
        if !stats.is_complete {
            SortedRow::retain(&mut self.rows, start, |row| stats.has_weight(row as usize));
        }
        true
    }

    /// Groups the node's rows by their coarsened bin in one lane.
    pub fn group(&mut self, query: &Query, coarse: &CoarseBins, lane: usize) {
        self.keyed.clear();
        self.ends.clear();
        self.ends.resize(coarse.layout().strips[lane].n_bins() + 1, 0);
        query.node.rows.for_each(|row| {
            if query.stats.is_complete || query.stats.has_weight(row) {
                let bin = coarse.bin(row as u32, lane);
                self.keyed.push((bin as i64, row as u32));
                self.ends[bin + 1] += 1;
            }
        });
        (1..self.ends.len()).for_each(|bin| self.ends[bin] += self.ends[bin - 1]);
        self.grouped.resize(self.keyed.len(), 0);
        for &(bin, row) in &self.keyed {
            self.grouped[self.ends[bin as usize]] = row;
            self.ends[bin as usize] += 1;
        }
    }

    /// Appends one of those groups.
    pub fn sort(&mut self, data: &BinnedTable, column: usize, bin: usize) {
        let rows = &self.grouped[self.ends[bin - 1]..self.ends[bin]];
        self.keyed.clear();
        // A lone row needs no value, which would cost a cache miss.
        let value =
            |row: u32| if rows.len() > 1 { data.table().get(row as usize, column) } else { 0.0 };
        self.keyed.extend(rows.iter().map(|&row| (ordered_bits(value(row) + 0.0), row)));
        self.rows.extend(SortedRow::sort(&mut self.keyed));
    }

    /// Ends the scans of a node.
    pub fn forget(&mut self, node: &RowSet) {
        if let (RowSet::Few(rows), true) = (node, std::mem::take(&mut self.is_marked)) {
            self.mask.flip(rows.iter().copied());
        }
    }
}
