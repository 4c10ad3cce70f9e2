//! Boosts the curves, and then the pairs, until the held-out loss no longer falls.

use std::iter::zip;
use std::mem::swap;
use std::sync::Arc;

use super::bins::Binned;
use super::curve::Prior;
use super::folds::{Folds, TOGETHER};
use super::lanes::{FOLDS, Lanes};
use super::learner::{TermFit, Workspace, check_room};
use super::ranking::choose_pairs;
use super::scorecard::{Curve, distil};
use crate::algorithms::Warning;
use crate::data::{Dataset, Table};
use crate::model::Ensemble;
use crate::options::{Loss, Pairs};
use crate::util::{BLOCK, Result, checkpoint, parallel};

/// By then the penalty on a curve's jumps has all but vanished.
const MOST_ROUNDS: usize = 300;

#[derive(Clone, Copy)]
struct Schedule {
    /// What each round multiplies the penalty by, so that the curves go from coarse to fine.
    decay: f64,
    /// The rounds that may pass without a lower loss.
    patience: usize,
    /// How many terms take their steps from one pass.
    together: usize,
    least_deviation: f32,
    /// What a round must earn, in rows' worth of the mean held-out loss. On a short table the minimum is
    /// flat and noisy, and rows that resemble each other across folds make it come too late.
    round_price: f64,
}

const CURVES: Schedule =
    Schedule { decay: 0.9, patience: 12, together: 1, least_deviation: 1.0, round_price: 0.5 };
/// A card keeps only the outline of its curves.
const CARD: Schedule = Schedule { decay: 0.75, patience: 4, round_price: 0.0, ..CURVES };
/// Their steps are short, so two can be taken at once, each on a thread.
const PAIRS: Schedule = Schedule { together: TOGETHER, patience: 8, round_price: 0.0, ..CURVES };

/// With fewer rows than this for each feature, it matters whether most features count or only a few.
const FEW_ROWS_PER_FEATURE: usize = 50;
/// The least deviation for when only a few do.
const SPARSE: f32 = 0.003;

struct Boosting<'a> {
    folds: Folds<'a>,
    /// A typical row's hessian at the start.
    row_hessian: f32,
    first_penalty: f64,
    n_rounds: usize,
    report: &'a mut dyn FnMut(usize, f64) -> Result<()>,
}

/// Gives `model`, which has its features and first scores, its terms. `table` is coded by those features.
///
/// `report` gets the number of rounds so far, and the held-out loss.
pub fn fit(
    model: &mut Ensemble,
    loss: Loss,
    (table, all): (&Table, &Dataset),
    report: &mut dyn FnMut(usize, f64) -> Result<()>,
) -> Result<Vec<Warning>> {
    let present =
        Vec::from_iter((0..all.n_rows() as u32).filter(|&row| all.weights[row as usize] > 0.0));
    let selected = (present.len() < all.n_rows()).then(|| all.select(&present));
    let (data, table, n_scores) =
        (selected.as_ref().unwrap_or(all), table.by_columns(), all.n_scores());
    let columns = parallel::map(
        model.features.iter().enumerate(),
        20 * table.n_columns() * data.n_rows(),
        |(index, feature)| {
            let mut values = vec![0.0; all.n_rows()];
            table.read(index, 0, &mut values);
            let mut weights = all.weights.iter();
            values.retain(|_| weights.next() > Some(&0.0));
            Binned::new(index, feature, &values)
        },
    );
    check_room(columns.iter().map(Binned::n_cells).sum(), n_scores)?;
    let direction = |column: usize| model.options.monotonic_cst.get(column).copied().unwrap_or(0);
    let curve = |(index, column)| TermFit::new(vec![Arc::new(column)], n_scores, direction(index));
    let mut curves = Vec::from_iter(columns.into_iter().enumerate().map(curve));

    let mut folds = Folds::new(data, loss, &model.intercept, model.options.seed);
    let hessian: f64 =
        folds.pass(&[&curves[0].cells])[0].sums().iter().map(|own| own.hessian.mean()).sum();
    let hessian = (hessian * FOLDS as f64 / (FOLDS - 1) as f64 / n_scores as f64).max(1e-6);
    let n_varying = curves.iter().filter(|curve| curve.columns[0].varies()).count();
    let mut boosting = Boosting {
        folds,
        row_hessian: (hessian / data.n_rows() as f64) as f32,
        first_penalty: 0.1 * hessian * (n_varying as f64).sqrt(),
        n_rounds: 0,
        report,
    };
    if let Some(card) = model.options.method.card() {
        boosting.run_curves(&mut curves, CARD)?;
        let smooth = Vec::from_iter(curves.iter().map(|own| Curve {
            column: &own.columns[0],
            scores: own.scores.iter().map(|score| score.mean()).collect(),
            direction: own.direction,
        }));
        let odds = Vec::from_iter(boosting.folds.held_out(0..data.n_rows(), 0));
        let (terms, too_rare) = distil(&card, data, (&smooth, &odds), &mut model.intercept[0]);
        (model.terms, model.attempts) = (terms, boosting.n_rounds);
        let warn = |at: usize| Warning::TooRareForCard { column: model.features[at].title(at) };
        let is_constant = model.terms.is_empty() && too_rare.is_empty();
        let constant = is_constant.then_some(Warning::ConstantModel);
        return Ok(too_rare.into_iter().map(warn).chain(constant).collect());
    }
    boosting.run_curves(&mut curves, CURVES)?;
    let mut pairs = choose_pairs(
        &mut boosting.folds,
        &curves,
        &model.options.interactions,
        boosting.row_hessian,
    )?;
    if boosting.run(&mut pairs, PAIRS)?.is_none() && model.options.interactions == Pairs::Auto {
        pairs.clear();
    }
    let (work, unit) = ((curves.len() + pairs.len()) * data.n_rows(), boosting.folds.unit);
    for (term, means) in
        parallel::map(curves.into_iter().chain(pairs), work, |own| own.finish(data, unit))
    {
        zip(&mut model.intercept, means).for_each(|(intercept, mean)| *intercept += mean);
        model.terms.push(term);
    }
    model.intercept[0] += boosting.folds.shortfall();
    model.attempts = boosting.n_rounds;
    Ok(Vec::from_iter((model.attempts == 0).then_some(Warning::ConstantModel)))
}

