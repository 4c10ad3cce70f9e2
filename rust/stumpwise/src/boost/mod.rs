//! The round loop, and one file for each algorithm that it can run.

mod algorithms;
pub mod booster;
mod calibration;
mod checks;
pub mod examples;
pub mod finish;
pub mod learner;
mod log_loss;
mod problem;
mod sampling;
mod start;
mod stopping;
pub mod training;
pub mod warning;
