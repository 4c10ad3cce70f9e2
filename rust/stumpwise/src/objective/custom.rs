//! A loss of the caller's own, which is known only by its derivatives.

use std::iter::zip;
use std::sync::Arc;

use crate::data::{Dataset, Task};
use crate::util::{BLOCK, CallbackError, Error, Result, blocks, ensure, parallel, vectorized};

/// Sums of squares of anything up to here stay finite.
const LARGEST: f64 = 1e100;

/// A loss for [`Method::CustomLoss`](crate::Method::CustomLoss), of values or of two classes.
///
/// A function of one row's target and score is one, if it returns the gradient and the hessian.
///
/// ```
/// use stumpwise::{Examples, Method, Options, Table, Target, Training};
///
/// let table = Table::from_rows(&[1.0, 2.0, 3.0, 4.0], 1)?;
/// let examples = Examples::new(&table, Target::Values(&[1.0, 1.0, 5.0, 5.0]));
/// let squared_error = |target: f64, score: f64| (score - target, 1.0);
/// let options = Options::new(Method::CustomLoss);
/// let model = Training::new(&options, examples).objective(squared_error).fit()?;
/// assert!((model.predict(&table)?[3] - 5.0).abs() < 0.01);
/// # Ok::<(), stumpwise::Error>(())
/// ```
pub trait Objective: Send + Sync {
    /// Writes the first and second derivative of each row's loss by its score, before the row's weight.
    ///
    /// A class's target is 0 or 1, and its score is the log-odds. No hessian may be negative.
    fn derivatives(
        &self,
        targets: &[f64],
        scores: &[f64],
        gradients: &mut [f64],
        hessians: &mut [f64],
    ) -> Result<(), CallbackError>;
}

impl<F: Fn(f64, f64) -> (f64, f64) + Send + Sync> Objective for F {
    fn derivatives(
        &self,
        targets: &[f64],
        scores: &[f64],
        gradients: &mut [f64],
        hessians: &mut [f64],
    ) -> Result<(), CallbackError> {
        let outputs = zip(gradients.chunks_mut(BLOCK), hessians.chunks_mut(BLOCK));
        parallel::map(
            blocks(scores.len()).zip(outputs),
            2 * scores.len(),
            |(rows, (gradients, hessians))| {
                let inputs = zip(&targets[rows.clone()], &scores[rows]);
                for ((gradient, hessian), (&target, &score)) in zip(gradients, hessians).zip(inputs)
                {
                    (*gradient, *hessian) = self(target, score);
                }
            },
        );
        Ok(())
    }
}

/// An objective's derivatives on some rows, as their scores change.
pub struct Derivatives {
    objective: Arc<dyn Objective>,
    targets: Vec<f64>,
    pub scores: Vec<f64>,
    pub gradients: Vec<f64>,
    pub hessians: Vec<f64>,
    earlier_gradients: Vec<f64>,
    /// The change in mean loss since the first scores.
    change: f64,
}

impl Derivatives {
    /// The scores start at the rows' offset.
    pub fn new(objective: Arc<dyn Objective>, data: &Dataset) -> Result<Self> {
        let targets = match data.task() {
            Task::Regression => data.values.clone(),
            _ => data.classes.iter().map(|&class| class.into()).collect(),
        };
        let [gradients, hessians, earlier_gradients] = [(); 3].map(|()| vec![0.0; data.n_rows()]);
        let scores = Vec::from_iter((0..data.n_rows()).map(|row| data.offset_of(row, 0)));
        let mut start = Self {
            objective,
            targets,
            scores,
            gradients,
            hessians,
            earlier_gradients,
            change: 0.0,
        };
        start.move_to(start.scores.clone(), data)?;
        Ok(start)
    }

    /// Moves to new `scores`, and returns how the mean loss has changed since the first.
    ///
    /// Each move adds the mean of the gradients at its ends, times its length.
    pub fn move_to(&mut self, scores: Vec<f64>, data: &Dataset) -> Result<f64> {
        std::mem::swap(&mut self.gradients, &mut self.earlier_gradients);
        self.objective
            .derivatives(&self.targets, &scores, &mut self.gradients, &mut self.hessians)
            .map_err(Error::Callback)?;
        check("gradient", &self.gradients, -LARGEST, "check the formula there")?;
        check("hessian", &self.hessians, 0.0, "clip it at a small positive number")?;
        let slopes = zip(&self.gradients, &self.earlier_gradients).map(|(new, old)| new + old);
        let moves = zip(&scores, &self.scores).map(|(new, old)| new - old);
        let terms =
            slopes.zip(moves).zip(&*data.weights).map(|((slope, length), w)| slope * length * w);
        self.change += terms.sum::<f64>() / (2.0 * data.total());
        self.scores = scores;
        Ok(self.change.clamp(f64::MIN, f64::MAX))
    }
}

fn check(name: &str, values: &[f64], least: f64, remedy: &str) -> Result<()> {
    let is_valid = move |&value: &f64| (least <= value) & (value <= LARGEST);
    if !vectorized!(move || values.iter().fold(true, |all, value| all & is_valid(value))) {
        let row = values.iter().position(|value| !is_valid(value)).unwrap_or(0);
        let fault =
            if values[row].abs() <= LARGEST { "negative" } else { "NaN, infinite or beyond 1e100" };
        ensure!(
            false,
            "loss gave a {name} that is {fault}: {:e} in row {row}; {remedy}",
            values[row]
        );
    }
    Ok(())
}
