//! The boosting algorithms, each in a file with its [`Spec`].

mod additive;
mod algorithm;
mod custom_loss;
mod gentle;
mod gradient;
mod logitboost;
mod mh;
mod r2;
mod real_votes;
mod robustboost;
mod samme;
mod samme_r;
mod spec;
mod warning;

pub use algorithm::{Algorithm, Outcome};
pub use robustboost::goal_search::{GoalSearch, settled_method};
pub use spec::{Importance, Metric, Setting, Setup, Spec};
pub use warning::Warning;

use crate::data::Task;
use crate::options::{Method, Options};
use crate::util::Result;

/// `n_classes` is 0 for regression. Tasks and defaults do not depend on it.
pub fn spec(method: Method, n_classes: usize) -> Spec {
    match method {
        Method::Samme => samme::spec(n_classes),
        Method::SammeR => samme_r::spec(n_classes),
        Method::Gentle => gentle::spec(n_classes),
        Method::Mh => mh::spec(n_classes),
        Method::R2(loss) => r2::spec(loss),
        Method::LogitBoost => logitboost::spec(),
        Method::RobustBoost { error_goal } => robustboost::spec(error_goal),
        Method::Gradient(loss) => gradient::spec(loss),
        Method::CustomLoss => custom_loss::spec(),
        Method::Additive(loss) => additive::spec(loss),
        Method::Scorecard(card) => additive::scorecard_spec(card),
    }
}

impl Method {
    /// Whether the target can be a number. Only a custom loss takes classes too.
    pub fn is_regression(self) -> bool {
        spec(self, 2).tasks.contains(&Task::Regression)
    }
}

impl Options {
    /// The defaults of `method`.
    pub fn new(method: Method) -> Self {
        Self { method, ..spec(method, 2).defaults }
    }

    /// Checks each option's range, and that they go together.
    pub fn check(&self) -> Result<()> {
        spec(self.method, 2).check(self).map(drop)
    }
}
