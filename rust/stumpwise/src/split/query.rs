//! Everything that the search of one node shares between threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::criterion::Criterion;
use super::cuts::{Bits, Cuts, Directions, ILLEGAL, Sums, TILE, reaching};
use super::histogram::GroupSums;
use super::newton::Newton;
use super::node::{Candidate, Node};
use super::stats::RowStats;
use crate::binning::Evidence;
use crate::data::Question;
use crate::options::Impurity;
use crate::util::{TIE, vectorized};

/// What makes a split legal and good, for a whole fit.
#[derive(Clone, Default)]
pub struct Rules {
    pub impurity: Impurity,
    /// The least share of the root's weight on each side.
    pub min_weight_share: f64,
    /// Each feature's monotonic direction, or nothing where none has one.
    pub directions: Vec<i8>,
    /// For each category with so many levels that it could fit noise.
    pub evidence: BTreeMap<usize, Evidence>,
}

pub struct Query<'a> {
    pub node: &'a Node,
    pub stats: &'a RowStats<'a>,
    pub rules: &'a Rules,
    pub criterion: Criterion,
    /// The node's components that the criterion reads, then those of the leaf minimums. Cuts use this order.
    pub components: Vec<usize>,
    pub totals: Vec<u64>,
    /// Turns each of the criterion's fixed-point components into a share of the node.
    pub units: Vec<f64>,
    /// Turns the criterion's gains back into true ones.
    gain_scale: f64,
    min_weight: f64,
    /// The gain below which the node is better left whole.
    pub least_gain: f64,
    /// The bits of the best penalised gain that any thread has found. It only prunes, so races are harmless.
    best_gain: AtomicU64,
    /// What one needless level of a category is expected to gain.
    pub noise: OnceLock<f64>,
}

/// The slots of a node's histogram that are read. Classes that it lacks are skipped.
pub fn live_slots(node: &Node, stats: &RowStats) -> Vec<usize> {
    let (is_all, n_slots) =
        (stats.span() == 2 || stats.n_planes() > 1, stats.width() / stats.span());
    if is_all { (0..n_slots).collect() } else { node.filled_slots(1).collect() }
}

/// How far below `gain`, as a share of its node, another still ties with it.
pub fn tolerance(gain: f64) -> f64 {
    TIE * gain.max(1.0)
}

impl<'a> Query<'a> {
    pub fn new(
        node: &'a Node,
        stats: &'a RowStats<'a>,
        rules: &'a Rules,
        [penalty, root_hessian]: [f64; 2],
    ) -> Self {
        let (slots, sums, unit) = (live_slots(node, stats), node.rough_sums(), &node.fixed.unit);
        let n_slots = slots.len() - stats.minimums.len();
        let (criterion, gain_scale, least_gain, min_weight);
        let units: Vec<f64>;
        if stats.span() == 1 {
            gain_scale = sums.iter().sum::<f64>();
            let share = |&slot: &usize| (unit[slot] / gain_scale).clamp(1e-100, 1.0);
            units = slots[..n_slots].iter().map(share).collect();
            criterion = match (rules.impurity, n_slots == 2 || stats.n_planes() > 1) {
                (impurity, true) => Criterion::Pairs { impurity, n_pairs: n_slots / 2 },
                (impurity, false) => Criterion::Classes { impurity, n_classes: n_slots },
            };
            least_gain = -TIE;
            min_weight = rules.min_weight_share / gain_scale * (1.0 - TIE);
        } else {
            let whole = [sums[0] + sums[2], sums[1] + sums[3] + penalty];
            let step = whole[0] / whole[1];
            let range =
                (!rules.directions.is_empty()).then(|| node.range.map(|limit| limit / step));
            gain_scale = whole[0] * step;
            units = (0..4).map(|at| (unit[at] / whole[at % 2]).clamp(1e-40, 1.0)).collect();
            let (ratios, least) =
                (node.ratios.in_fixed_point(&node.fixed), stats.least_hessian(&node.fixed));
            let (units, penalty) = ([units[0], units[1]], penalty / whole[1]);
            criterion =
                Criterion::Newton(Newton::new(&node.totals, units, penalty, range, ratios, least));
            // Residuals of both signs prove the node mixed, so a split that gains nothing may lead on.
            least_gain = if sums[0] > 0.0 && sums[2] > 0.0 { -TIE } else { TIE };
            min_weight = rules.min_weight_share * root_hessian / whole[1] * (1.0 - TIE);
        }
        let min_weight = min_weight.max(f64::MIN_POSITIVE);
        let parts = |(index, &slot): (usize, &usize)| {
            (slot * stats.span()..).take(if index < n_slots { stats.span() } else { 1 })
        };
        let components: Vec<usize> = slots.iter().enumerate().flat_map(parts).collect();
        let totals = components.iter().map(|&component| node.totals[component]).collect();
        let (best_gain, noise) = (AtomicU64::new(0), OnceLock::new());
        Self {
            node,
            stats,
            rules,
            criterion,
            components,
            totals,
            units,
            gain_scale,
            min_weight,
            least_gain,
            best_gain,
            noise,
        }
    }

