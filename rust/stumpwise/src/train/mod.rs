//! The round loop, and all that comes before and after it.

pub mod booster;
mod calibration;
mod checks;
mod early_stopping;
pub mod finish;
mod sampling;
mod scaled_loss;
mod start;
mod tracked;
pub mod training;
pub mod weak_learner;
