//! Counts the training rows in each step of a model's stumps, from the bins and without a pass over the table.

use std::collections::BTreeMap;

use crate::binning::BinnedTable;
use crate::data::{Dataset, Feature, Test, level_of};
use crate::model::{Combine, Ensemble, Tally};
use crate::tree::Grower;
use crate::util::{Result, checkpoint};

pub fn count(model: &Ensemble, grower: &mut Grower, data: &Dataset) -> Result<Vec<Tally>> {
    let mut ends = BTreeMap::<usize, Vec<Test>>::new();
    let trees = model.rounds.iter().flat_map(|round| &round.trees);
    for split in trees.filter(|tree| !tree.is_deep()).flat_map(|tree| tree.splits()) {
        let (test, own) = (&split.question.test, ends.entry(split.question.feature).or_default());
        own.extend(matches!(test, Test::AtMost(_) | Test::NegativeInfinity).then(|| test.clone()));
    }
    if ends.is_empty() || model.combine != Combine::Sum {
        return Ok(Vec::new());
    }
    let mut absent = Vec::new();
    if data.n_present_rows() < data.n_rows() {
        absent.extend((0..).zip(&*data.weights).filter(|row| *row.1 == 0.0).map(|row| row.0));
    }
    let own = grower.peers.own.clone();
    let tally = |(feature, mut ends): (usize, Vec<Test>)| {
        checkpoint();
        ends.sort_by(|a, b| a.threshold().partial_cmp(&b.threshold()).expect("they are numbers"));
        ends.dedup();
        let (table, column) = (grower.data(), feature - own.start);
        let left_out = table.table().gather(column, &absent);
        let described = &model.features[feature];
        let rows = count_steps((table, column), described, &ends, &left_out);
        let range =
            (!described.is_category()).then(|| table.range(column, &data.weights, &left_out));
        Tally { feature, ends, rows, range: range.flatten() }
    };
    let tallies =
        ends.into_iter().filter(|(feature, _)| own.contains(feature)).map(tally).collect();
    grower.peers.pool_tallies(tallies)
}

/// `left_out` are the column's values in the rows of no weight.
fn count_steps(
    (table, column): (&BinnedTable, usize),
    feature: &Feature,
    ends: &[Test],
    left_out: &[f64],
) -> Vec<usize> {
    let n_levels = feature.levels.len();
    let thresholds = match feature.is_category() {
        true => Vec::from_iter((1..n_levels).map(|level| level as f64 - 0.5)),
        false => Vec::from_iter(ends.iter().filter_map(Test::threshold)),
    };
    let mut rows = table.count_steps(column, &thresholds);
    for &value in left_out {
        let step = match feature.is_category() {
            true => level_of(value, n_levels).map_or(0, |level| 1 + level),
            false => usize::from(!value.is_nan()) + thresholds.partition_point(|&end| end < value),
        };
        rows[step] -= 1;
    }
    rows
}
