//! The first pass: raise the best gain so far at bins' edges, and list the bins that could still beat it.

mod bins;
mod segments;
mod shortlist;

pub use bins::Pruner;
pub use segments::Segments;
pub use shortlist::{CandidateBin, Shortlist};
