//! Additive models: a smooth curve for each feature, and tables for some pairs. They are binned, not exact.

mod bins;
mod boosting;
mod curve;
mod folds;
mod lanes;
mod pair;
mod scorecard;
mod segments;
#[cfg(test)]
mod tests;

pub use boosting::fit;
