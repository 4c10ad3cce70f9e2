//! What a fit learns, as plain data.

pub mod ensemble;
pub mod tree;
