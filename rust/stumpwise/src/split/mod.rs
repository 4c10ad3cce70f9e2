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
pub mod gradients;
mod histogram;
mod kernel;
mod members;
mod newton;
pub mod node;
mod plan;
mod query;
pub mod ratios;
mod scan;
mod scanner;
pub mod search;
mod shortlist;
pub mod stats;
pub mod weights;
mod workspace;
