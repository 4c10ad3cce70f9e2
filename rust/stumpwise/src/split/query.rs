//! Everything that the search of one node shares between threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::criterion::{
    Classes, Criterion, Cuts, Directions, ILLEGAL, Newton, Sieve, Sums, TILE, Walker,
};
use super::histogram::Histogram;
use super::node::{Candidate, SearchNode};
use super::stats::{HESSIAN, NEGATIVE, POSITIVE, PerComponent, RowStats};
use crate::binning::{Evidence, Strip};
use crate::data::Question;
use crate::options::Impurity;
use crate::util::{Padded, TIE, vectorized};

/// What makes a split legal and good, for a whole fit.
#[derive(Clone, Default)]
pub struct Rules {
    pub impurity: Impurity,
    /// The least share of the root's class weights, or of its hessian, on each side.
    pub min_weight_share: f64,
    /// Each feature's monotonic direction, or nothing where none has one.
    pub directions: Vec<i8>,
    /// True for a custom loss, whose hessians have no floor, so that a node may need the float scan.
    pub has_raw_hessians: bool,
    /// For each category with so many levels that it could fit noise.
    pub evidence: BTreeMap<usize, Evidence>,
}

pub struct Query<'a> {
    pub node: &'a SearchNode,
    pub stats: &'a RowStats<'a>,
    pub rules: &'a Rules,
    pub criterion: Criterion,
    pub sieve: Option<Sieve>,
    pub walker: Option<Walker<'a>>,
    /// The node's components that the criterion reads, then those of the leaf minimums. Cuts use this order.
    pub components: PerComponent<usize>,
    pub totals: PerComponent<u64>,
    /// Turns each of the criterion's fixed-point components into a share of the node.
    pub units: PerComponent<f64>,
    /// Turns the criterion's gains back into true ones.
    gain_scale: f64,
    /// The gain below which the node is better left whole.
    pub least_gain: f64,
    /// The bits of a penalised gain that some split reaches. It only prunes, so races are harmless.
    best_gain: Padded<AtomicU64>,
    /// What one needless level of a category is expected to gain.
    pub noise: OnceLock<f64>,
}

/// How far below `gain`, as a share of its node, another still ties with it.
pub fn tolerance(gain: f64) -> f64 {
    TIE * gain.max(1.0)
}

pub fn ratio([above, below]: [f64; 2]) -> f64 {
    above / below.max(f64::MIN_POSITIVE)
}

impl<'a> Query<'a> {
    pub fn new(node: &'a SearchNode, stats: &'a RowStats<'a>, rules: &'a Rules) -> Self {
        let (components, unit) = (node.live_components(stats), &node.fixed.unit);
        let totals: PerComponent<u64> = components.iter().map(|&own| node.totals[own]).collect();
        let (criterion, gain_scale, least_gain);
        let units: PerComponent<f64>;
        if stats.has_gradients() {
            let sizes = node.rough_sum(POSITIVE) + node.rough_sum(NEGATIVE);
            let hessian = node.rough_sum(HESSIAN) + stats.penalty;
            let step = sizes / hessian;
            let range =
                (!rules.directions.is_empty()).then(|| node.range.map(|limit| limit / step));
            let share = |(unit, whole): (&f64, f64)| (unit / whole).clamp(1e-40, 1.0);
            units = unit.iter().zip([sizes, hessian, sizes]).map(share).collect();
            let least_weight = rules.min_weight_share * stats.total_hessian * (1.0 - TIE);
            let least = (least_weight / unit[HESSIAN]).ceil() as u64;
            let least = least.max(stats.least_hessian(&node.fixed));
            let steepest = stats.steepest_in(&node.fixed);
            let penalty = stats.penalty / hessian;
            criterion =
                Criterion::Newton(Newton::new(&totals, &units, penalty, range, steepest, least));
            // If it underflowed, all the node's splits would tie.
            gain_scale = (sizes * step).max(1e-290);
            // Residuals of both signs prove the node mixed, so a split that gains nothing may lead on.
            least_gain = if totals[POSITIVE] > 0 && totals[NEGATIVE] > 0 { -TIE } else { TIE };
        } else {
            let classes = &components[..components.len() - stats.minimums.len()];
            gain_scale = classes.iter().map(|&class| node.rough_sum(class)).sum();
            let share = |&class: &usize| (unit[class] / gain_scale).clamp(1e-100, 1.0);
            units = classes.iter().map(share).collect();
            let least_weight = rules.min_weight_share / gain_scale * (1.0 - TIE);
            criterion = Criterion::Classes(Classes {
                impurity: rules.impurity,
                n_weights: classes.len(),
                is_paired: classes.len() == 2 || stats.n_planes() > 1,
                least_weight: least_weight.max(f64::MIN_POSITIVE),
            });
            least_gain = -TIE;
        }
        let sieve = criterion.sieve(&totals, &units).filter(|_| rules.directions.is_empty());
        Self {
            sieve,
            walker: Walker::new(
                (criterion, sieve),
                (stats, &node.fixed),
                (&components, &totals, &units),
            ),
            node,
            stats,
            rules,
            criterion,
            components,
            totals,
            units,
            gain_scale,
            least_gain,
            best_gain: Padded::default(),
            noise: OnceLock::new(),
        }
    }

