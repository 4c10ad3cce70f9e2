//! Predictions: of single rows, of batches, and after each round.

mod batch;
mod flat_tree;
mod median;
pub mod model;
pub mod output;
mod planes;
pub mod staged;
pub mod stump_table;
