//! Cuts a table's columns into bins for the split search.

mod bin_count;
mod categories;
mod column;
mod dealing;
mod edges;
mod encode;
mod evidence;
mod layout;
mod shard;
mod table;

pub use categories::Kept;
pub use column::SortedRow;
pub use edges::{Edges, MISSING, count_ranks, left_ranks, rank_levels};
pub use evidence::{Evidence, FEW_LEVELS, chance_peak, chance_spread, level_variance, strongest};
pub use layout::{BLOCK_BINS, Layout, SPARES, Strip};
pub use shard::{Cells, Shard};
pub use table::BinnedTable;
