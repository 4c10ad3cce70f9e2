//! The round loop, and all that comes before and after it.

mod additive;
mod booster;
mod calibration;
mod checks;
mod early_stopping;
mod finish;
mod sampling;
mod scaled_loss;
mod start;
mod tallies;
mod tracked;
mod training;
mod watched;
mod weak_learner;

pub use booster::{Booster, Progress};
pub use finish::Fitted;
pub use training::{Training, fit};
pub use watched::Validated;
pub use weak_learner::{Lesson, Rows, WeakLearner};
