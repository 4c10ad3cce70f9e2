//! The second pass: try every cut in the shortlisted bins, and the sets of each category's levels.

mod category;
mod levels;
mod members;
mod scanner;
mod thresholds;

pub use scanner::{Batch, Scanner, scan_deferred, scan_work};
