//! The best set of a category's levels: order them by their response, and take the best prefix.

use super::criterion::Criterion;
use super::judge::{Judge, Sums};
use super::node::Candidate;
use super::query::tolerance;
use crate::data::levels::FEW_LEVELS;
use crate::data::question::{Question, Test};

/// A bin that holds some of the node's rows. Missing values are a level like any other.
struct Level<C: Criterion> {
    bin: usize,
    sums: Sums<C, 1>,
}

/// The numerator and denominator of a response over some rows.
fn response<C: Criterion>(judge: &Judge<C>, response: usize, sums: &Sums<C, 1>) -> [f64; 2] {
    let shares = sums
        .parts
        .as_ref()
        .iter()
        .zip(&judge.query.units)
        .map(|(sum, unit)| sum.0[0] as i64 as f64 * unit);
    shares.enumerate().fold([0.0; 2], |total, (at, share)| {
        let [above, below] = judge.criterion.response(response, at);
        [total[0] + above * share, total[1] + below * share]
    })
}

fn ratio([above, below]: [f64; 2]) -> f64 {
    above / below.max(f64::MIN_POSITIVE)
}

/// The best split of the category in `lane`, which has `n_levels` levels, if it could win.
pub fn best_levels<C: Criterion>(
    judge: &Judge<C>,
    lane: usize,
    n_levels: usize,
) -> Option<Candidate> {
    let query = judge.query;
    let filled = (0..=n_levels).filter(|&bin| judge.is_filled(bin, lane));
    let levels: Vec<Level<C>> =
        filled.map(|bin| Level { bin, sums: judge.cell(bin, lane) }).collect();
    let credit = || if n_levels > FEW_LEVELS { credit(judge, &levels) } else { 1.0 };
    // With very many levels, the test for noise is cheaper than the sort that it usually saves.
    let early_credit = (levels.len() * levels.len() > query.node.rows.len()).then(credit);
    if early_credit.is_some_and(|credit| credit <= 0.0) {
        return None;
    }

    let (mut best, mut best_order) = (None::<(f64, usize)>, Vec::new());
    let mut sides = judge.sides();
    for index in 0..judge.criterion.n_responses() {
        // Dropping the last bits lets levels with one share keep their order, whatever the rounding.
        let coarse = |key: f64| key * 8193.0 - (key * 8193.0 - key);
        let key = |level: &Level<C>| coarse(ratio(response(judge, index, &level.sums)));
        let mut order: Vec<(f64, usize)> = levels.iter().map(key).zip(0..).collect();
        order.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut left, mut has_improved) = (judge.zero(), false);
        for (count, &(_, level)) in (1..levels.len()).zip(&order) {
            left.merge(&levels[level].sums, |left, level| left + level);
            let gain = judge.gain(&left, &mut sides, None).0[0];
            if gain > best.map_or(query.least_gain, |(best, _)| best + tolerance(best)) {
                (best, has_improved) = (Some((gain, count)), true);
            }
        }
        if has_improved {
            best_order = order;
        }
    }
    let (gain, count) = best.filter(|best| best.0 >= query.cutoff())?;
    let merit = gain * Some(early_credit.unwrap_or_else(credit)).filter(|&credit| credit > 0.0)?;
    query.raise_floor(merit);

    let mut sides = vec![None; n_levels + 1];
    let mut left = judge.zero();
    for (place, &(_, level)) in best_order.iter().enumerate() {
        sides[levels[level].bin] = Some(place < count);
        if place < count {
            left.merge(&levels[level].sums, |left, level| left + level);
        }
    }
    // Levels that the node has not seen go with the missing values.
    let missing_left = sides[0].unwrap_or_else(|| judge.is_left_heavier(&left));
    let test = Test::In(
        (0..n_levels as u32)
            .filter(|&level| sides[level as usize + 1].unwrap_or(missing_left))
            .collect(),
    );
    Some(judge.candidate(
        Question { feature: judge.group.columns[lane], test, missing_left },
        &left,
        gain,
        merit,
    ))
}

/// The share of the spread between levels that chance cannot explain. It may be negative.
fn credit<C: Criterion>(judge: &Judge<C>, levels: &[Level<C>]) -> f64 {
    let mut spread = 0.0;
    for index in 0..judge.criterion.n_responses() {
        let mean = ratio(response(judge, index, &judge.totals));
        for [above, below] in levels.iter().map(|level| response(judge, index, &level.sums)) {
            spread += (above - mean * below) * ratio([above - mean * below, below]);
        }
    }
    // By chance the spread is about chi-squared. Allow its mean and three standard deviations.
    let freedom = levels.len().saturating_sub(1) as f64;
    let noise = *judge.query.noise.get_or_init(|| noise(judge));
    1.0 - ratio([noise * (freedom + 3.0 * (2.0 * freedom).sqrt()), spread])
}

/// The spread that a level adds when it is unrelated to the target.
fn noise<C: Criterion>(judge: &Judge<C>) -> f64 {
    let (query, grid) = (judge.query, &judge.query.node.grid);
    let mut to_share = vec![0.0; grid.zoom.len()];
    for (at, unit) in query.units.iter().enumerate() {
        let component = Judge::<C>::component(query, at);
        to_share[component] = grid.zoom[component] * unit;
    }
    // Each component's sum of squares, and of products with the one before it in its slot.
    let mut moments = vec![[0.0; 2]; to_share.len()];
    query.node.rows.for_each(|row| {
        let mut previous = 0.0;
        query.stats.for_each_stored(row, |component, value| {
            let share = value * to_share[component];
            moments[component][0] += share * share;
            if component % C::SPAN == 1 {
                moments[component][1] += share * previous;
            }
            previous = share;
        });
    });
    let of_response = |index: usize| {
        let whole = response(judge, index, &judge.totals);
        let centred = |at: usize| {
            let [above, below] = judge.criterion.response(index, at);
            above - ratio(whole) * below
        };
        let variance = (0..query.units.len()).map(|at| {
            let [squares, products] = moments[Judge::<C>::component(query, at)];
            centred(at) * (centred(at) * squares + 2.0 * centred(at - at % C::SPAN) * products)
        });
        ratio([variance.sum(), whole[1]])
    };
    (0..judge.criterion.n_responses()).map(of_response).sum()
}
