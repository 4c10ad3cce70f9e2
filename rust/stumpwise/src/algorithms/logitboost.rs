//! LogitBoost (Friedman, Hastie and Tibshirani 2000): gradient boosting on the log loss, from scores
//! of zero and without a penalty.

use super::gradient::{self, GradientBoosting};
use super::spec::{Setting, Setup, Spec};
use crate::options::{Loss, Options};

pub fn spec() -> Spec {
    let start = |setup: &Setup| {
        let zeros = vec![0.0; setup.data.n_scores()];
        let setup = Setup { intercept: setup.intercept.or(Some(&zeros)), ..*setup };
        Ok(Box::new(GradientBoosting::new(&setup, Loss::LogLoss)?) as _)
    };
    Spec {
        name: "LogitBoost",
        start: Box::new(start),
        defaults: Options::default(),
        settings: &[Setting::LearningRate],
        ..gradient::spec(Loss::LogLoss)
    }
}
