//! Additive models: a smooth curve for each feature, and tables for some pairs. They are binned, not exact.

mod bins;
mod boosting;
mod curve;
mod folds;
mod lanes;
mod learner;
mod pair;
mod ranking;
mod scorecard;
mod segments;
mod slot;
mod sweep;
#[cfg(test)]
mod tests;

pub use boosting::fit;
