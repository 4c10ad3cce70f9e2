//! The two steps of growing a tree that need every column: choosing splits, and applying them.
//!
//! On a cluster every worker holds some columns, runs the same loop, and exchanges only their results.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::binning::BinnedTable;
use crate::data::{Dataset, Feature, Mask, Question, RowSet};
use crate::model::Tally;
use crate::split::{Candidate, SearchNode};
use crate::util::{CallbackError, Error, Result, ensure, parallel};

/// The link between workers that each hold some of a table's columns, and all of its rows.
///
/// Workers are ranked by their columns: the first has the first ones, and so on.
pub trait Exchange: Send {
    /// This worker's rank, from 0.
    fn rank(&self) -> usize;

    /// Sends `message` to all workers, and returns every worker's message in order of rank.
    fn all_gather(&mut self, message: Vec<u8>) -> Result<Vec<Vec<u8>>, CallbackError>;
}

/// Which columns are here, and the way to the others.
pub struct Peers<'a> {
    pub own: Range<usize>,
    pub n_features: usize,
    /// Every worker's, on a cluster.
    features: Vec<Feature>,
    exchange: Option<&'a mut dyn Exchange>,
}

const OUT_OF_STEP: &str =
    "the workers are out of step; give each the same target, weights and options";

/// A checksum of the target, weights and offset, to catch workers that were given different ones.
fn digest(data: &Dataset) -> u64 {
    let floats =
        data.values.iter().chain(&*data.weights).chain(&data.offset).map(|value| value.to_bits());
    let words = floats.chain(data.classes.iter().map(|&class| class.into()));
    words.fold(0, |hash, word| (hash.rotate_left(5) ^ word).wrapping_mul(0x100_0000_01b3))
}

fn gather_json<T: Serialize + DeserializeOwned>(
    exchange: &mut dyn Exchange,
    own: &T,
) -> Result<Vec<T>> {
    let fail = |cause: serde_json::Error| Error::Callback(cause.into());
    let messages =
        exchange.all_gather(serde_json::to_vec(own).map_err(fail)?).map_err(Error::Callback)?;
    messages.iter().map(|message| serde_json::from_slice(message).map_err(fail)).collect()
}

impl<'a> Peers<'a> {
    /// Connects to the other workers, if there are any, and adds their `features` to this one's.
    pub fn join(
        exchange: Option<&'a mut dyn Exchange>,
        features: &mut Vec<Feature>,
        data: &Dataset,
    ) -> Result<Self> {
        let mut peers =
            Self { own: 0..features.len(), n_features: features.len(), features: vec![], exchange };
        let Some(exchange) = &mut peers.exchange else { return Ok(peers) };
        let (rank, own) = (exchange.rank(), (std::mem::take(features), digest(data)));
        let all = gather_json(*exchange, &own)?;
        ensure!(
            all.get(rank) == Some(&own),
            "the exchange has no message from this worker at its rank {rank}"
        );
        ensure!(all.iter().all(|worker| worker.1 == own.1), "{OUT_OF_STEP}");
        let first = all[..rank].iter().map(|worker| worker.0.len()).sum();
        features.extend(all.into_iter().flat_map(|worker| worker.0));
        let (own, n_features) = (first..first + own.0.len(), features.len());
        Ok(Self { own, n_features, features: features.clone(), ..peers })
    }

    pub fn is_alone(&self) -> bool {
        self.exchange.is_none()
    }

    /// Takes the nodes' candidate splits, and adds those of the other workers.
    pub fn pool_candidates<'n>(
        &mut self,
        nodes: impl Iterator<Item = &'n mut SearchNode>,
    ) -> Result<Vec<Vec<Candidate>>> {
        let take =
            |node: &'n mut SearchNode| (std::mem::take(&mut node.candidates), &node.totals[..]);
        let (mut own, totals): (Vec<Vec<Candidate>>, Vec<_>) = nodes.map(take).unzip();
        let Some(exchange) = &mut self.exchange else { return Ok(own) };
        for candidates in &mut own {
            // Which weaker candidates a search reports depends on the threads' timing. None can win.
            let least = |own: &Candidate| own.penalised_gain - 2.0 * own.tolerance;
            let cutoff = candidates.iter().map(least).fold(f64::MIN, f64::max);
            candidates.retain(|own| own.penalised_gain >= cutoff);
            candidates.iter_mut().for_each(|own| own.question.feature += self.own.start);
        }
        let mut pooled = vec![Vec::new(); own.len()];
        for worker in gather_json(*exchange, &own)? {
            let suits = |(candidates, totals): (&Vec<Candidate>, &&[u64])| {
                candidates.iter().all(|Candidate { question, left, .. }| {
                    let is_part =
                        left.len() == totals.len() && left.iter().zip(*totals).all(|(a, b)| a <= b);
                    let feature = self.features.get(question.feature);
                    is_part
                        && (feature.is_some_and(|own| own.ordered)
                            || question.check(&self.features).is_ok())
                })
            };
            let is_valid = worker.len() == own.len() && worker.iter().zip(&totals).all(suits);
            ensure!(is_valid, "{OUT_OF_STEP}");
            pooled.iter_mut().zip(worker).for_each(|(pooled, theirs)| pooled.extend(theirs));
        }
        Ok(pooled)
    }

    /// This worker's tallies among those of the others.
    pub fn pool_tallies(&mut self, own: Vec<Tally>) -> Result<Vec<Tally>> {
        let Some(exchange) = &mut self.exchange else { return Ok(own) };
        let all = gather_json(*exchange, &own)?.concat();
        ensure!(all.iter().all(|tally| tally.suits(&self.features)), "{OUT_OF_STEP}");
        Ok(all)
    }

    /// Partitions each set of rows by its rule. The sets do not overlap, so a worker sends a bit a row.
    pub fn split(
        &mut self,
        data: &BinnedTable,
        splits: &[(&RowSet, &Question)],
    ) -> Result<Vec<[RowSet; 2]>> {
        let own = &self.own;
        for (_, rule) in splits.iter().filter(|(_, rule)| own.contains(&rule.feature)) {
            data.prepare(rule.feature - own.start);
        }
        let work = splits.iter().map(|(rows, _)| rows.len().min(data.n_rows() / 8)).sum();
        let sides =
            parallel::map(splits, if splits.len() > 1 { work } else { 0 }, |(rows, question)| {
                own.contains(&question.feature)
                    .then(|| data.split(rows, question, question.feature - own.start))
            });
        let Some(exchange) = &mut self.exchange else {
            return Ok(sides.into_iter().flatten().collect());
        };
        let mut left = Mask::empty(data.n_rows());
        sides.iter().flatten().for_each(|[rows, _]| rows.mark(&mut left));
        let n_words = if sides.iter().any(Option::is_some) { left.0.len() } else { 0 };
        let message = left.0[..n_words].iter().flat_map(|word| word.to_le_bytes()).collect();
        for message in exchange.all_gather(message).map_err(Error::Callback)? {
            let words = left.0.iter_mut().zip(message.as_chunks().0);
            words.for_each(|(word, &bytes)| *word |= u64::from_le_bytes(bytes));
        }
        let by_mask = |rows: &RowSet| rows.split(Cow::Borrowed(&left));
        Ok(splits
            .iter()
            .zip(sides)
            .map(|(split, own)| own.unwrap_or_else(|| by_mask(split.0)))
            .collect())
    }
}
