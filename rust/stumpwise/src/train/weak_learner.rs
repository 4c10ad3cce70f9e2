//! The weak learner: the built-in tree, or the caller's own.

use crate::data::{Dataset, Feature, RowSet};
use crate::model::{Round, Vote};
use crate::predict::check_predictions;
use crate::split::TreeTarget;
use crate::tree::{Fit, Grower, LeafRows};
use crate::util::{CallbackError, Error, Purpose, Random, Result, sum};

/// What a weak learner is to be fitted on.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lesson {
    /// The round's number. A kept round has it as its [`attempt`](crate::Round::attempt).
    pub attempt: usize,
    /// A seed for the learner's own randomness, which depends on the fit's seed and the round only.
    pub seed: u32,
    /// The training rows to use, ascending, and repeated if drawn more than once. `None` means all.
    /// A draw may hold one class only.
    pub rows: Option<Vec<u32>>,
    /// A weight for each of those rows. `None` means that they count equally.
    ///
    /// They sum to the number of training rows, or to the starting weights' sum if that is larger.
    /// Under [`Calibration::Sklearn`](crate::Calibration::Sklearn) they sum to 1.
    pub weights: Option<Vec<f64>>,
}

/// Which rows to predict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// All the training rows.
    Training,
    /// The rows given to [`Training::validation`](crate::Training::validation).
    Validation,
}

/// A learner of the caller's own, to be boosted by SAMME or AdaBoost.R2.
///
/// It knows the features and the target itself, and keeps what it fits in each round. To predict
/// with the finished model, give each kept round's predictions to [`Stages`](crate::Stages).
pub trait WeakLearner: Send {
    /// Fits a new learner for the round.
    fn fit(&mut self, lesson: Lesson) -> Result<(), CallbackError>;

    /// What the learner of round `attempt` predicts for each row: a value, or a class's number.
    fn predict(&mut self, attempt: usize, rows: Rows) -> Result<Vec<f64>, CallbackError>;
}

pub enum Learner<'a> {
    Trees(Box<Grower<'a>>),
    Custom(&'a mut dyn WeakLearner),
}

/// One fit of a round.
pub struct RoundContext<'a> {
    pub data: &'a Dataset,
    pub seed: u64,
    pub attempt: usize,
    pub output: usize,
    pub is_unweighted: bool,
    /// What a custom learner's weights are rescaled to sum to.
    pub weight_sum: Option<f64>,
}

impl RoundContext<'_> {
    /// `counts` is how often each row was drawn. Rows of zero weight are left out.
    fn lesson(&self, target: TreeTarget, counts: Option<Vec<u32>>) -> Lesson {
        let all =
            if let TreeTarget::Classes(weights) = target { weights.to_vec() } else { Vec::new() };
        let non_zero = || all.iter().map(|&weight| u32::from(weight > 0.0)).collect();
        let counts = counts.or_else(|| all.contains(&0.0).then(non_zero));
        let counts = counts.filter(|counts| counts.iter().any(|&count| count != 1));
        let repeat = |(row, count): (u32, u32)| std::iter::repeat_n(row, count as usize);
        let rows: Option<Vec<_>> =
            counts.map(|counts| (0..).zip(counts).flat_map(repeat).collect());
        let mut weights = (!self.is_unweighted).then(|| match &rows {
            Some(rows) => rows.iter().map(|&row| all[row as usize]).collect(),
            None => all,
        });
        if let (Some(weights), Some(wanted)) = (&mut weights, self.weight_sum) {
            let factor = wanted / sum(weights);
            weights.iter_mut().for_each(|weight| *weight *= factor);
        }
        let seed = Random::new(self.seed, Purpose::Learner, self.attempt).below(i32::MAX as usize);
        Lesson { attempt: self.attempt, seed: seed as u32, rows, weights }
    }
}

impl Learner<'_> {
    pub fn fit(
        &mut self,
        target: TreeTarget,
        counts: Option<Vec<u32>>,
        round: RoundContext,
    ) -> Result<Fit> {
        let RoundContext { data, seed, attempt, output, .. } = round;
        let fit = match self {
            Self::Trees(grower) => {
                let tree = attempt * data.n_scores() + output;
                grower.grow(target, output, Random::new(seed, Purpose::Features, tree).bits())?
            }
            Self::Custom(learner) => {
                learner.fit(round.lesson(target, counts.clone())).map_err(Error::Callback)?;
                custom_fit(*learner, attempt, data)?
            }
        };
        Ok(Fit { counts, ..fit })
    }

    /// The fits of a round that an earlier model kept.
    pub fn replay(
        &mut self,
        round: &Round,
        features: &[Feature],
        data: &Dataset,
    ) -> Result<Vec<Fit>> {
        match self {
            Self::Trees(grower) => {
                round.trees.iter().map(|tree| grower.replay(tree, features)).collect()
            }
            Self::Custom(learner) => Ok(vec![custom_fit(*learner, round.attempt, data)?]),
        }
    }
}

pub fn predict_checked(
    learner: &mut dyn WeakLearner,
    attempt: usize,
    rows: Rows,
    data: &Dataset,
) -> Result<Vec<f64>> {
    let predictions = learner.predict(attempt, rows).map_err(Error::Callback)?;
    check_predictions(&predictions, data.n_rows(), data.n_classes)?;
    Ok(predictions)
}

/// A classifier's predictions group the rows by class, as a tree's leaves would.
fn custom_fit(learner: &mut dyn WeakLearner, attempt: usize, data: &Dataset) -> Result<Fit> {
    let predictions = predict_checked(learner, attempt, Rows::Training, data)?;
    let by_class = RowSet::by_class(&predictions, data.n_classes);
    let voted = by_class.into_iter().zip(0..).filter(|(rows, _)| rows.len() > 0);
    let leaves = voted.map(|(rows, class)| LeafRows::new(0, rows, Vote::Class(class))).collect();
    Ok(Fit { leaves, predictions: Some(predictions), ..Fit::default() })
}
