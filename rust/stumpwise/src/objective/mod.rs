//! The losses of gradient boosting. Each gives the formulas for one row, and one driver runs them.

mod absolute_error;
mod exponential;
mod huber;
mod link;
mod log_loss;
mod quantile;
pub mod softmax;
mod squared_error;
mod terms;

pub use link::Link;
pub use terms::Objective;

use crate::options::Loss;

/// Make one for each set of rows, since an adaptive loss keeps state about them.
pub fn of(loss: Loss) -> Box<dyn Objective> {
    match loss {
        Loss::LogLoss => Box::new(log_loss::LogLoss),
        Loss::Exponential => Box::new(exponential::Exponential),
        Loss::SquaredError => Box::new(squared_error::SquaredError),
        Loss::AbsoluteError => Box::new(absolute_error::AbsoluteError),
        Loss::Huber(quantile) => Box::new(huber::Huber::new(quantile)),
        Loss::Quantile(quantile) => Box::new(quantile::Quantile(quantile)),
    }
}
