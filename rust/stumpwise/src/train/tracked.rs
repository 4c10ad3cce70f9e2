//! Keeps the scores of some rows up to date as a fit adds rounds.

use std::borrow::Cow;

use super::weak_learner::{Learner, Rows, predict_checked};
use crate::data::{Dataset, Mask, Table};
use crate::model::Ensemble;
use crate::predict::Stages;
use crate::tree::Fit;
use crate::util::Result;

/// Where the tracked rows are.
pub enum Tracked<'a> {
    /// All the training rows. Each fit has already sent them to their leaves.
    All,
    /// Some of them.
    Training { rows: Vec<u32>, mask: Mask, places: Vec<u32> },
    /// In a table of their own, or one that only a custom learner knows.
    Apart(Option<Table<'a>>),
}

impl Tracked<'_> {
    pub fn training(rows: Vec<u32>, n_rows: usize) -> Self {
        let (mut mask, mut places) = (Mask::empty(n_rows), vec![0; n_rows]);
        mask.flip(rows.iter().copied());
        rows.iter().zip(0..).for_each(|(&row, place)| places[row as usize] = place);
        Self::Training { rows, mask, places }
    }

    pub fn held_out(&self) -> Option<&[u32]> {
        if let Self::Training { rows, .. } = self { Some(rows) } else { None }
    }

    /// Adds a round's votes to the rows' `stages`. `fits` still hold the leaves of `round`.
    pub fn add(
        &self,
        stages: &mut Stages,
        ensemble: &Ensemble,
        round: usize,
        fits: &[Fit],
        learner: &mut Learner,
        data: &Dataset,
    ) -> Result<()> {
        let round = &ensemble.rounds[round];
        match (self, learner, &fits[0].predictions) {
            (Self::Apart(_), Learner::Custom(learner), _) => {
                let predictions = predict_checked(*learner, round.attempt, Rows::Validation, data)?;
                stages.add_custom(ensemble, round, predictions.into_iter());
            }
            (Self::Apart(table), ..) => {
                table.iter().for_each(|table| stages.add_round(ensemble, round, table))
            }
            (Self::Training { rows, .. }, _, Some(all)) => {
                stages.add_custom(ensemble, round, rows.iter().map(|&row| all[row as usize]))
            }
            _ => {
                stages.begin(round);
                for (output, fit) in fits.iter().enumerate() {
                    let leaves = fit.leaves.iter().map(|part| (&part.rows, &part.leaf.vote));
                    let Self::Training { mask, places, .. } = self else {
                        stages.cast_all(leaves, output);
                        continue;
                    };
                    for (rows, vote) in leaves {
                        let [held, _] = rows.split(Cow::Borrowed(mask));
                        held.for_each(|row| stages.cast(places[row] as usize, output, vote));
                    }
                }
            }
        }
        Ok(())
    }
}
