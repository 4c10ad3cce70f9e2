//! The bins that the first pass could not rule out, which the second pass scans.

use crate::util::LANES;

/// A bin that may hold the best cut, inside it or just after it.
#[derive(Clone, Copy)]
pub struct CandidateBin {
    /// The step of the level, and the group of the shard.
    pub place: (u32, u32),
    pub lane: u16,
    /// Bin 0 stands for the missing values against the rest, or for a whole category.
    pub bin: u16,
    pub bound: f64,
    /// Where the shortlist has the sums of the lane's earlier bins, but for the missing values'.
    pub sums_at: usize,
}

/// Each lane's bins ascend, and then comes its bin 0.
#[derive(Default)]
pub struct Shortlist {
    pub bins: Vec<CandidateBin>,
    pub sums: Vec<u64>,
}

impl Shortlist {
    pub fn push(&mut self, place: (u32, u32), cell: usize, bound: f64) {
        let (lane, bin) = ((cell % LANES) as u16, (cell / LANES) as u16);
        self.bins.push(CandidateBin { place, lane, bin, bound, sums_at: self.sums.len() });
    }
}
