//! The facts about additive boosting. It grows no trees, so it has a loop of its own, in `additive/`.

use super::gradient;
use super::spec::Spec;
use crate::data::Task;
use crate::options::{Card, Loss, Options, require};

pub fn spec(loss: Loss) -> Spec {
    let is_smooth = matches!(loss, Loss::LogLoss | Loss::SquaredError) || loss.power().is_some();
    let gradient = gradient::spec(loss);
    let validity = require(is_smooth, "loss", || {
        "of an additive model must be the log loss, squared error, Poisson, gamma or Tweedie".into()
    });
    // Gradient boosting's start checks the target, and finds the first scores.
    Spec {
        name: "an additive model",
        defaults: Options::default(),
        settings: &[],
        validity: validity.and(gradient.validity),
        ..gradient
    }
}

pub fn scorecard_spec(card: Card) -> Spec {
    Spec {
        name: "a scorecard",
        tasks: &[Task::Binary],
        validity: card.check(),
        ..spec(Loss::LogLoss)
    }
}
