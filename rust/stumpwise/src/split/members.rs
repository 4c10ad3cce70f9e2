//! Lists a node's rows in some bins, by ascending value.

use super::coarse_bins::CoarseBins;
use super::entries::Entries;
use super::stats::RowStats;
use crate::binning::SortedRow;
use crate::data::{Mask, RowSet, Table};
use crate::util::ordered_bits;

#[derive(Clone, Copy)]
pub struct OpenBin {
    pub bin: usize,
    /// Where its rows start.
    pub start: usize,
    /// Where the shortlist has the sums before it.
    pub sums_at: usize,
}

#[derive(Default)]
pub struct Members {
    /// The node's rows, while one that keeps only a list is being scanned. Otherwise all zeros.
    mask: Mask,
    is_marked: bool,
    /// Its rows in the open bins, by ascending value.
    pub rows: Vec<u32>,
    /// For each, how many distinct values of its bin are at or below its own.
    pub ranks: Vec<u32>,
    pub open: Vec<OpenBin>,
    /// A tile of those rows, as a histogram took them.
    pub entries: Entries,
    /// All rows of the bin being listed.
    pub sorted: Vec<SortedRow>,
    keyed: Vec<(i64, u32)>,
    /// A small node's rows by coarsened bin, and where each bin ends.
    grouped: Vec<u32>,
    ends: Vec<usize>,
}

impl Members {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.ranks.clear();
        self.open.clear();
    }

    /// Appends the node's rows among `sorted`.
    pub fn list(&mut self, node: &RowSet, stats: &RowStats) {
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
        let (sorted, start) = (&self.sorted, self.rows.len());
        self.rows.resize(start + sorted.len(), 0);
        self.ranks.resize(start + sorted.len(), 0);
        let (rows, ranks) = (&mut self.rows[start..], &mut self.ranks[start..]);
        let (mut count, mut rank) = (0, 0);
        let is_root = node.len() == stats.n_rows;
        for entry in sorted {
            rank += u32::from(entry.has_new_value());
            (rows[count], ranks[count]) = (entry.row(), rank);
            count += usize::from(is_root || mask.contains(entry.row()));
        }
        if !stats.is_complete {
            for index in 0..std::mem::take(&mut count) {
                (rows[count], ranks[count]) = (rows[index], ranks[index]);
                count += usize::from(stats.has_weight(rows[index] as usize));
            }
        }
        self.rows.truncate(start + count);
        self.ranks.truncate(start + count);
    }

    /// Groups the node's rows by their coarsened bin in one lane.
    pub fn group(&mut self, node: &RowSet, stats: &RowStats, coarse: &CoarseBins, lane: usize) {
        self.keyed.clear();
        self.ends.clear();
        self.ends.resize(coarse.group.n_bins() + 1, 0);
        node.for_each(|row| {
            if stats.is_complete || stats.has_weight(row) {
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
    pub fn sort(&mut self, bin: usize, table: &Table, column: usize) {
        let rows = &self.grouped[self.ends[bin - 1]..self.ends[bin]];
        self.keyed.clear();
        // A lone row needs no value, which would cost a cache miss.
        let key = |row: u32| {
            if rows.len() > 1 { ordered_bits(table.get(row as usize, column) + 0.0) } else { 0 }
        };
        self.keyed.extend(rows.iter().map(|&row| (key(row), row)));
        self.keyed.sort_unstable_by_key(|pair| pair.0);
        for (run, rank) in self.keyed.chunk_by(|a, b| a.0 == b.0).zip(0..) {
            self.rows.extend(run.iter().map(|pair| pair.1));
            self.ranks.resize(self.rows.len(), rank);
        }
    }

    /// Ends the scans of a node.
    pub fn forget(&mut self, node: &RowSet) {
        if let (RowSet::Few(rows), true) = (node, std::mem::take(&mut self.is_marked)) {
            self.mask.flip(rows.iter().copied());
        }
    }
}
