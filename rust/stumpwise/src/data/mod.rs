//! Borrowed tables, their targets, and sets of their rows.

pub mod dataset;
pub mod dense;
pub mod examples;
pub mod feature;
pub mod recoding;
pub mod row_set;
pub mod sparse;
pub mod split_rule;
pub mod table;
