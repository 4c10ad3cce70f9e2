//! Turns smooth curves into a scorecard.
//!
//! The card is fitted to the curves' held-out probabilities, which have none of the labels' noise. Each feature in turn
//! gets the best bins for what the others leave, so the cuts are chosen together.

use std::iter::zip;
use std::ops::Range;

use super::bins::Binned;
use super::learner::force_order;
use super::segments::Totals;
use crate::data::Dataset;
use crate::model::Term;
use crate::options::Card;
use crate::util::{checkpoint, exp, ln};

/// How many cells a feature's bins are made from.
const CELLS: usize = 64;
const SWEEPS: usize = 6;
/// How many times a bin's price a feature must gain for its loss to deserve a warning.
const TELLING: f64 = 40.0;
/// The most that the rows' scores deviate at the start.
const FIRST_DEVIATION: f64 = 5.0;

/// A feature's cells, and what each adds to the score.
pub struct Curve<'a> {
    pub column: &'a Binned,
    pub scores: Vec<f64>,
    pub direction: i8,
}

struct Row {
    weight: f64,
    target: f64,
    /// Against the second class, by the card so far.
    odds: f64,
}

impl Row {
    /// Its weighted residual and hessian.
    #[inline]
    fn derivatives(&self, least_hessian: f64) -> [f64; 2] {
        let chance = 1.0 / (1.0 + self.odds);
        [self.target - chance, least_hessian.max(chance * (1.0 - chance))]
            .map(|own| self.weight * own)
    }
}

/// A feature on the card.
struct Entry {
    column: Binned,
    scores: Vec<f64>,
    direction: f64,
    /// How far its bins lower the loss. It is 0 if it has none.
    gain: f64,
    is_barred: bool,
}

/// The card's terms, and the features that only the least size of a bin keeps off it.
///
/// `odds` are each row's for the second class, by the curves that held it out.
pub fn distil(
    card: &Card,
    data: &Dataset,
    (curves, odds): (&[Curve], &[f64]),
    intercept: &mut f64,
) -> (Vec<Term>, Vec<usize>) {
    let smooth = sum(data, *intercept, curves.iter().map(|own| (own.column, &own.scores)));
    // A few bins cannot be as sure as steep curves are, and Newton steps are slow to come down from too sure.
    let mean = data.weighted_mean(|row| smooth[row]);
    let deviation = data.weighted_mean(|row| (smooth[row] - mean) * (smooth[row] - mean)).sqrt();
    let shrinkage = FIRST_DEVIATION / deviation.max(FIRST_DEVIATION);
    let mut entries = Vec::from_iter(curves.iter().map(|curve| Entry::new(curve, shrinkage)));
    *intercept *= shrinkage;
    let stepped = sum(data, *intercept, entries.iter().map(|own| (&own.column, &own.scores)));
    let row = |((odds, stepped), weight): ((&f64, f64), &f64)| Row {
        weight: weight / data.total() * data.n_rows() as f64,
        target: odds / (1.0 + odds),
        odds: exp(-stepped),
    };
    let mut rows = Vec::from_iter(zip(zip(odds, stepped), &data.weights[..]).map(row));
    // A bin must earn its line on the card, on a long table too.
    let rate = data.weighted_mean(|row| data.group(row) as f64);
    let price = 0.08 + 5.5e-4 * rate * (1.0 - rate) * rows.len() as f64;
    // The more features there are, the more the luckiest of them gains by chance.
    let entry_fee = 0.25 * ln(curves.len() as f64);
    // Where the card is nearly sure, the true hessians would make any change to it look free.
    let least_hessian = 0.01 * rate * (1.0 - rate);
    let mut n_left = SWEEPS;
    while n_left > 0 {
        entries
            .iter_mut()
            .for_each(|entry| entry.refit(card, [price, entry_fee, least_hessian], &mut rows));
        rescale(data, &mut entries, intercept, &mut rows, least_hessian);
        // The weakest go a few at a time, so that the others can take up their work.
        entries.sort_by(|a, b| b.gain.total_cmp(&a.gain));
        let n_used = entries.partition_point(|entry| entry.gain > 0.0);
        match n_used.saturating_sub(card.max_terms.unwrap_or(usize::MAX)) {
            0 => n_left -= 1,
            excess => {
                entries[n_used - excess.div_ceil(3)..]
                    .iter_mut()
                    .for_each(|own| own.is_barred = true);
                n_left = n_left.max(SWEEPS / 2);
            }
        }
    }
    entries.sort_by_key(|entry| entry.column.axis.feature);
    let terms = entries.iter().filter_map(|entry| entry.finish(card, data, intercept)).collect();
    *intercept = card.rounded_intercept(*intercept);
    let is_too_rare = |entry: &&Entry| {
        entry.gain == 0.0 && !entry.is_barred && {
            let (totals, cells) = (entry.totals(&rows, least_hessian), 1..entry.column.n_cells());
            let bins = entry.monotonic(totals.best_bins(cells.clone(), 2, 1, price), &totals);
            let gain = bins.iter().map(|bin| totals.gain(bin)).sum::<f64>() - totals.gain(&cells);
            let is_small = |bin: &Range<usize>| {
                (entry.column.rows[bin.clone()].iter().map(|&count| count as f64).sum::<f64>())
                    < card.min_bin_fraction * rows.len() as f64
            };
            gain > TELLING * price && bins.iter().any(is_small)
        }
    };
    (terms, entries.iter().filter(is_too_rare).map(|entry| entry.column.axis.feature).collect())
}

