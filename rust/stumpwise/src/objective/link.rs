//! From scores to what a model predicts.

use crate::data::Task;

/// How scores become a value or probabilities.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// The score is the value.
    Identity,
    /// The one score is the log-odds of the second class.
    Logistic,
    /// Each class has a score, whose softmax is its probability.
    Softmax,
}

impl Link {
    pub(crate) fn of(task: Task) -> Self {
        match task {
            Task::Regression => Self::Identity,
            Task::Binary => Self::Logistic,
            Task::Multiclass => Self::Softmax,
        }
    }
}