    pub fn cuts<'c>(&'c self, sums: &'c [Sums], cuts: Range<usize>) -> Cuts<'c> {
        Cuts { sums, totals: &self.totals, units: &self.units, first: cuts.start, len: cuts.len() }
    }

    /// Writes the gains of some of a tile's cuts, or [`ILLEGAL`].
    pub fn gains(
        &self,
        tile: &[Sums],
        cuts: Range<usize>,
        directions: &Directions,
        out: &mut [f64; TILE],
    ) {
        self.criterion.gains(self.cuts(tile, cuts.clone()), directions, self.min_weight, out);
        for (minimum, place) in self.stats.minimums.iter().zip(self.units.len()..) {
            let (minimum, total) = (minimum.minimum(), self.totals[place]);
            let cuts = out.iter_mut().zip(&tile[place].0[cuts.clone()]);
            vectorized!(move || for (gain, &left) in cuts {
                *gain = if left.min(total.wrapping_sub(left)) >= minimum { *gain } else { ILLEGAL };
            });
        }
    }

    /// Writes the bins' bounds, and returns those bins that could hold the best legal cut.
    pub fn bounds(
        &self,
        before: Cuts,
        after: Cuts,
        directions: &Directions,
        out: &mut [f64; TILE],
    ) -> Bits {
        let cutoff = self.cutoff();
        if !self.criterion.bounds(before, after, cutoff, directions, out) {
            return 0;
        }
        for (minimum, place) in self.stats.minimums.iter().zip(self.units.len()..) {
            let (minimum, total) = (minimum.minimum() as i64, self.totals[place]);
            let (before, after, out) = (before.left(place), after.left(place), &mut *out);
            vectorized!(move || for i in 0..TILE {
                let room = (after[i] as i64).min(total.wrapping_sub(before[i]) as i64);
                out[i] = if room >= minimum { out[i] } else { ILLEGAL };
            });
        }
        reaching(out, cutoff)
    }

    pub fn cell<'s>(
        &'s self,
        sums: GroupSums<'s>,
        bin: usize,
        lane: usize,
    ) -> impl Iterator<Item = u64> + use<'s> {
        self.components.iter().map(move |&component| sums.get(component, bin, lane))
    }

    /// Whether the node has any row in a bin.
    #[inline]
    pub fn is_filled(&self, sums: GroupSums, bin: usize, lane: usize) -> bool {
        self.cell(sums, bin, lane).any(|sum| sum != 0)
    }

    /// Where missing values go when the node has none to learn from: to the heavier side.
    pub fn is_left_heavier(&self, left: &[u64]) -> bool {
        let span = self.stats.span();
        let weigh = |sums: &[u64]| {
            let weights = sums.iter().zip(&self.units).skip(span - 1).step_by(span);
            weights.map(|(&sum, unit)| sum as f64 * unit).sum::<f64>()
        };
        weigh(left) >= weigh(&self.totals) * (0.5 - TIE)
    }

    pub fn candidate(
        &self,
        question: Question,
        left: &[u64],
        gain: f64,
        penalised_gain: f64,
    ) -> Candidate {
        let (mut totals, scale) = (vec![0; self.node.totals.len()], self.gain_scale);
        self.components.iter().zip(left).for_each(|(&component, &sum)| totals[component] = sum);
        let gain = if gain > TIE { gain * scale } else { 0.0 };
        let (penalised_gain, tolerance) =
            (penalised_gain * scale, tolerance(penalised_gain) * scale);
        Candidate { question, gain, penalised_gain, tolerance, left: totals, digits: None }
    }

    /// No penalised gain below this can win or tie. The margin covers a bound's own rounding.
    pub fn cutoff(&self) -> f64 {
        let best_gain = f64::from_bits(self.best_gain.load(Relaxed));
        best_gain - 1.5 * tolerance(best_gain)
    }

    /// Reports the penalised gain of a legal split.
    pub fn report_gain(&self, penalised_gain: f64) {
        if penalised_gain > f64::from_bits(self.best_gain.load(Relaxed)) {
            self.best_gain.fetch_max(penalised_gain.to_bits(), Relaxed);
        }
    }
}
