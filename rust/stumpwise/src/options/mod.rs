//! What to fit. A model keeps its options, so these are plain data.

mod card;
mod checked;
mod method;
mod settings;

pub use card::Card;
pub use checked::{TreeOptions, check_fraction, require, within};
pub use method::{Calibration, Impurity, Loss, Method, R2Loss, Sampling};
pub use settings::{Amount, EarlyStopping, Interactions, Options, Pairs};
