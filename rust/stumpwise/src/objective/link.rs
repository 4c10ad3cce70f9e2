//! From scores to what a model predicts.

use crate::data::Task;
use crate::options::Method;

/// How scores become a value or probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// The score is the value.
    Identity,
    /// The score is the value's logarithm.
    Log,
    /// The one score is the log-odds of the second class.
    Logistic,
    /// Each class has a score, whose softmax is its probability.
    Softmax,
}

impl Link {
    pub(crate) fn of(method: Method, task: Task) -> Self {
        match task {
            Task::Regression if method.has_log_link() => Self::Log,
            Task::Regression => Self::Identity,
            Task::Binary => Self::Logistic,
            Task::Multiclass => Self::Softmax,
        }
    }
}
