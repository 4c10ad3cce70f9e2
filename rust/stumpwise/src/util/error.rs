//! The crate's one error type, and the limits that it enforces.

/// The most rows in a table.
pub const MAX_ROWS: usize = i32::MAX as usize;
/// The most columns in a table.
pub const MAX_COLUMNS: usize = 1 << 25;
/// The most classes in a target.
pub const MAX_CLASSES: usize = 10_000;
/// The most levels that a model keeps of one category column. Rarer ones count as missing.
pub const MAX_LEVELS: usize = 8_000;
/// The largest model file, in bytes.
pub const MAX_FILE_BYTES: u64 = 1 << 32;

/// Why a call failed. Each message names the problem and the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option is out of range, or does not go with another.
    #[error("{name} {problem}")]
    Option {
        /// The option's name.
        name: &'static str,
        /// What was expected and what came.
        problem: String,
    },
    /// The table, target or weights cannot be used.
    #[error("{0}")]
    Input(String),
    /// The model has no such operation.
    #[error("{0}")]
    Unsupported(String),
    /// A model file is damaged, or comes from a newer release.
    #[error("not a usable stumpwise model: {0}")]
    Format(String),
    /// The system refused the memory that the job needs.
    #[error("cannot allocate the {} MB that this needs; use fewer rows, columns, classes or leaves", .bytes >> 20)]
    Memory {
        /// The size of the refused request.
        bytes: usize,
    },
    /// Reading or writing a file failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The caller's own weak learner, objective, scorer or exchange failed.
    #[error(transparent)]
    Callback(CallbackError),
    /// The progress callback, or the caller of [`interruptible`](crate::interruptible), asked to stop.
    #[error("the job was cancelled")]
    Cancelled,
}

/// Any error of the caller's own weak learner, objective, scorer or exchange.
pub type CallbackError = Box<dyn std::error::Error + Send + Sync>;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns an [`Error`] with this text unless the condition holds. Its kind is `Input` by default.
macro_rules! ensure {
    ($holds:expr, $text:literal $($values:tt)*) => { ensure!($holds, Input, $text $($values)*) };
    ($holds:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::util::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
