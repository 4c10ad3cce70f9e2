//! The exact split search: sum rows into bins, bound each bin's gain, and scan the few that matter.
//!
//! Every sum is a fixed-point integer. Adding and subtracting histograms is therefore exact, and
//! no result depends on the order of rows, the bins or the threads.

mod bounds;
mod category;
mod coarse_bins;
mod criterion;
mod cuts;
mod entries;
mod gradients;
mod histogram;
mod kernel;
mod members;
mod newton;
mod node;
mod plan;
mod query;
mod ratios;
mod scan;
mod scanner;
mod search;
mod shortlist;
mod stats;
mod weights;
mod workspace;

pub use gradients::Gradients;
pub use node::{ANY_VALUE, Candidate, Node, Siblings, best_of};
pub(crate) use search::Rules;
pub use search::{Search, Target};
pub use stats::{LeafMinimum, RowStats, scale_for, to_fixed};
pub use weights::{ClassWeights, Factors};
