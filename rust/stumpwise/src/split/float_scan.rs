//! Searches a node in floating point, for a custom loss whose hessians differ more than fixed point can hold.
//!
//! It sorts every column and prunes nothing, so it runs only where the lightest rows could decide the split.

use std::iter::zip;

use super::criterion::best_score;
use super::node::{Candidate, SearchNode};
use super::query::Rules;
use super::stats::{HESSIAN, NEGATIVE, POSITIVE, RowStats, Values};
use crate::binning::BinnedTable;
use crate::data::{Question, RowSet, Test, level_of};
use crate::util::{TIE, parallel};

/// The residual, the hessian, and the amounts of up to two leaf minimums.
type Sums = [f64; 4];

fn plus(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|at| a[at] + b[at])
}

/// Each row that takes part, with its own sums.
fn entries(node: &SearchNode, stats: &RowStats) -> (Vec<u32>, Vec<Sums>) {
    let (mut rows, mut all) = (Vec::new(), Vec::new());
    node.rows.for_each(|row| {
        if let (Values::Gradients { pairs, .. }, true) = (stats.values, stats.has_weight(row)) {
            let amount =
                |at| stats.minimums.get(at).map_or(0.0, |own| stats.amount(own, row) as f64);
            rows.push(row as u32);
            all.push([pairs[row][0], pairs[row][1], amount(0), amount(1)]);
        }
    });
    (rows, all)
}

/// Whether rows whose hessians are only a few fixed-point steps have enough gain between them to matter.
pub fn needs_floats(node: &SearchNode, stats: &RowStats) -> bool {
    let light = 4096.0 * node.fixed.unit[HESSIAN] - stats.penalty;
    if stats.extremes.least[1] >= light {
        return false;
    }
    let all = entries(node, stats).1.into_iter().filter(|own| own[1] < light);
    let most_gain: f64 = all.map(|own| own[0] * own[0] / (own[1] + stats.penalty)).sum();
    let sizes = node.rough_sum(POSITIVE) + node.rough_sum(NEGATIVE);
    most_gain > 1e-6 * sizes * (sizes / (node.rough_sum(HESSIAN) + stats.penalty))
}

/// The best split of each column. Large categories keep their discounted one from the usual search.
pub fn scan(
    node: &SearchNode,
    stats: &RowStats,
    rules: &Rules,
    data: &BinnedTable,
) -> Vec<Candidate> {
    let (rows, entries) = entries(node, stats);
    let is_large = |column: usize| rules.evidence.contains_key(&column);
    let usable = |&column: &usize| node.may_use(column) && !is_large(column);
    let (n_columns, total) =
        (data.table().n_columns(), entries.iter().copied().fold([0.0; 4], plus));
    let score = |side: Sums| best_score(side[0], side[1] + stats.penalty, node.range);
    let found =
        parallel::map((0..n_columns).filter(usable), 30 * rows.len() * n_columns, |column| {
            let direction = rules.directions.get(column).map_or(0.0, |&sign| f64::from(sign));
            let gain = |[left, right]: [Sums; 2], direction: f64| {
                let step = |side: Sums| side[0] / (side[1] + stats.penalty);
                let has_room = |side: Sums| {
                    side[1] > 0.0
                        && zip(stats.minimums, &side[2..])
                            .all(|(own, &sum)| sum >= own.minimum() as f64)
                };
                let is_legal = has_room(left)
                    && has_room(right)
                    && (step(right) - step(left)) * direction >= 0.0;
                if is_legal { (score(left) + score(right) - score(total)).min(1e300) } else { 0.0 }
            };
            let (values, binned) = (data.table().gather(column, &rows), data.column(column));
            let n_levels = binned.bins.len() - 1;
            let (gain, test, missing_left, digits) = match binned.is_category {
                true => best_levels(&values, &entries, n_levels, |sides| gain(sides, 0.0)),
                false => best_threshold(&values, &entries, direction, gain),
            }?;
            let question = Question { feature: column, test, missing_left };
            let left =
                zip(&rows, &values).filter(|(_, value)| question.goes_left(**value, n_levels));
            let left = stats.totals(&RowSet::Few(left.map(|own| *own.0).collect()), &node.fixed);
            Some(Candidate {
                question,
                gain,
                penalised_gain: gain,
                tolerance: TIE * gain,
                left,
                digits,
            })
        });
    let large = node.candidates.iter().filter(|own| is_large(own.question.feature));
    let mut found = Vec::from_iter(found.into_iter().flatten().chain(large.cloned()));
    found.sort_by_key(|own| own.question.feature);
    found
}

