//! A model's first rounds.

use crate::model::StopReason;
use crate::options::require;
use crate::predict::Model;
use crate::util::{Result, ensure};

impl Model {
    /// The model after `n_rounds` rounds, which predicts as that stage of [`Stages`](crate::Stages) does.
    ///
    /// It keeps the probability scale, and a warm start can go on from it.
    pub fn truncate(&self, n_rounds: usize) -> Result<Self> {
        let n_kept = self.rounds.len();
        require((1..=n_kept).contains(&n_rounds), "n_rounds", || {
            format!("must be from 1 to the model's {n_kept} rounds, but is {n_rounds}")
        })?;
        ensure!(
            !self.is_compact(),
            Unsupported,
            "a compact model has lost the order of its rounds; truncate the model that it came from"
        );
        self.check_room_to_copy()?;
        let mut first = self.with_rounds(self.rounds[..n_rounds].to_vec());
        if n_rounds < n_kept {
            first.attempts = first.rounds[n_rounds - 1].attempt + 1;
            (first.options.n_estimators, first.stop_reason) =
                (first.attempts, StopReason::NEstimators);
        }
        Ok(Self::trusted(first))
    }
}
