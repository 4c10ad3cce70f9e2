//! RobustBoost (Freund 2009): a non-convex potential that gives up on the rows it cannot fit.

mod boosting;
pub mod goal_search;
mod potential;

pub use boosting::spec;
