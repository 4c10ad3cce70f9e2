//! Predictions: of single rows, of batches, and after each round.

mod batch;
mod flat_tree;
mod leaves;
mod median;
mod model;
mod named;
mod output;
mod planes;
mod running_median;
mod staged;
mod stump_table;
mod sweep;
mod terms;

pub(crate) use model::matrix;
pub use model::{Model, RowPredictor};
pub use output::Output;
pub use staged::{Stages, check_predictions};
pub use stump_table::Steps;
