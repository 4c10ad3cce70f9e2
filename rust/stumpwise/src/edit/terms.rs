//! An additive model with fewer terms, or other scores in one.

use crate::options::require;
use crate::predict::Model;
use crate::util::{Result, ensure};

impl Model {
    fn check_term(&self, index: usize) -> Result<()> {
        let n_terms = self.terms.len();
        ensure!(
            index < n_terms,
            "there is no term {index}: the model has {n_terms}, numbered from 0"
        );
        Ok(())
    }

    /// The model without the [`terms`](crate::Ensemble::terms) that have these indices. The others stay as they are.
    pub fn drop_terms(&self, indices: &[usize]) -> Result<Self> {
        let mut is_kept = vec![true; self.terms.len()];
        for &index in indices {
            self.check_term(index)?;
            is_kept[index] = false;
        }
        let (mut fewer, mut is_kept) = ((**self).clone(), is_kept.into_iter());
        fewer.terms.retain(|_| is_kept.next() == Some(true));
        Ok(Self::trusted(fewer))
    }

    /// The model with other [`scores`](crate::Term::scores) in one term. They are not centred for you,
    /// but a scorecard's are rounded to whole points.
    pub fn replace_term_scores(&self, index: usize, mut scores: Vec<f64>) -> Result<Self> {
        self.check_term(index)?;
        let (found, needed) = (scores.len(), self.terms[index].scores.len());
        require(
            found == needed && scores.iter().all(|score| score.abs() <= 1e100),
            "scores",
            || {
                format!(
                    "must be {needed} finite numbers, one for each step and score of the term, and are {found} values"
                )
            },
        )?;
        if let Some(card) = self.options.method.card() {
            scores.iter_mut().for_each(|score| *score = card.rounded(*score));
        }
        let mut changed = (**self).clone();
        (changed.terms[index].scores, changed.terms[index].spread) = (scores, Vec::new());
        Ok(Self::trusted(changed))
    }
}
