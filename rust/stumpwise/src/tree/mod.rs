//! Grows a tree from exact splits.

pub mod distributed;
pub mod fit;
mod frontier;
pub mod grower;
pub mod monotonic;
