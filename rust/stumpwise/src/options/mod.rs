//! What to fit. A model keeps its options, so these are plain data.

pub mod checked;
mod method;
mod settings;

pub use method::{Calibration, Impurity, Loss, Method, R2Loss, Sampling};
pub use settings::{Amount, EarlyStopping, Options};
