//! The measure that early stopping watches: the fit's own loss, or the caller's score.

use std::sync::Arc;

use ndarray::Array2;

use super::scaled_loss::ScaledLoss;
use crate::algorithms::Metric;
use crate::data::{Dataset, Task};
use crate::model::Ensemble;
use crate::objective::{self, Derivatives, Formula, Objective};
use crate::options::Calibration;
use crate::predict::{Output, Stages};
use crate::util::{CallbackError, Error, Result, ensure};

/// Label smoothing, in rows: enough to stop a perfect fit, and too little to swamp a rare class.
const SMOOTHING_ROWS: f64 = 0.1;

/// The validation rows, after the rounds so far.
#[derive(Clone, Copy)]
pub struct Validated<'a> {
    pub(super) ensemble: &'a Ensemble,
    pub(super) stages: &'a Stages,
    pub(super) scale: f64,
    /// Their places among the training rows, if they were held out of those.
    pub held_out: Option<&'a [u32]>,
}

impl Validated<'_> {
    /// `output` for each of them. It comes from their running scores, so no tree is walked.
    pub fn evaluate(&self, output: Output) -> Result<Array2<f64>> {
        let scale = match self.ensemble.options.calibration {
            Calibration::Fitted => self.scale,
            Calibration::Sklearn => 1.0 / (self.ensemble.classes.len().max(2) - 1) as f64,
        };
        self.stages.evaluate_at(self.ensemble, scale, output)
    }
}

pub type Scorer<'a> = Box<dyn FnMut(Validated) -> Result<f64, CallbackError> + Send + 'a>;

enum OwnLoss {
    Formula {
        formula: Box<dyn Formula>,
        least: f64,
    },
    /// The exponential loss rises while the error still falls, and the error itself is too jumpy to
    /// show a trend. So AdaBoost watches the log loss at the best scale.
    Scaled,
    /// None where a scorer makes it needless to call the objective on these rows.
    Custom(Option<Derivatives>),
}

pub struct Watched<'a> {
    loss: OwnLoss,
    scorer: Option<Scorer<'a>>,
    /// The best probability scale after the last round.
    pub scale: f64,
}

impl<'a> Watched<'a> {
    pub fn new(
        metric: Metric,
        objective: Option<Arc<dyn Objective>>,
        scorer: Option<Scorer<'a>>,
        data: &Dataset,
    ) -> Result<Self> {
        let loss = match (metric, objective.filter(|_| scorer.is_none())) {
            (Metric::Loss(loss), _) => {
                let formula = objective::of(loss);
                formula.check_rows(data, "_val")?;
                OwnLoss::Formula { least: formula.least_loss(data), formula }
            }
            (Metric::ScaledLogLoss, _) => OwnLoss::Scaled,
            (Metric::CustomLoss, None) => OwnLoss::Custom(None),
            (Metric::CustomLoss, Some(objective)) => {
                OwnLoss::Custom(Some(Derivatives::new(objective, data)?))
            }
        };
        Ok(Self { loss, scorer, scale: 1.0 })
    }

    pub fn has_scorer(&self) -> bool {
        self.scorer.is_some()
    }

    /// Whether a constant score gets the rows' own rate, through the scale that is fitted to them.
    pub fn flatters_constants(&self) -> bool {
        matches!(self.loss, OwnLoss::Scaled)
    }

    /// `scores` are those of `rows`. Less is better.
    pub fn measure(&mut self, rows: Validated, scores: &[f64], data: &Dataset) -> Result<f64> {
        let loss = match &mut self.loss {
            OwnLoss::Scaled => {
                let (scale, loss) =
                    ScaledLoss::smoothed(scores, data, SMOOTHING_ROWS).best_scale(self.scale, 1e-3);
                self.scale = scale;
                loss
            }
            OwnLoss::Custom(Some(derivatives)) => derivatives.move_to(scores.to_vec(), data)?,
            OwnLoss::Formula { formula, least } if self.scorer.is_none() => match data.task() {
                Task::Multiclass => ScaledLoss::plain(scores, data).at(1.0)[0],
                _ => (formula.mean_loss(data, scores) - *least).abs(),
            },
            OwnLoss::Formula { .. } | OwnLoss::Custom(None) => 0.0,
        };
        let Some(scorer) = &mut self.scorer else { return Ok(loss) };
        let score = scorer(Validated { scale: self.scale, ..rows }).map_err(Error::Callback)?;
        ensure!(
            score.is_finite(),
            "scoring gave {score} on the validation rows; check that they have what it needs, such as every class"
        );
        Ok(-score)
    }
}
