//! Fixed-point sums by bin.

mod coarse_bins;
mod kernel;
mod sums;
mod unpack;

pub use coarse_bins::CoarseBins;
pub use sums::{Histogram, Run};
