//! The bins that the first pass could not rule out, which the second pass scans.

/// A bin that may hold the best cut, inside it or just after it.
#[derive(Clone, Copy)]
pub struct CandidateBin {
    /// The step of the level.
    pub step: u32,
    /// The column's place in its shard.
    pub place: u32,
    /// Bin 0 stands for the missing values against the rest, or for a whole category.
    pub bin: usize,
    pub bound: f64,
    /// Where the shortlist has the sums at the cuts before and after it, without the missing values'.
    pub sums_at: usize,
}

/// Each column's bins ascend, and then comes its bin 0.
#[derive(Default)]
pub struct Shortlist {
    pub bins: Vec<CandidateBin>,
    pub sums: Vec<u64>,
}

impl Shortlist {
    pub fn push(&mut self, step: usize, place: usize, bin: usize, bound: f64) {
        let (step, place, sums_at) = (step as u32, place as u32, self.sums.len());
        self.bins.push(CandidateBin { step, place, bin, bound, sums_at });
    }
}
