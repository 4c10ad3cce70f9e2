//! What a fit learns, as plain data.

mod ensemble;
pub mod tree;

pub use ensemble::{Combine, Ensemble, Round, StopReason};
pub use tree::{Leaf, Node, Role, Split, Tree, Vote};
