//! Coarser bins for a node with few rows, spread over just the range that its rows have.
//!
//! Deep in a tree, clearing and bounding the table's own bins would cost far more than the rows.

use super::entries::Entries;
use crate::binning::{Cells, Group, Shard};
use crate::util::LANES;

/// How one dense group's bins are merged. Bin 0 stays the missing values'.
pub struct CoarseBins<'a> {
    cells: &'a [u16],
    /// Each lane's lowest bin that has a row of the node.
    first: [u16; LANES],
    /// Two to this power of a lane's bins make one.
    shift: [u16; LANES],
    /// The group with the merged bins.
    pub group: Group,
}

/// How many bins a node of `n_rows` should have.
fn bins_for(n_rows: usize) -> usize {
    (2 * n_rows).min((3 * n_rows.isqrt()).max(15))
}

impl<'a> CoarseBins<'a> {
    /// Nothing where the shard's own bins are few enough, or are not those of numbers.
    pub fn new(shard: &'a Shard, entries: &[Entries], n_rows: usize) -> Option<Self> {
        let (Cells::Dense { lanes, cells }, [group]) = (shard.cells(), &shard.groups[..]) else {
            return None;
        };
        let n_bins = bins_for(n_rows);
        if group.is_category || group.n_bins() <= 32.max(2 * n_bins) {
            return None;
        }
        let (mut below, mut last) = ([u16::MAX; LANES], [0u16; LANES]);
        for &row in entries.iter().flat_map(|entries| &entries.rows) {
            let bins = bins_of(cells, *lanes, row);
            for lane in 0..LANES {
                // The missing bin wraps round to the top, and so is never the lowest.
                (below[lane], last[lane]) =
                    (below[lane].min(bins[lane].wrapping_sub(1)), last[lane].max(bins[lane]));
            }
        }
        let first = below.map(|below| below.wrapping_add(1).max(1));
        let widths: [usize; LANES] =
            std::array::from_fn(|lane| last[lane].saturating_sub(first[lane]).into());
        let shift = widths.map(|width| (width / n_bins + 1).next_power_of_two().ilog2() as u16);
        let n_lines = (0..*lanes).map(|lane| 2 + (widths[lane] >> shift[lane])).max().unwrap_or(0);
        let is_mixed = |cell: usize| {
            let (bin, lane) = (cell / LANES, cell % LANES);
            shift[lane] > 0
                || group.mixed.get((bin + usize::from(first[lane]) - 1) * LANES + lane)
                    == Some(&true)
        };
        let mixed = (0..n_lines * LANES).map(is_mixed).collect();
        let group = Group { columns: group.columns.clone(), mixed, has_mixed: true, ..*group };
        Some(Self { cells, first, shift, group })
    }

    /// A row's merged bin in each lane.
    #[inline(always)]
    pub fn bins(&self, row: u32) -> [u16; LANES] {
        let mut bins = bins_of(self.cells, self.group.columns.len(), row);
        (0..LANES).for_each(|lane| bins[lane] = self.merge(bins[lane], lane));
        bins
    }

    #[inline(always)]
    pub fn bin(&self, row: u32, lane: usize) -> usize {
        self.merge(self.cells[row as usize * self.group.columns.len() + lane] / LANES as u16, lane)
            .into()
    }

    #[inline(always)]
    fn merge(&self, bin: u16, lane: usize) -> u16 {
        let merged =
            (bin.wrapping_sub(self.first[lane]) >> (self.shift[lane] % 16)).wrapping_add(1);
        if bin == 0 { 0 } else { merged }
    }

    /// The table's bin behind one that was not merged with any other.
    pub fn unmerged(&self, bin: usize, lane: usize) -> usize {
        bin + usize::from(self.first[lane]) - 1
    }
}

/// A row's bin in each lane. Lanes past the group's own hold anything.
#[inline(always)]
fn bins_of(cells: &[u16], lanes: usize, row: u32) -> [u16; LANES] {
    let mut bins = *cells[row as usize * lanes..].first_chunk().expect("cells end in a spare line");
    bins.iter_mut().for_each(|cell: &mut u16| *cell /= LANES as u16);
    bins
}
