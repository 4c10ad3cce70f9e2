//! Borrowed input columns, and the bins and sorted orders made from them.

pub mod binned;
pub mod binning;
pub mod column;
pub mod evidence;
pub mod feature;
pub mod fineness;
pub mod levels;
pub mod question;
pub mod rank;
pub mod recoding;
pub mod rows;
pub mod shard;
pub mod source;
pub mod sparse;
pub mod table;
