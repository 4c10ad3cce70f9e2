//! The round loop, and one file for each algorithm that it can run.

mod algorithms;
pub mod booster;
pub mod examples;
pub mod learner;
mod log_loss;
mod problem;
mod sampling;
mod stopping;
pub mod training;
