//! The best set of a category's levels: order them by their response, and take the best prefix.

use super::bounds::{Buffers, FREE};
use super::cuts::{TILE, accumulate};
use super::histogram::GroupSums;
use super::node::Candidate;
use super::query::{Query, tolerance};
use crate::base::math::{TIE, ordered_bits};
use crate::data::levels::FEW_LEVELS;
use crate::data::question::{Question, Test};

/// The bins of one category that hold some of a node's rows. Missing is a level like any other.
struct Levels<'a> {
    query: &'a Query<'a>,
    sums: GroupSums<'a>,
    lane: usize,
    bins: Vec<usize>,
}

fn ratio([above, below]: [f64; 2]) -> f64 {
    above / below.max(f64::MIN_POSITIVE)
}

/// Adds a component's fixed-point `sum` to a response's numerator and denominator.
fn adder(query: &Query, response: usize, place: usize) -> impl Fn(&mut [f64; 2], u64) {
    let [above, below] =
        query.criterion.response(response, place).map(|part| part * query.units[place]);
    move |total, sum| {
        *total = [total[0] + above * sum as i64 as f64, total[1] + below * sum as i64 as f64]
    }
}

fn node_response(query: &Query, response: usize) -> [f64; 2] {
    let mut total = [0.0; 2];
    (0..query.units.len())
        .for_each(|place| adder(query, response, place)(&mut total, query.totals[place]));
    total
}

impl Levels<'_> {
    /// Each level's numerator and denominator.
    fn responses(&self, response: usize) -> Vec<[f64; 2]> {
        let mut totals = vec![[0.0; 2]; self.bins.len()];
        for (place, &component) in
            self.query.components[..self.query.units.len()].iter().enumerate()
        {
            let add = adder(self.query, response, place);
            totals
                .iter_mut()
                .zip(&self.bins)
                .for_each(|(total, &bin)| add(total, self.sums.get(component, bin, self.lane)));
        }
        totals
    }

    fn ordered(&self, response: usize) -> Vec<usize> {
        // The level's place stands in the key's last bits, so that equal shares keep their order
        // whatever the rounding.
        const PLACES: i64 = 1 << 13;
        let key = |(place, response): (i64, [f64; 2])| {
            // Residuals that cancel leave only rounding, of either sign.
            let is_noise = self.query.stats.span() == 2 && ratio(response).abs() < TIE;
            (ordered_bits(if is_noise { 0.0 } else { ratio(response) }) + PLACES / 2) & -PLACES
                | place
        };
        let mut keys: Vec<i64> = (0..).zip(self.responses(response)).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| self.bins[(key & (PLACES - 1)) as usize]).collect()
    }

    /// The best gain of any order's prefix, with that order and the prefix's length.
    fn best_prefix(
        &self,
        Buffers { tile, gains: [gains, _], .. }: &mut Buffers,
    ) -> Option<(f64, Vec<usize>, usize)> {
        let query = self.query;
        let (mut best, mut need) = (None, query.least_gain);
        for order in (0..query.criterion.n_responses()).map(|response| self.ordered(response)) {
            let (mut left, mut improved) = (vec![0; query.totals.len()], None);
            for (bins, first) in order.chunks(TILE).zip((1..).step_by(TILE)) {
                for (sums, &component) in tile.iter_mut().zip(&query.components) {
                    sums.0
                        .iter_mut()
                        .zip(bins)
                        .for_each(|(sum, &bin)| *sum = self.sums.get(component, bin, self.lane));
                }
                accumulate(tile, bins.len(), &mut left);
                query.gains(tile, 0..bins.len(), &FREE, gains);
                for (&gain, length) in gains[..bins.len()].iter().zip(first..) {
                    if gain > need {
                        (improved, need) = (Some((gain, length)), gain + tolerance(gain));
                    }
                }
            }
            best = improved.map(|(gain, length)| (gain, order, length)).or(best);
        }
        best
    }

    /// The share of the spread between levels that chance cannot explain. It may be negative.
    fn credit(&self) -> f64 {
        let mut spread = 0.0;
        for response in 0..self.query.criterion.n_responses() {
            let mean = ratio(node_response(self.query, response));
            for [above, below] in self.responses(response) {
                spread += (above - mean * below) * ratio([above - mean * below, below]);
            }
        }
        // By chance the spread is about chi-squared. Allow its mean and three standard deviations.
        let freedom = self.bins.len().saturating_sub(1) as f64;
        let noise = *self.query.noise.get_or_init(|| noise(self.query));
        1.0 - ratio([noise * (freedom + 3.0 * (2.0 * freedom).sqrt()), spread])
    }
}

/// The best split of the category in `lane`, which has `n_levels` levels, if it could win.
pub fn best_levels(
    query: &Query,
    sums: GroupSums,
    lane: usize,
    n_levels: usize,
    buffers: &mut Buffers,
) -> Option<Candidate> {
    let levels = Levels {
        query,
        sums,
        lane,
        bins: (0..=n_levels).filter(|&bin| query.is_filled(sums, bin, lane)).collect(),
    };
    let (gain, order, length) =
        levels.best_prefix(buffers).filter(|best| best.0 >= query.cutoff())?;
    let credit = if n_levels > FEW_LEVELS { levels.credit() } else { 1.0 };
    let merit = Some(gain * credit).filter(|&merit| credit > 0.0 && merit >= query.cutoff())?;
    query.raise_floor(merit);

    let total = |&component: &usize| {
        order[..length].iter().map(|&bin| sums.get(component, bin, lane)).sum()
    };
    let left: Vec<u64> = query.components.iter().map(total).collect();
    let mut sides = vec![None; n_levels + 1];
    order.iter().enumerate().for_each(|(place, &bin)| sides[bin] = Some(place < length));
    // Levels that the node has not seen go with the missing values.
    let missing_left = sides[0].unwrap_or_else(|| query.is_left_heavier(&left));
    let test = Test::In(
        (0..n_levels as u32)
            .filter(|&level| sides[level as usize + 1].unwrap_or(missing_left))
            .collect(),
    );
    Some(query.candidate(
        Question { feature: sums.group.columns[lane], test, missing_left },
        &left,
        gain,
        merit,
    ))
}

/// The spread that a level adds when it is unrelated to the target.
fn noise(query: &Query) -> f64 {
    let (span, zoom) = (query.stats.span(), &query.node.grid.zoom);
    let mut to_share = vec![0.0; zoom.len()];
    query
        .components
        .iter()
        .zip(&query.units)
        .for_each(|(&component, unit)| to_share[component] = zoom[component] * unit);
    let [squares, products] = query.stats.moments(&query.node.rows, &to_share);
    let of_response = |response: usize| {
        let whole = node_response(query, response);
        let centred = |place: usize| {
            let [above, below] = query.criterion.response(response, place);
            above - ratio(whole) * below
        };
        let variance = (0..query.units.len()).map(|place| {
            let (squares, products) =
                (squares[query.components[place]], products[query.components[place]]);
            centred(place)
                * (centred(place) * squares
                    + if place % span == 1 { 2.0 * centred(place - 1) * products } else { 0.0 })
        });
        ratio([variance.sum(), whole[1]])
    };
    (0..query.criterion.n_responses()).map(of_response).sum()
}