impl Boosting<'_> {
    /// On a wide table it also tries sparse curves, and keeps those with the lower held-out loss.
    fn run_curves(&mut self, curves: &mut [TermFit], schedule: Schedule) -> Result<()> {
        let is_wide = self.folds.data.n_rows() < FEW_ROWS_PER_FEATURE * curves.len();
        let start = is_wide.then(|| self.folds.states.clone());
        let dense_loss = self.run(curves, schedule)?;
        let Some(start) = start else { return Ok(()) };
        let flat = curves.iter().map(|curve| vec![Lanes::ZERO; curve.scores.len()]);
        let mut other = (start, Vec::from_iter(flat), 0);
        let mut swap = |own: &mut Self, curves: &mut [TermFit]| {
            swap(&mut own.folds.states, &mut other.0);
            zip(curves, &mut other.1).for_each(|(curve, scores)| swap(&mut curve.scores, scores));
            swap(&mut own.n_rounds, &mut other.2);
        };
        swap(self, curves);
        let sparse_loss = self.run(curves, Schedule { least_deviation: SPARSE, ..schedule })?;
        if sparse_loss.unwrap_or(f64::MAX) >= dense_loss.unwrap_or(f64::MAX) {
            swap(self, curves);
        }
        Ok(())
    }

    /// Cycles through the learners, and keeps the round of least held-out loss and price. Returns that, if any round helped.
    fn run(&mut self, learners: &mut [TermFit], schedule: Schedule) -> Result<Option<f64>> {
        let mut learners = Vec::from_iter(
            learners.iter_mut().filter(|own| own.columns.iter().all(|column| column.varies())),
        );
        let Some(any) = learners.iter().map(|own| &own.cells).min_by_key(|own| own.count).cloned()
        else {
            return Ok(None);
        };
        let (mut least, mut best_round) = (self.folds.held_out_loss(&any), 0);
        let mut kept = (
            self.folds.states.clone(),
            Vec::from_iter(learners.iter().map(|own| own.scores.clone())),
        );
        let least_deviation = schedule.least_deviation;
        let (mut penalty, mut spaces) = (
            self.first_penalty * f64::from(least_deviation.sqrt()),
            <[Workspace; TOGETHER]>::default(),
        );
        for round in 1..=MOST_ROUNDS {
            for batch in learners.chunks_mut(schedule.together) {
                checkpoint();
                let slots = self.folds.pass(&Vec::from_iter(batch.iter().map(|own| &own.cells)));
                let (work, scales) = (
                    10 * batch[0].scores.len() * (batch.len() - 1),
                    (Prior { penalty: penalty as f32, least_deviation }, self.row_hessian),
                );
                let tasks = zip(zip(batch, slots), &mut spaces);
                parallel::map(tasks, work, |((learner, slot), space)| {
                    learner.step(slot, scales, space)
                });
            }
            penalty *= schedule.decay;
            let loss = self.folds.held_out_loss(&any);
            (self.report)(self.n_rounds + round, loss)?;
            let price = schedule.round_price * round as f64 / self.folds.data.n_rows() as f64;
            let loss = loss * (1.0 + price);
            if loss < least * (1.0 - 1e-5) {
                (least, best_round) = (loss, round);
                let (work, states) = (kept.0.len(), self.folds.states.chunks(8 * BLOCK));
                parallel::map(zip(kept.0.chunks_mut(8 * BLOCK), states), work, |(kept, own)| {
                    kept.copy_from_slice(own)
                });
                let work = kept.1.iter().map(Vec::len).sum();
                parallel::map(zip(&mut kept.1, &learners), work, |(kept, own)| {
                    kept.copy_from_slice(&own.scores)
                });
            } else if round > best_round + schedule.patience {
                break;
            }
        }
        (self.folds.states, self.n_rounds) = (kept.0, self.n_rounds + best_round);
        zip(learners, kept.1).for_each(|(own, kept)| own.scores = kept);
        Ok((best_round > 0).then_some(least))
    }
}
