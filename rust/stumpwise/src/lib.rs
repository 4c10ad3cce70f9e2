//! Exact AdaBoost and its family: the best split over every threshold, faster than the histogram
//! boosters that try only a few hundred.
//!
//! ```
//! use stumpwise::{Method, Model, Options, Table, Target};
//!
//! let rows = [1.0, 7.0, 2.0, f64::NAN, 3.0, 6.0, 4.0, 1.0, 5.0, 2.0, 6.0, 9.0];
//! let table = Table::from_rows(&rows, 2)?;
//! let model = stumpwise::fit(&Options::new(Method::Samme), &table, Target::Classes(&[0, 0, 0, 1, 1, 0]))?;
//! assert_eq!(model.predict(&table)?, [0.0, 0.0, 0.0, 1.0, 1.0, 0.0]);
//!
//! let copy = Model::from_json(model.to_json().as_bytes())?;
//! assert_eq!(copy.predict_proba(&table)?, model.predict_proba(&table)?);
//! # Ok::<(), stumpwise::Error>(())
//! ```
//!
//! A [`Table`] borrows the data, [`Options`] say what to fit, and [`Training`] adds weights,
//! validation rows, warm starts and progress. The [`Model`] predicts batches, and single rows
//! through a [`RowPredictor`].
//!
//! Work runs on the current rayon pool, unless the default `parallel` feature is off. The model is
//! the same, bit for bit, on any number of threads and any CPU.

#![deny(missing_docs)]

// docs/architecture.md lists these in the order in which they build on each other.
mod algorithms;
mod binning;
mod data;
mod explain;
mod format;
mod model;
mod objective;
mod options;
mod predict;
mod split;
mod train;
mod tree;
mod util;

#[cfg(test)]
mod testing;

pub use ndarray;

pub use algorithms::warning::Warning;
pub use data::dense::Value;
pub use data::examples::{ClassWeight, Examples, Target};
pub use data::feature::{Feature, Kind, Label};
pub use data::sparse::Index;
pub use data::split_rule::{Question, Test};
pub use data::table::{Column, Table};
pub use explain::shape_functions::{Shape, ShapeFunctions};
pub use model::ensemble::{Combine, Ensemble, Round, StopReason};
pub use model::tree::{Leaf, Node, Role, Split, Tree, Vote};
pub use objective::link::Link;
pub use options::{
    Amount, Calibration, EarlyStopping, Impurity, Loss, Method, Options, R2Loss, Sampling,
};
pub use predict::model::{Model, RowPredictor};
pub use predict::output::Output;
pub use predict::staged::Stages;
pub use train::booster::{Booster, Progress};
pub use train::finish::Fitted;
pub use train::training::{Training, fit};
pub use train::weak_learner::{Lesson, Rows, WeakLearner};
pub use tree::distributed::Exchange;
pub use util::error::{
    Error, MAX_CLASSES, MAX_COLUMNS, MAX_FILE_BYTES, MAX_LEVELS, MAX_ROWS, Result,
};
pub use util::parallel::single_threaded;
