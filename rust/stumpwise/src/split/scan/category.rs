//! The best set of a category's levels, and its discount where there are enough of them to fit noise.

use std::iter::zip;

use super::levels::{Levels, Prefix, REST};
use super::thresholds::Buffers;
use crate::binning::{
    BinnedTable, Evidence, FEW_LEVELS, Strip, chance_peak, chance_spread, level_variance, strongest,
};
use crate::data::{Question, RowSet, Test};
use crate::split::histogram::Histogram;
use crate::split::node::Candidate;
use crate::split::query::{Query, ratio};
use crate::util::TIE;

/// The best split of a category, if it could win.
pub fn best_levels(
    query: &Query,
    (histogram, strip): (&Histogram, Strip),
    data: &BinnedTable,
    buffers: &mut Buffers,
) -> Option<Candidate> {
    let (column, n_levels) = (strip.column(), strip.n_bins() - 1);
    let levels = Levels::new(query, histogram, strip);
    let free = levels.best_prefix(buffers).filter(|best| best.gain >= query.cutoff())?;
    let (penalised_gain, Prefix { gain, left, order, length }) =
        match query.rules.evidence.get(&column) {
            Some(evidence) => discount(&levels, free, evidence, (data, column), buffers)?,
            None => (free.gain, free),
        };
    if penalised_gain < query.cutoff() {
        return None;
    }
    query.report_gain(penalised_gain);

    let mut sides = vec![None; n_levels + 1];
    if let Some(place) = order.iter().position(|&bin| bin == REST) {
        levels.bins.iter().for_each(|&bin| sides[bin] = Some(place < length));
    }
    for (place, &bin) in order.iter().enumerate().filter(|(_, bin)| **bin != REST) {
        sides[bin] = Some(place < length);
    }
    // Levels that the node has not seen go with the missing values.
    let missing_left = sides[0].unwrap_or_else(|| query.is_left_heavier(&left));
    let goes_left = |&level: &u32| sides[level as usize + 1].unwrap_or(missing_left);
    let test = Test::In((0..n_levels as u32).filter(goes_left).collect());
    let question = Question { feature: column, test, missing_left };
    Some(query.candidate(question, &left, gain, penalised_gain))
}

/// Among so many levels, the best set may only fit noise. So `free` competes with its gain less
/// the share that chance explains, against a split of just the telling levels at its full gain.
fn discount(
    levels: &Levels,
    free: Prefix,
    evidence: &Evidence,
    column: (&BinnedTable, usize),
    buffers: &mut Buffers,
) -> Option<(f64, Prefix)> {
    let (query, mut spreads) = (levels.query, vec![0.0; levels.bins.len()]);
    levels.for_each_spread(|place, _, spread| spreads[place] += spread);
    let noise = *query.noise.get_or_init(|| noise_of(query, &query.node.rows, &query.responses()));
    // Levels that nearly settle the target leave little noise. The share is squared, so that only a column
    // that explains most of the target gets much relief.
    let unexplained = 1.0 - evidence.explained * evidence.explained;
    let chance = noise * unexplained * chance_spread(levels.bins.len() - 1);
    let penalty_factor = 1.0 - ratio([chance, spreads.iter().sum()]);
    let penalised_gain = free.gain * penalty_factor;
    let few =
        levels.only(&telling_bins(levels, evidence, &spreads, noise, column)).best_prefix(buffers);
    if let Some(few) = few.filter(|few| few.gain > penalised_gain.max(TIE)) {
        // Columns are pruned by the unpenalised gain, so no penalised gain may exceed it.
        return Some((few.gain.min(free.gain), few));
    }
    (penalty_factor > 0.0).then_some((penalised_gain, free))
}

/// The bins of the levels that stand out on their own, in the whole table or in this node.
fn telling_bins(
    levels: &Levels,
    evidence: &Evidence,
    spreads: &[f64],
    noise: f64,
    (data, column): (&BinnedTable, usize),
) -> Vec<usize> {
    let (query, n_levels) = (levels.query, levels.bins.len());
    let mut bins: Vec<usize> = evidence.telling_levels.iter().map(|level| level + 1).collect();
    let scores = spreads.iter().map(|&spread| ratio([spread, noise])).enumerate();
    for place in strongest(scores, n_levels) {
        let bin = levels.bins[place];
        if bins.len() < FEW_LEVELS && !bins.contains(&bin) {
            let rows = data.sorted(column, bin).map(|entry| entry.row());
            let mut rows: Vec<u32> = rows.filter(|&row| query.node.rows.contains(row)).collect();
            rows.sort_unstable();
            let own = noise_of(query, &RowSet::Few(rows), levels.responses_of(place));
            if spreads[place] > chance_peak(n_levels) * level_variance(noise, own) {
                bins.push(bin);
            }
        }
    }
    bins
}

/// The spread that a level like `rows`, with these `responses`, adds when it is unrelated to the target.
fn noise_of(query: &Query, rows: &RowSet, responses: &[[f64; 2]]) -> f64 {
    let to_units = &query.node.fixed.to_units;
    let mut to_share = vec![0.0; to_units.len()];
    for (&component, unit) in zip(&query.components, &query.units) {
        to_share[component] = to_units[component] * unit;
    }
    let moments = query.stats.moments(rows, &to_share);
    let variances = query.criterion.squared_deviations(&query.means(), moments, &query.components);
    zip(variances, responses).map(|(variance, [_, weight])| ratio([variance, *weight])).sum()
}
