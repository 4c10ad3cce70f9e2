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

// Each module uses only those above it.
mod base;

mod options;

mod data;

mod model;

mod explain;

mod split;

mod tree;

mod boost;

#[cfg(test)]
mod testing;

pub use ndarray;

pub use base::error::{
    Error, MAX_CLASSES, MAX_COLUMNS, MAX_FILE_BYTES, MAX_LEVELS, MAX_ROWS, Result,
};
pub use base::parallel::single_threaded;
pub use boost::booster::{Booster, Progress};
pub use boost::examples::{Examples, Target};
pub use boost::finish::Fitted;
pub use boost::learner::{Lesson, Rows, WeakLearner};
pub use boost::training::{Training, fit};
pub use boost::warning::Warning;
pub use data::feature::{Feature, Kind, Label};
pub use data::question::{Question, Test};
pub use data::source::Value;
pub use data::sparse::Index;
pub use data::table::{Column, Table};
pub use explain::shapes::{Shape, ShapeFunctions};
pub use model::ensemble::{Combine, Ensemble, Round, StopReason};
pub use model::link::Output;
pub use model::predict::{Model, RowPredictor};
pub use model::stages::Stages;
pub use model::tree::{Leaf, Node, Role, Split, Tree, Vote};
pub use options::{
    Amount, Calibration, EarlyStopping, Impurity, Loss, Method, Options, R2Loss, Sampling,
};
pub use tree::columns::Exchange;
