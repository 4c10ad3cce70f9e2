//! No cut inside a bin gains more than the bin's bound, for each criterion and each way to bound it.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;

use super::criterion::{EDGE, ILLEGAL, INSIDE, Shares, Sums, TILE};
use super::node::{ANY_VALUE, SearchNode};
use super::query::{Query, Rules, tolerance};
use super::stats::{ClassWeights, FixedPoint, Gradients, LeafMinimum, RowStats, to_fixed};
use crate::binning::SortedRow;
use crate::data::RowSet;
use crate::options::Impurity;
use crate::util::LANES;

/// One node's rows in the order of a column, which has a bin for every `bin_rows` of them.
struct Column<'a> {
    query: Query<'a>,
    direction: f64,
    bin_rows: usize,
    /// After no rows, after one, and so on.
    by_row: Sums,
    gains: Vec<f64>,
}

impl Column<'_> {
    fn n_bins(&self) -> usize {
        self.query.stats.n_rows.div_ceil(self.bin_rows)
    }

    /// The cut at which a bin starts.
    fn start(&self, bin: usize) -> usize {
        (bin * self.bin_rows).min(self.query.stats.n_rows)
    }

    fn best_gain(&self, bin: usize) -> f64 {
        self.gains[self.start(bin) + 1..=self.start(bin + 1)]
            .iter()
            .copied()
            .fold(ILLEGAL, f64::max)
    }

    fn sums_at(&self, bin: usize) -> Vec<u64> {
        self.by_row.at(self.start(bin), self.query.totals.len()).collect()
    }

    fn edges(&self) -> Sums {
        let mut edges = Sums::default();
        edges.make_room(self.query.totals.len(), self.n_bins() + 1);
        (0..=self.n_bins()).for_each(|bin| edges.set(bin, self.sums_at(bin)));
        edges
    }

    fn assert_covers(&self, bin: usize, bound: f64) {
        let best = self.best_gain(bin);
        assert!(best < 0.0 || bound >= best - tolerance(best) / 2.0, "{bound} is below {best}");
    }

    fn check_exact_bounds(&self) {
        let (edges, mut bounds) = (self.edges(), [0.0; TILE]);
        let cuts = self.query.cuts(&edges, 0..self.n_bins());
        self.query.criterion.bounds(cuts, &[self.direction; TILE], &mut bounds);
        (0..self.n_bins()).for_each(|bin| self.assert_covers(bin, bounds[bin]));
    }

    fn check_sieve(&self) {
        let Some(sieve) = self.query.sieve else { return };
        let (mut kinds, mut shares) = (vec![EDGE | INSIDE; self.n_bins()], Shares::default());
        kinds.resize(self.n_bins().next_multiple_of(LANES), 0);
        let sure = sieve.weigh(&self.edges(), &kinds, true, &mut shares);
        if self.query.stats.minimums.is_empty() {
            let at_edges = (1..=self.n_bins()).map(|bin| self.gains[self.start(bin)]);
            assert!(sure <= at_edges.fold(0.0, f64::max), "no edge gains {sure}");
        }
        let (mut survivors, mut bounds) = (Vec::new(), vec![ILLEGAL; self.n_bins()]);
        sieve.sift(&shares, self.n_bins(), ILLEGAL, &mut survivors);
        survivors.into_iter().for_each(|(bin, bound)| bounds[bin] = bound);
        (0..self.n_bins()).for_each(|bin| self.assert_covers(bin, bounds[bin]));
    }

    fn check_walker(&self) {
        let Some(walker) = &self.query.walker else { return };
        for bin in (0..self.n_bins()).filter(|&bin| self.best_gain(bin) > 0.0) {
            let rows = self.start(bin)..self.start(bin + 1);
            let mut keyed: Vec<_> = rows.map(|row| (row as i64, row as u32)).collect();
            let rows: Vec<_> = SortedRow::sort(&mut keyed).collect();
            let (ends, best) =
                ([&self.sums_at(bin)[..], &self.sums_at(bin + 1)], self.best_gain(bin));
            let cutoff = best - tolerance(best) / 2.0;
            assert!(walker.could_reach(ends, &rows, cutoff, &mut Vec::new()), "it missed {best}");
        }
    }
}

