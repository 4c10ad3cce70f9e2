//! Errors, threads and arithmetic, which every other folder uses.

mod error;
mod interrupt;
mod math;
mod memory;
pub mod parallel;
mod quantile;
mod random;
mod simd;
#[cfg(feature = "parallel")]
mod team;

pub(crate) use error::ensure;
pub use error::{
    CallbackError, Error, MAX_CLASSES, MAX_COLUMNS, MAX_FILE_BYTES, MAX_LEVELS, MAX_ROWS, Result,
};
pub use interrupt::{WORTH_A_CHECKPOINT, Watch, checkpoint, interruptible};
pub use math::{
    ROUNDER, Rounding, SIGNED_ROUNDER, TIE, centre, exp, exp_all, heaviest, larger, lead, ln,
    log_sum_exp, ordered_bits, polynomial, power_of_two_above, sigmoid, sigmoid_with_odds, smaller,
    softplus,
};
pub use memory::{Growth, check_memory, try_zeros};
pub use parallel::{BLOCK, blocks, single_threaded};
pub use quantile::lower_quantile;
pub use random::{Purpose, Random};
pub use simd::{
    LANES, Padded, SlotSums, baseline, bits_where, once, prefetch, prefetch_for_writing, set_bits,
    sum, sum_of, to_float,
};
pub(crate) use simd::{inlined, vectorized};
