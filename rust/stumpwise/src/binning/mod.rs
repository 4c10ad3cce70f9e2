//! Cuts a table's columns into bins for the split search.

pub mod bin_count;
pub mod categories;
pub mod column;
pub mod edges;
mod encode;
pub mod evidence;
pub mod layout;
pub mod table;
