//! Gradient boosting on a loss of the caller's own, from scores of zero.

use std::iter::zip;
use std::sync::Arc;

use super::algorithm::{Algorithm, Outcome};
use super::gradient::{self, keep_if_in_range, newton_step};
use super::spec::{Metric, Setup, Spec};
use crate::data::{Dataset, Task};
use crate::model::{Leaf, Round, Vote};
use crate::objective::Derivatives;
use crate::options::Loss;
use crate::split::{Gradients, TreeTarget};
use crate::tree::{Fit, LeafRows};
use crate::util::{BLOCK, Result, parallel};

/// Stands in for a hessian of zero, which the search would take for an absent row.
const NO_HESSIAN: f64 = 1e-150;

pub fn spec() -> Spec {
    Spec {
        name: "a custom loss",
        start: Box::new(|setup| Ok(Box::new(CustomLoss::new(setup)?))),
        tasks: &[Task::Regression, Task::Binary],
        metric: Metric::CustomLoss,
        ..gradient::spec(Loss::SquaredError)
    }
}

struct CustomLoss {
    data: Arc<Dataset>,
    derivatives: Derivatives,
    learning_rate: f64,
    gradients: Gradients,
}

impl CustomLoss {
    fn new(&Setup { options, data, objective, .. }: &Setup) -> Result<Self> {
        let objective = objective.expect("the fit has checked that there is one").clone();
        let mut boosting = Self {
            data: data.clone(),
            derivatives: Derivatives::new(objective, data)?,
            learning_rate: options.learning_rate,
            gradients: Gradients::new(data.n_rows(), data.penalty(options.l2_regularization)),
        };
        boosting.weigh_derivatives();
        Ok(boosting)
    }

    fn weigh_derivatives(&mut self) {
        let Derivatives { gradients, hessians, .. } = &self.derivatives;
        self.gradients.fill(|rows, pairs| {
            let inputs = zip(&gradients[rows.clone()], &hessians[rows.clone()]);
            for ((pair, (gradient, &hessian)), weight) in
                zip(pairs, inputs).zip(&self.data.weights[rows])
            {
                *pair =
                    [-gradient * weight, if hessian > 0.0 { hessian } else { NO_HESSIAN } * weight];
            }
        });
    }
}

impl Algorithm for CustomLoss {
    fn target(&mut self, _: usize) -> TreeTarget<'_> {
        TreeTarget::Gradients(&self.gradients)
    }

    fn leaf(&self, part: &LeafRows, _: &Fit) -> Leaf {
        Vote::Score(newton_step(part, &self.gradients)).into()
    }

    fn estimator_weight(&mut self, fits: &[Fit]) -> Outcome {
        keep_if_in_range(self.learning_rate, fits)
    }

    fn reweight(&mut self, round: &mut Round, fits: &[Fit]) -> Result<()> {
        let mut scores = self.derivatives.scores.clone();
        let blocks = scores.chunks_mut(BLOCK).zip((0..).step_by(BLOCK));
        parallel::map(blocks, self.data.n_rows(), |(scores, first)| {
            fits[0].add_values(round.weight, scores, first)
        });
        round.loss = self.derivatives.move_to(scores, &self.data)?;
        self.weigh_derivatives();
        round.error = round.loss;
        Ok(())
    }

    fn row_weights(&self) -> Vec<f64> {
        self.gradients.residual_sizes()
    }
}
