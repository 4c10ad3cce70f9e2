//! How far each row's own class is ahead.

use ndarray::ArrayView2;

use crate::data::Table;
use crate::model::{Round, Vote};
use crate::predict::{Model, Output};
use crate::util::{Result, ensure, lead};

impl Model {
    /// How far each row's class in `classes` is ahead of the best other one, from -1 to 1.
    ///
    /// The lead in score is divided by the largest that the rounds could give if they all agreed,
    /// which for SAMME is the sum of their weights. It is positive where the row is classified
    /// right, negative where wrong, and 0 at a tie.
    ///
    /// ```
    /// # use stumpwise::{Options, Table, Target};
    /// let (table, classes) = (Table::from_rows(&[1.0, 2.0, 3.0, 4.0], 1)?, [0, 0, 1, 1]);
    /// let model = stumpwise::fit(&Options::default(), &table, Target::Classes(&classes))?;
    /// assert!(model.margins(&table, &classes)?.iter().all(|&margin| margin > 0.99));
    /// # Ok::<(), stumpwise::Error>(())
    /// ```
    pub fn margins(&self, table: &Table, classes: &[u32]) -> Result<Vec<f64>> {
        let scores = self.evaluate(table, Output::Scores)?;
        self.margins_from_scores(scores.view(), classes, self.rounds.len())
    }

    /// [`margins`](Self::margins) after `n_rounds` rounds, from the [`Output::Scores`] that
    /// [`Stages`](crate::Stages) gives at that point. This also serves custom weak learners.
    pub fn margins_from_scores(
        &self,
        scores: ArrayView2<f64>,
        classes: &[u32],
        n_rounds: usize,
    ) -> Result<Vec<f64>> {
        let (n_classes, n_kept) = (self.classes.len(), self.rounds.len());
        ensure!(n_classes > 0, Unsupported, "a regression model has no margins; use its residuals");
        ensure!(
            !self.options.method.is_additive(),
            Unsupported,
            "an additive model has no votes, and so no margins; use its scores"
        );
        ensure!(n_rounds <= n_kept, "n_rounds is {n_rounds}, but the model has {n_kept}");
        ensure!(
            scores.nrows() == classes.len(),
            "X has {} rows, but y has {}; give one label for each row",
            scores.nrows(),
            classes.len()
        );
        ensure!(
            scores.ncols() == self.n_scores() && scores.iter().all(|score| score.is_finite()),
            "each row needs {} finite scores; pass those that this model gave",
            self.n_scores()
        );
        ensure!(
            classes.iter().all(|&class| (class as usize) < n_classes),
            "y has a class that the model lacks; use indices below {n_classes}"
        );
        if n_classes == 1 {
            return Ok(vec![1.0; classes.len()]);
        }
        let largest = self.largest_lead(n_rounds).max(f64::MIN_POSITIVE);
        let scores = scores.as_standard_layout();
        let scores = scores.as_slice().expect("it is stored by rows");
        let leads = scores.chunks(self.n_scores()).zip(classes);
        let leads = leads.map(|(row, &class)| lead(row, class as usize));
        // Rounding can take a unanimous vote just past 1.
        Ok(leads.map(|lead| (lead / largest).clamp(-1.0, 1.0) + 0.0).collect())
    }

    fn largest_lead(&self, n_rounds: usize) -> f64 {
        let votes = self.rounds[..n_rounds].iter().fold(0.0, |total, round| {
            total * round.decay + round.weight.abs() * largest_vote(round, self.n_scores())
        });
        votes * self.score_factor(n_rounds) + spread(&self.intercept)
    }
}

/// The widest gap between two classes. A single score is such a gap already.
fn spread(scores: &[f64]) -> f64 {
    if let [score] = scores {
        return score.abs();
    }
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    highest - scores.iter().copied().fold(f64::MAX, f64::min)
}

/// The most by which a round, before its weight, can move one class ahead of another.
fn largest_vote(round: &Round, n_scores: usize) -> f64 {
    if round.trees.is_empty() {
        return 1.0; // A custom weak learner votes for one class.
    }
    let (mut highest, mut lowest) = (0.0f64, 0.0f64);
    for leaf in round.trees.iter().flat_map(|tree| tree.leaves()) {
        let amount = match &leaf.vote {
            Vote::Class(_) => 1.0,
            Vote::Score(amount) => *amount,
            Vote::Scores(amounts) => spread(amounts),
        };
        (highest, lowest) = (highest.max(amount), lowest.min(amount));
    }
    // With a tree for each class, one class can rise while another falls.
    if n_scores > 1 { highest - lowest } else { highest.max(-lowest) }
}
