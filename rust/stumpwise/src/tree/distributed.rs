//! The two questions that a growing tree asks of its columns, wherever those are.
//!
//! On a cluster every worker holds some columns, runs the same loop, and exchanges only the answers.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::binning::table::BinnedTable;
use crate::data::feature::Feature;
use crate::data::row_set::{Mask, RowSet};
use crate::data::split_rule::Question;
use crate::split::node::{Candidate, Node};
use crate::util::error::{Error, Result, ensure};
use crate::util::parallel;

/// The link between workers that each hold some of a table's columns, and all of its rows.
///
/// Workers are ranked by their columns: the first has the first ones, and so on.
pub trait Exchange: Send {
    /// This worker's rank, from 0.
    fn rank(&self) -> usize;

    /// Sends `message` to all workers, and returns every worker's message in order of rank.
    fn all_gather(
        &mut self,
        message: Vec<u8>,
    ) -> std::result::Result<Vec<Vec<u8>>, Box<dyn std::error::Error + Send + Sync>>;
}

/// Which columns are here, and the way to the others.
pub struct Peers<'a> {
    pub own: Range<usize>,
    exchange: Option<&'a mut dyn Exchange>,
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
    /// Meets the other workers, if there are any, and returns the whole table's features.
    pub fn join(
        mut exchange: Option<&'a mut dyn Exchange>,
        own: Vec<Feature>,
    ) -> Result<(Self, Vec<Feature>)> {
        let (rank, shares) = match &mut exchange {
            Some(exchange) => (exchange.rank(), gather_json(*exchange, &own)?),
            None => return Ok((Self { own: 0..own.len(), exchange }, own)),
        };
        ensure!(
            rank < shares.len(),
            Input,
            "the exchange has {} workers, but this one's rank is {rank}",
            shares.len()
        );
        let first = shares[..rank].iter().map(Vec::len).sum();
        let own = first..first + shares[rank].len();
        Ok((Self { own, exchange }, shares.into_iter().flatten().collect()))
    }

    pub fn is_alone(&self) -> bool {
        self.exchange.is_none()
    }

    /// "Near-best splits of these nodes?" Takes the nodes' own candidates, and adds everyone else's.
    pub fn pool_candidates<'n>(
        &mut self,
        nodes: impl Iterator<Item = &'n mut Node>,
    ) -> Result<Vec<Vec<Candidate>>> {
        let mut own: Vec<Vec<Candidate>> =
            nodes.map(|node| std::mem::take(&mut node.candidates)).collect();
        let Some(exchange) = &mut self.exchange else { return Ok(own) };
        for candidates in &mut own {
            // Which others a search reports depends on the order that threads ran in. None can win.
            let floor = candidates
                .iter()
                .map(|candidate| candidate.penalised_gain - 2.0 * candidate.tolerance)
                .fold(f64::MIN, f64::max);
            candidates.retain(|candidate| candidate.penalised_gain >= floor);
            candidates
                .iter_mut()
                .for_each(|candidate| candidate.question.feature += self.own.start);
        }
        let mut pooled = vec![Vec::new(); own.len()];
        for worker in gather_json(*exchange, &own)? {
            ensure!(
                worker.len() == own.len(),
                Input,
                "the workers are out of step; give each the same target, weights and options"
            );
            pooled.iter_mut().zip(worker).for_each(|(pooled, theirs)| pooled.extend(theirs));
        }
        Ok(pooled)
    }

    /// "Which rows go left?" The sets do not overlap, so a worker answers with one bit a row.
    pub fn split(
        &mut self,
        data: &BinnedTable,
        asks: &[(&RowSet, &Question)],
    ) -> Result<Vec<[RowSet; 2]>> {
        let own = &self.own;
        let features = asks.iter().map(|(_, question)| question.feature);
        features
            .filter(|feature| own.contains(feature))
            .for_each(|feature| data.prepare(feature - own.start));
        let work = asks.iter().map(|(rows, _)| rows.len().min(data.n_rows() / 8)).sum();
        let answers =
            parallel::map(asks, if asks.len() > 1 { work } else { 0 }, |(rows, question)| {
                own.contains(&question.feature)
                    .then(|| data.split(rows, question, question.feature - own.start))
            });
        let Some(exchange) = &mut self.exchange else {
            return Ok(answers.into_iter().flatten().collect());
        };
        let mut left = Mask::empty(data.n_rows());
        answers.iter().flatten().for_each(|[rows, _]| rows.mark(&mut left));
        let has_answers = answers.iter().any(Option::is_some);
        let message = if has_answers {
            left.0.iter().flat_map(|word| word.to_le_bytes()).collect()
        } else {
            Vec::new()
        };
        for message in exchange.all_gather(message).map_err(Error::Callback)? {
            left.0
                .iter_mut()
                .zip(message.as_chunks().0)
                .for_each(|(word, &bytes)| *word |= u64::from_le_bytes(bytes));
        }
        Ok(asks
            .iter()
            .zip(answers)
            .map(|((rows, _), own)| own.unwrap_or_else(|| rows.split(Cow::Borrowed(&left))))
            .collect())
    }
}
