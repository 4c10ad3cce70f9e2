//! What a fit learns, as plain data.

mod ensemble;
mod tally;
mod term;
mod tree;

pub use ensemble::{Combine, Ensemble, Round, StopReason};
pub use tally::Tally;
pub use term::{Axis, Bins, Term};
pub use tree::{Leaf, Node, Role, Split, Tree, Vote};
