//! The fitted ensemble: its data, its predictions and its file. Nothing here trains.

mod batch;
pub mod ensemble;
mod file;
mod flat_tree;
mod history;
pub mod link;
mod medians;
mod planes;
pub mod predict;
pub mod stages;
pub mod steps;
pub mod tree;
mod validate;
