//! Bisects for the smallest error goal that is met within the rounds allowed. Each try is a whole fit.
//!
//! Early stopping ends each try too. The goal that is kept is then the one with the best validation loss.

use crate::data::Dataset;
use crate::model::{Ensemble, StopReason};
use crate::options::Method;

/// How closely the search pins the goal, as a share of the largest that it tries.
const PRECISION: f64 = 0.004;

/// The largest goal worth trying: 2p², where the lighter class has a share p of the weight.
///
/// A constant meets a goal of p, and goals near p give up on most of a rare class.
pub(super) fn largest_goal(data: &Dataset) -> f64 {
    let lighter = data.groups.iter().map(|class| class.0).fold(f64::MAX, f64::min);
    let share = lighter / data.total();
    (2.0 * share * share).clamp(1e-12, 0.5)
}

/// The model's method, with the goal that its search ended on.
pub fn settled_method(model: &Ensemble) -> Method {
    model
        .error_goal
        .map_or(model.options.method, |goal| Method::RobustBoost { error_goal: Some(goal) })
}

pub struct GoalSearch {
    /// The goal of the current fit.
    pub goal: f64,
    /// The largest goal that was missed and the smallest that was met, until the search is over.
    bracket: Option<[f64; 2]>,
    largest: f64,
    /// The lowest validation loss so far, and its goal.
    best: Option<(f64, f64)>,
}

impl GoalSearch {
    /// Nothing for other methods. `earlier` is the model that a warm start resumes.
    pub fn new(method: Method, data: &Dataset, earlier: Option<&Ensemble>) -> Option<Self> {
        let Method::RobustBoost { error_goal } = method else { return None };
        // Rows of one class allow no search, so a warm start on them keeps its goal.
        let (largest, has_one_class) = (largest_goal(data), data.n_present_classes() == 1);
        let kept = earlier.filter(|_| has_one_class).and_then(|model| model.error_goal);
        let bracket = (error_goal.is_none() && !has_one_class).then_some([0.0, 1.0]);
        Some(Self { goal: error_goal.or(kept).unwrap_or(largest), bracket, largest, best: None })
    }

    /// Whether the current fit is the one to keep.
    pub fn is_over(&self) -> bool {
        self.bracket.is_none()
    }

    pub fn method(&self) -> Method {
        Method::RobustBoost { error_goal: Some(self.goal) }
    }

    /// Moves on from a fit that ended so. Without validation, the largest goal is kept if none is met.
    pub fn record(&mut self, reason: Option<StopReason>, validation_loss: Option<f64>) {
        let Some(mut bracket) = self.bracket else { return };
        bracket[usize::from(reason == Some(StopReason::GoalMet))] = self.goal;
        if let Some(loss) =
            validation_loss.filter(|&loss| self.best.is_none_or(|best| loss < best.0))
        {
            self.best = Some((loss, self.goal));
        }
        let [missed, met] = bracket;
        let is_open = missed < self.largest && met - missed > PRECISION * self.largest;
        self.bracket = is_open.then_some(bracket);
        self.goal = if is_open {
            missed.midpoint(met)
        } else {
            self.best.map_or(met.min(self.largest), |best| best.1)
        };
    }
}
