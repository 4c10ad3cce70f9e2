//! What rows add up to: their weights or gradients, and those in fixed point.

mod collect;
mod entries;
mod fixed;
mod gradients;
mod moments;
mod node_stats;
mod rows;
mod slots;
mod weights;

pub use collect::Request;
pub use entries::{Entries, Runs};
pub use fixed::{FixedPoint, PerComponent, scale_for, to_fixed};
pub use gradients::Gradients;
pub use moments::Moments;
pub use node_stats::{HESSIAN, NEGATIVE, NodeStats, POSITIVE};
pub use rows::{CellForm, LeafMinimum, RowStats, Values};
pub use weights::{ClassWeights, Factors, RootState};
