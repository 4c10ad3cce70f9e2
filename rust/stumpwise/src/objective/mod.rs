//! The losses of gradient boosting. Each built-in one gives the formulas for one row, and one driver runs them.

mod absolute_error;
mod custom;
mod exponential;
mod formula;
mod huber;
mod link;
mod log_loss;
mod quantile;
pub mod softmax;
mod squared_error;
mod tweedie;

pub use custom::{Derivatives, Objective};
pub use formula::Formula;
pub use link::Link;

use crate::options::Loss;

/// Make one for each set of rows, since an adaptive loss keeps state about them.
pub fn of(loss: Loss) -> Box<dyn Formula> {
    match loss {
        Loss::LogLoss => Box::new(log_loss::LogLoss),
        Loss::Exponential => Box::new(exponential::Exponential),
        Loss::SquaredError => Box::new(squared_error::SquaredError),
        Loss::AbsoluteError => Box::new(absolute_error::AbsoluteError),
        Loss::Huber(quantile) => Box::new(huber::Huber::new(quantile)),
        Loss::Quantile(quantile) => Box::new(quantile::Quantile(quantile)),
        Loss::Poisson | Loss::Tweedie(1.0) => Box::new(tweedie::Tweedie::<1>(1.0)),
        Loss::Gamma | Loss::Tweedie(2.0) => Box::new(tweedie::Tweedie::<2>(2.0)),
        Loss::Tweedie(power) => Box::new(tweedie::Tweedie::<0>(power)),
    }
}