    pub fn cuts<'c>(&'c self, sums: &'c Sums, cuts: Range<usize>) -> Cuts<'c> {
        Cuts { sums, totals: &self.totals, units: &self.units, first: cuts.start, len: cuts.len() }
    }

    /// Writes the exact gains of up to a tile of cuts, or [`ILLEGAL`].
    pub fn gains(
        &self,
        sums: &Sums,
        cuts: Range<usize>,
        directions: &Directions,
        out: &mut [f64; TILE],
    ) {
        self.criterion.gains(self.cuts(sums, cuts.clone()), directions, out);
        for (minimum, place) in self.stats.minimums.iter().zip(self.units.len()..) {
            let (minimum, total) = (minimum.minimum(), self.totals[place]);
            let cuts = out.iter_mut().zip(&sums.0[place][cuts.clone()]);
            vectorized!(move || for (gain, &left) in cuts {
                *gain = if left.min(total.wrapping_sub(left)) >= minimum { *gain } else { ILLEGAL };
            });
        }
    }

    /// Where cuts have a component, if the node has any of it.
    #[inline(always)]
    pub fn place_of(&self, component: usize) -> Option<usize> {
        let has_all = self.components.len() == self.node.totals.len();
        if has_all { Some(component) } else { self.components.binary_search(&component).ok() }
    }

    /// The numerator and denominator of each of the whole node's responses.
    pub fn responses(&self) -> Vec<[f64; 2]> {
        let mut responses = Vec::new();
        self.criterion.add_responses(&self.totals, &self.units, &mut responses);
        responses
    }

    /// The whole node's value of each response.
    pub fn means(&self) -> Vec<f64> {
        self.responses().into_iter().map(ratio).collect()
    }

    pub fn cell<'s>(
        &'s self,
        histogram: &'s Histogram,
        cell: usize,
    ) -> impl Iterator<Item = u64> + use<'s> {
        self.components.iter().map(move |&component| histogram.get(component, cell))
    }

    #[inline]
    pub fn has_missing(&self, histogram: &Histogram, strip: Strip) -> bool {
        strip.has_missing && self.cell(histogram, strip.cell(0)).any(|sum| sum != 0)
    }

    /// Where missing values go when the node has none to learn from: to the heavier side.
    pub fn is_left_heavier(&self, left: &[u64]) -> bool {
        let weights =
            if self.stats.has_gradients() { HESSIAN..HESSIAN + 1 } else { 0..self.units.len() };
        let weigh =
            |sums: &[u64]| weights.clone().map(|at| sums[at] as f64 * self.units[at]).sum::<f64>();
        weigh(left) >= weigh(&self.totals) * (0.5 - TIE)
    }

    pub fn candidate(
        &self,
        question: Question,
        left: &[u64],
        gain: f64,
        penalised_gain: f64,
    ) -> Candidate {
        let (mut totals, scale) = (
            PerComponent::from_iter(std::iter::repeat_n(0, self.node.totals.len())),
            self.gain_scale,
        );
        self.components.iter().zip(left).for_each(|(&component, &sum)| totals[component] = sum);
        let gain = if gain > TIE { gain * scale } else { 0.0 };
        let (penalised_gain, tolerance) =
            (penalised_gain * scale, tolerance(penalised_gain) * scale);
        Candidate { question, gain, penalised_gain, tolerance, left: totals, digits: None }
    }

    /// No penalised gain below this can win or tie. The margin covers a bound's own rounding.
    pub fn cutoff(&self) -> f64 {
        let best_gain = f64::from_bits(self.best_gain.0.load(Relaxed));
        best_gain - 1.5 * tolerance(best_gain)
    }

    /// Reports that some legal split has at least this penalised gain.
    pub fn report_gain(&self, penalised_gain: f64) {
        if penalised_gain > f64::from_bits(self.best_gain.0.load(Relaxed)) {
            self.best_gain.0.fetch_max(penalised_gain.to_bits(), Relaxed);
        }
    }
}