/// Stretches or shrinks all the scores together, which steps on one feature at a time are slow to do.
///
/// The curves of correlated features can be large and nearly cancel, as a few bins cannot.
fn rescale(
    data: &Dataset,
    entries: &mut [Entry],
    intercept: &mut f64,
    rows: &mut [Row],
    least_hessian: f64,
) {
    let used = entries.iter().filter(|entry| entry.gain > 0.0);
    let parts = sum(data, 0.0, used.map(|own| (&own.column, &own.scores)));
    let (mut scale, mut shift) = (1.0, 0.0);
    for _ in 0..4 {
        // The Newton step of a logistic regression on the parts' sum.
        let [mut residual, mut moment, mut weight, mut first, mut second] = [0.0; 5];
        for (row, part) in zip(&*rows, &parts) {
            let [own, hessian] = row.derivatives(least_hessian);
            (residual, moment) = (residual + own, moment + own * part);
            (weight, first, second) =
                (weight + hessian, first + hessian * part, second + hessian * part * part);
        }
        let mean = first / weight;
        let stretch = (moment - residual * mean) / (second - first * mean + 1e-9);
        if stretch.is_nan() || stretch.abs() < 0.02 * scale {
            break;
        }
        let stretch = stretch.clamp(-0.4 * scale, 0.4 * scale);
        let step = (residual / weight).clamp(-1.0, 1.0) - stretch * mean;
        zip(&mut *rows, &parts).for_each(|(row, part)| row.odds *= exp(-stretch * part - step));
        (scale, shift) = (scale + stretch, shift + step);
    }
    let used = entries.iter_mut().filter(|entry| entry.gain > 0.0);
    used.flat_map(|entry| &mut entry.scores).for_each(|score| *score *= scale);
    *intercept += shift;
}

fn sum<'a>(
    data: &Dataset,
    intercept: f64,
    curves: impl Iterator<Item = (&'a Binned, &'a Vec<f64>)>,
) -> Vec<f64> {
    let mut totals = vec![intercept; data.n_rows()];
    for (column, scores) in curves {
        zip(&mut totals, &*column.codes)
            .for_each(|(total, &cell)| *total += scores[usize::from(cell)]);
    }
    totals
}

/// Each cell's sum of the rows' `values`.
fn by_cell(column: &Binned, values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![0.0; column.n_cells()];
    zip(&*column.codes, values).for_each(|(&cell, value)| sums[usize::from(cell)] += value);
    sums
}

impl Entry {
    fn new(curve: &Curve, shrinkage: f64) -> Self {
        checkpoint();
        let column = curve.column.grouped(&curve.scores, CELLS);
        let sums = by_cell(
            &column,
            curve.column.codes.iter().map(|&cell| curve.scores[usize::from(cell)]),
        );
        let scores = zip(sums, &column.rows)
            .map(|(sum, &rows)| shrinkage * sum / rows.max(1) as f64)
            .collect();
        Self { column, scores, direction: curve.direction.into(), gain: 0.0, is_barred: false }
    }

