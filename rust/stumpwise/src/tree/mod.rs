//! Grows a tree from exact splits.

mod distributed;
mod draft;
mod fit;
mod frontier;
mod grower;
mod interactions;
mod limits;
mod monotonic;

pub use distributed::{Exchange, Peers};
pub use fit::{Fit, LeafRows};
pub use grower::Grower;
pub use monotonic::clip_votes;