fn check(stats: &RowStats, fixed: FixedPoint, rules: &Rules, range: [f64; 2], bin_rows: usize) {
    let amounts = |row: usize| {
        let mut own = vec![0; stats.n_values()];
        stats.for_each_stored(row, |at, value| own[at] = to_fixed(value, fixed.to_units[at]));
        own.extend(stats.minimums.iter().map(|minimum| stats.amount(minimum, row)));
        own
    };
    let rows: Vec<_> = (0..stats.n_rows).map(amounts).collect();
    let totals = (0..stats.n_components()).map(|at| rows.iter().map(|row| row[at]).sum());
    let node = SearchNode::new(RowSet::all(rows.len()), totals.collect(), Arc::new(fixed), range);
    if !node.can_split(stats) {
        return;
    }
    let (query, mut by_row) = (Query::new(&node, stats, rules), Sums::default());
    by_row.make_room(query.totals.len(), rows.len() + 1);
    for (cut, row) in (1..).zip(&rows) {
        by_row.set(cut, query.components.iter().map(|&component| row[component]));
    }
    by_row.accumulate(query.totals.len(), rows.len() + 1);
    let direction = rules.directions.first().map_or(0.0, |&direction| direction.into());
    let mut gains = [0.0; TILE];
    query.gains(&by_row, 0..rows.len() + 1, &[direction; TILE], &mut gains);
    let column = Column { query, direction, bin_rows, by_row, gains: gains.into() };
    column.check_exact_bounds();
    column.check_sieve();
    column.check_walker();
}

/// Amounts of about one size, or spread over many orders.
fn sizes() -> impl Strategy<Value = Vec<f64>> {
    let exponents = prop::collection::vec(0.0..1.0f64, 2..TILE - 1);
    (exponents, select(&[0.0, 1.0, 12.0][..])).prop_map(|(exponents, orders)| {
        exponents.into_iter().map(|exponent| 0.1f64.powf(exponent * orders)).collect()
    })
}

fn minimums() -> impl Strategy<Value = Vec<LeafMinimum>> {
    let rows = (2..12u64).prop_map(|minimum| LeafMinimum::Rows { minimum });
    prop::collection::vec(rows, 0..2)
}

proptest! {
    #![proptest_config(crate::testing::seeded(3000))]

    #[test]
    fn classes(
        weights in sizes(),
        draws in prop::collection::vec(any::<u16>(), 3 * TILE),
        (n_classes, n_planes) in select(&[(2, 1), (2, 1), (3, 1), (9, 1), (2, 3)][..]),
        impurity in select(&[Impurity::Gini, Impurity::Entropy, Impurity::Error][..]),
        min_weight_share in prop_oneof![Just(0.0), 0.0..0.3],
        direction in prop::option::weighted(0.2, -1..=1i8),
        minimums in minimums(),
        bin_rows in 1..30usize,
    ) {
        let n_rows = weights.len();
        let slot = |at: usize| (at / n_rows) as u16 * n_classes + draws[at] % n_classes;
        let slots = (0..n_rows * n_planes).map(slot).collect();
        let n_slots = usize::from(n_classes) * n_planes;
        let weights = ClassWeights::new(n_rows, n_slots, slots, weights.repeat(n_planes));
        let directions = Vec::from_iter(direction.filter(|_| n_slots == 2));
        let rules = Rules { impurity, min_weight_share, directions, ..Rules::default() };
        check(&weights.stats(&minimums), weights.fixed(), &rules, ANY_VALUE, bin_rows);
    }

    #[test]
    fn gradients(
        hessians in sizes(),
        steps in prop::collection::vec(-1.0..1.0f64, TILE),
        mean in prop_oneof![Just(0.0), -3.0..3.0],
        knows_largest_step: bool,
        penalty in select(&[0.0, 1.0, 1e3][..]),
        min_weight_share in prop_oneof![Just(0.0), 0.0..0.3],
        constraint in prop::option::weighted(0.3, (-1..=1i8, -2.0..0.5, 0.0..2.0)),
        minimums in minimums(),
        bin_rows in 1..30usize,
    ) {
        let mut gradients = Gradients::new(hessians.len(), penalty);
        gradients.fill(|rows, pairs| {
            rows.for_each(|row| pairs[row] = [(mean + steps[row]) * hessians[row], hessians[row]])
        });
        if knows_largest_step {
            gradients.largest_step = 1.0 + f64::abs(mean);
        }
        let range = constraint.map_or(ANY_VALUE, |(_, low, width)| [low, low + width]);
        let directions = Vec::from_iter(constraint.map(|own| own.0));
        let rules = Rules { min_weight_share, directions, ..Rules::default() };
        check(&gradients.stats(&minimums), gradients.fixed(), &rules, range, bin_rows);
    }
}
