//! Errors, threads and arithmetic: what every other folder stands on.

pub mod error;
pub mod math;
pub mod parallel;
pub mod quantile;
pub mod random;
pub mod simd;
