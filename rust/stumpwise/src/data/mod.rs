//! Borrowed tables, their targets, and sets of their rows.

mod column;
mod dataset;
mod dense;
mod encoder;
mod examples;
mod feature;
mod field;
mod offset;
mod recoding;
pub mod row_set;
mod sparse;
mod split_rule;
mod table;

pub use column::Column;
pub use dataset::{Dataset, Task, n_scores};
pub(crate) use dense::NEIGHBOURS;
pub use dense::Value;
pub use encoder::Encoder;
pub use examples::{ClassWeight, Examples, Target};
pub use feature::{Feature, Kind, Label, is_missing_code, level_of};
pub use field::Field;
pub use offset::{check_offset, check_takes_offset};
pub use recoding::Recoding;
pub use row_set::{Mask, RowSet, keep_rows};
pub use sparse::{Index, Lines};
pub use split_rule::{Question, Test};
pub use table::Table;