    /// What each cell's rows call for, given the rest of the card.
    fn totals(&self, rows: &[Row], least_hessian: f64) -> Totals {
        let mut sums = vec![[0.0, 1e-9]; self.column.n_cells()];
        for (row, &cell) in zip(rows, &*self.column.codes) {
            let (own, [residual, hessian]) =
                (row.derivatives(least_hessian), &mut sums[usize::from(cell)]);
            (*residual, *hessian) = (*residual + own[0], *hessian + own[1]);
        }
        let cells = zip(zip(&sums, &self.scores), &self.column.rows);
        Totals::new(cells.map(|((&[residual, hessian], score), &rows)| {
            (residual + hessian * score, hessian, rows)
        }))
    }

    /// Takes the best Newton step that leaves it with legal bins.
    fn refit(
        &mut self,
        card: &Card,
        [price, entry_fee, least_hessian]: [f64; 3],
        rows: &mut [Row],
    ) {
        checkpoint();
        let n_cells = self.column.n_cells();
        let totals = self.totals(rows, least_hessian);
        let least_rows = ((card.min_bin_fraction * rows.len() as f64).ceil() as usize).max(1);
        let found = totals.best_bins(1..n_cells, card.max_bins, least_rows, price);
        let steps = self.monotonic(found, &totals);
        let (cost, has_steps) =
            (entry_fee + price * (steps.len().max(2) - 1) as f64, !steps.is_empty());
        let mut bins = Vec::from_iter(steps.into_iter().chain(std::iter::once(0..1)));
        self.gain =
            bins.iter().map(|bin| totals.gain(bin)).sum::<f64>() - totals.gain(&(0..n_cells));
        if self.is_barred || !has_steps || self.gain <= cost {
            (bins, self.gain) = (std::iter::once(0..n_cells).collect(), 0.0);
        }
        let before = self.scores.clone();
        for bin in bins {
            // Where the probabilities are near 0 or 1, a Newton step overshoots.
            let widen =
                |[low, high]: [f64; 2], &own: &f64| [low.min(own - 1.0), high.max(own + 1.0)];
            let [low, high] = before[bin.clone()].iter().fold([f64::MAX, f64::MIN], widen);
            self.scores[bin.clone()].fill(totals.mean(&bin).clamp(low, high));
        }
        // That limit can leave two bins out of order.
        force_order(&mut self.scores[1..], self.direction);
        let factors = Vec::from_iter(zip(before, &self.scores).map(|(old, new)| exp(old - new)));
        zip(rows, &*self.column.codes)
            .for_each(|(row, &cell)| row.odds *= factors[usize::from(cell)]);
    }

    /// Joins neighbours that run against its direction.
    fn monotonic(&self, bins: Vec<Range<usize>>, totals: &Totals) -> Vec<Range<usize>> {
        let mut joined = Vec::<Range<usize>>::new();
        for mut bin in bins {
            while let Some(last) =
                joined.pop_if(|last| (totals.mean(&bin) - totals.mean(last)) * self.direction < 0.0)
            {
                bin.start = last.start;
            }
            joined.push(bin);
        }
        joined
    }

    /// Moves its mean into the `intercept`, and rounds the rest to whole points. There is no term if none are left.
    fn finish(&self, card: &Card, data: &Dataset, intercept: &mut f64) -> Option<Term> {
        let weights = || data.weights.iter().map(|weight| weight / data.total());
        let mean: f64 = zip(by_cell(&self.column, weights()), &self.scores)
            .map(|(weight, score)| weight * score)
            .sum();
        *intercept += mean;
        let rounded = Vec::from_iter(self.scores.iter().map(|score| card.rounded(score - mean)));
        let (mut scores, mut steps) =
            (vec![if self.column.rows[0] > 0 { rounded[0] } else { 0.0 }], Vec::new());
        for bin in rounded[1..].chunk_by(f64::eq) {
            steps.resize(steps.len() + bin.len(), scores.len() as u16);
            scores.push(bin[0]);
        }
        if scores.iter().all(|&score| score == 0.0) {
            return None;
        }
        let column = self.column.merged(&steps);
        let events = weights().enumerate().map(|(row, weight)| weight * data.group(row) as f64);
        let rates = zip(by_cell(&column, events), by_cell(&column, weights()));
        Some(Term {
            event_rates: rates.map(|(events, all)| events / all.max(f64::MIN_POSITIVE)).collect(),
            rows: column.rows,
            axes: vec![column.axis],
            scores,
            spread: Vec::new(),
        })
    }
}