/// The two sides of the cut before each group, and after the last. Neither is found by subtraction.
fn cuts(groups: impl DoubleEndedIterator<Item = Sums> + Clone) -> impl Iterator<Item = [Sums; 2]> {
    let add = |sum: &mut Sums, group| Some(std::mem::replace(sum, plus(*sum, group)));
    let rights = Vec::from_iter(groups.clone().rev().chain([[0.0; 4]]).scan([0.0; 4], add));
    zip(groups.chain([[0.0; 4]]).scan([0.0; 4], add), rights.into_iter().rev()).map(Into::into)
}

/// A gain above zero, the condition, whether missing values go left, and the digits to print.
type Best = Option<(f64, Test, bool, Option<u8>)>;

fn best_threshold(
    values: &[f64],
    entries: &[Sums],
    direction: f64,
    gain: impl Fn([Sums; 2], f64) -> f64,
) -> Best {
    let (missing, mut present): (Vec<_>, Vec<_>) =
        zip(values, entries).partition(|own| own.0.is_nan());
    let missing = missing.into_iter().map(|own| *own.1).fold([0.0; 4], plus);
    present.sort_by(|a, b| a.0.total_cmp(b.0));
    let (mut best, mut top) = (None, 0.0);
    for (at, [left, right]) in cuts(present.iter().map(|own| *own.1)).enumerate().skip(1) {
        let (test, direction) = match present.get(at) {
            Some(next) if next.0 == present[at - 1].0 => continue,
            Some(next) => (Test::between(*present[at - 1].0, *next.0), direction),
            None => (Test::Present, 0.0),
        };
        for (sides, is_left) in
            [([plus(left, missing), right], true), ([left, plus(right, missing)], false)]
        {
            if gain(sides, direction) > top {
                top = gain(sides, direction);
                best = Some((
                    top,
                    test.clone(),
                    if missing[1] > 0.0 { is_left } else { left[1] >= right[1] },
                    present
                        .get(at)
                        .and_then(|next| test.digits_to_part(*present[at - 1].0, *next.0)),
                ));
            }
        }
    }
    best
}

fn best_levels(
    values: &[f64],
    entries: &[Sums],
    n_levels: usize,
    gain: impl Fn([Sums; 2]) -> f64,
) -> Best {
    // The missing values come last.
    let mut sums = vec![[0.0; 4]; n_levels + 1];
    for (&value, &entry) in zip(values, entries) {
        let level = level_of(value, n_levels).unwrap_or(n_levels);
        sums[level] = plus(sums[level], entry);
    }
    let mut order = Vec::from_iter((0..=n_levels).filter(|&level| sums[level][1] > 0.0));
    order.sort_by(|&a, &b| (sums[a][0] / sums[a][1]).total_cmp(&(sums[b][0] / sums[b][1])));
    let all = cuts(order.iter().map(|&level| sums[level])).enumerate();
    let (length, sides) =
        all.max_by(|a, b| gain(a.1).total_cmp(&gain(b.1))).filter(|own| gain(own.1) > 0.0)?;
    let mut is_left = vec![None; n_levels + 1];
    order.iter().enumerate().for_each(|(place, &level)| is_left[level] = Some(place < length));
    // Levels that the node has not seen go with the missing values.
    let missing_left = is_left[n_levels].unwrap_or(sides[0][1] >= sides[1][1]);
    let left =
        (0..n_levels as u32).filter(|&level| is_left[level as usize].unwrap_or(missing_left));
    Some((gain(sides), Test::In(left.collect()), missing_left, None))
}
