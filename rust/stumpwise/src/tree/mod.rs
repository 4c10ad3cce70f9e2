//! Grows a tree from exact splits.

pub mod columns;
pub mod fit;
mod frontier;
pub mod grow;
pub mod monotone;
