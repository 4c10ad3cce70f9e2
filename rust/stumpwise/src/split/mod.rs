//! The exact split search: sum rows into bins, bound each bin's gain, and scan the few that matter.
//!
//! Every sum is a fixed-point integer. Adding and subtracting histograms is therefore exact, and
//! no result depends on the order of rows, the bins or the threads.

#[cfg(test)]
mod bound_tests;
mod crew;
mod criterion;
mod finder;
mod float_scan;
mod histogram;
mod node;
mod plan;
mod prune;
mod query;
mod scan;
mod sources;
mod stats;
mod workspace;

pub use finder::{SplitFinder, TreeTarget};
pub use node::{ANY_VALUE, Candidate, SearchNode, Siblings, best_of};
pub use query::Rules;
pub use stats::{
    ClassWeights, Factors, Gradients, LeafMinimum, NodeStats, RowStats, scale_for, to_fixed,
};
