//! The gain of a split, and the most that any cut between two others can gain.
//!
//! Each gain is convex in the left-hand sums. As a cut moves through some rows, those stay inside
//! the box that their two ends span, so no cut beats the box's best corner.

mod classes;
mod cuts;
mod kinds;
mod newton;
mod sieve;
mod walker;

pub use classes::Classes;
pub use cuts::{Cuts, Directions, EDGE, FREE, ILLEGAL, INSIDE, Sums, TILE};
pub use kinds::Criterion;
pub use newton::{Newton, best_score};
pub use sieve::{Shares, Sieve};
pub use walker::Walker;
