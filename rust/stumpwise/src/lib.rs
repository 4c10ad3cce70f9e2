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
//! through a [`RowPredictor`]. [`Model::encode`] reads a row by its columns' names.
//!
//! Work runs on the current rayon pool, unless the default `parallel` feature is off. The model is
//! the same, bit for bit, on any number of threads and any CPU.

#![deny(missing_docs)]

// docs/architecture.md lists these in the order in which they build on each other.
mod additive;
mod algorithms;
mod binning;
mod data;
mod edit;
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

pub use algorithms::Warning;
pub use data::{
    ClassWeight, Column, Examples, Feature, Field, Index, Kind, Label, Question, Table, Target,
    Test, Value,
};
pub use explain::{Shape, ShapeFunctions};
pub use model::{
    Axis, Bins, Combine, Ensemble, Leaf, Node, Role, Round, Split, StopReason, Tally, Term, Tree,
    Vote,
};
pub use objective::{Link, Objective};
pub use options::{
    Amount, Calibration, Card, EarlyStopping, Impurity, Interactions, Loss, Method, Options, Pairs,
    R2Loss, Sampling,
};
pub use predict::{Model, Output, RowPredictor, Stages};
pub use train::{Booster, Fitted, Lesson, Progress, Rows, Training, Validated, WeakLearner, fit};
pub use tree::Exchange;
#[cfg(feature = "parallel")]
pub use util::parallel::with_helpers;
pub use util::{
    CallbackError, Error, MAX_CLASSES, MAX_COLUMNS, MAX_FILE_BYTES, MAX_LEVELS, MAX_ROWS, Result,
    interruptible, single_threaded,
};
