//! Turns the fixed-point sums on a cut's left into its gain, for one cut or a lane of each feature.

use super::criterion::{Criterion, Cut, Direction, ILLEGAL};
use super::histogram::{Histogram, load};
use super::node::Candidate;
use super::query::{Query, tolerance};
use super::stats::to_fixed;
use crate::base::lanes::{Counts, LANES, Reals};
use crate::base::math::TIE;
use crate::data::question::Question;
use crate::data::shard::Group;

/// Fixed-point sums of some rows: the criterion's components, and the quotas.
pub struct Sums<C: Criterion, const N: usize> {
    pub parts: C::Sums<Counts<N>>,
    quotas: [Counts<N>; 2],
}

impl<C: Criterion, const N: usize> Clone for Sums<C, N> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { parts: self.parts.clone(), quotas: self.quotas }
    }
}

impl<C: Criterion, const N: usize> Sums<C, N> {
    /// Sets each sum to `combine` of itself and `other`'s.
    #[inline(always)]
    pub fn merge(&mut self, other: &Self, combine: impl Fn(Counts<N>, Counts<N>) -> Counts<N>) {
        for (sum, &part) in self.parts.as_mut().iter_mut().zip(other.parts.as_ref()) {
            *sum = combine(*sum, part);
        }
        self.quotas =
            [combine(self.quotas[0], other.quotas[0]), combine(self.quotas[1], other.quotas[1])];
    }

    /// Nonzero in the lanes that hold any row.
    #[inline(always)]
    pub fn filled(&self) -> Counts<N> {
        self.parts
            .as_ref()
            .iter()
            .fold(Counts::splat(0), |any, part| Counts::each(|i| any.0[i] | part.0[i]))
    }
}

/// A cut's two sides as shares of the node.
pub struct Sides<C: Criterion, const N: usize> {
    left: C::Sums<Reals<N>>,
    right: C::Sums<Reals<N>>,
}

impl<C: Criterion, const N: usize> Sides<C, N> {
    #[inline(always)]
    pub fn cut(&self) -> Cut<'_, N> {
        Cut { left: self.left.as_ref(), right: self.right.as_ref() }
    }
}

/// One group's histogram, for one node.
pub struct Judge<'a, C: Criterion> {
    pub criterion: &'a C,
    pub query: &'a Query<'a>,
    pub group: &'a Group,
    pub totals: Sums<C, 1>,
    units: C::Sums<f64>,
    lines: C::Sums<&'a [u64]>,
    /// Each quota's lines and minimum.
    quotas: [Option<(&'a [u64], u64)>; 2],
}

impl<'a, C: Criterion> Judge<'a, C> {
    #[inline(always)]
    pub fn new(
        criterion: &'a C,
        query: &'a Query<'a>,
        histogram: &'a Histogram,
        group: &'a Group,
    ) -> Self {
        let (stats, totals) = (query.stats, &query.node.totals);
        let quota =
            |index: usize| Some((stats.quotas.get(index)?.minimum(), stats.n_slots() + index));
        let quotas = [quota(0), quota(1)];
        Self {
            criterion,
            query,
            group,
            totals: Sums {
                parts: criterion.sums(|at| Counts::splat(totals[Self::component(query, at)])),
                quotas: quotas.map(|quota| {
                    Counts::splat(quota.map_or(0, |(_, slot)| totals[slot * C::SPAN]))
                }),
            },
            units: criterion.sums(|at| query.units[at]),
            lines: criterion.sums(|at| histogram.lines(group, query.slots[at / C::SPAN])),
            quotas: quotas
                .map(|quota| quota.map(|(minimum, slot)| (histogram.lines(group, slot), minimum))),
        }
    }

    /// Where the criterion's component `at` is among the node's.
    #[inline(always)]
    pub fn component(query: &Query, at: usize) -> usize {
        query.slots[at / C::SPAN] * C::SPAN + at % C::SPAN
    }

    #[inline(always)]
    pub fn zero<const N: usize>(&self) -> Sums<C, N> {
        Sums { parts: self.criterion.sums(|_| Counts::splat(0)), quotas: [Counts::splat(0); 2] }
    }

    #[inline(always)]
    pub fn sides<const N: usize>(&self) -> Sides<C, N> {
        let zeros = || self.criterion.sums(|_| Reals::splat(0.0));
        Sides { left: zeros(), right: zeros() }
    }

    /// Adds a bin to `sums` in every lane. The result is nonzero where the bin holds any row.
    #[inline(always)]
    pub fn add_bin(&self, sums: &mut Sums<C, LANES>, bin: usize) -> Counts<LANES> {
        let mut filled = Counts::splat(0);
        for (at, (sum, lines)) in
            sums.parts.as_mut().iter_mut().zip(self.lines.as_ref()).enumerate()
        {
            let part = load(lines, C::SPAN, bin, at % C::SPAN);
            *sum = *sum + part;
            filled = Counts::each(|i| filled.0[i] | part.0[i]);
        }
        for index in 0..2 {
            if let Some((lines, _)) = self.quotas[index] {
                sums.quotas[index] = sums.quotas[index] + load(lines, C::SPAN, bin, 0);
            }
        }
        filled
    }

    #[inline(always)]
    pub fn cell(&self, bin: usize, lane: usize) -> Sums<C, 1> {
        let first = (bin * LANES + lane) * C::SPAN;
        Sums {
            parts: self
                .criterion
                .sums(|at| Counts::splat(self.lines.as_ref()[at][first + at % C::SPAN])),
            quotas: self
                .quotas
                .map(|quota| Counts::splat(quota.map_or(0, |(lines, _)| lines[first]))),
        }
    }

    #[inline(always)]
    pub fn is_filled(&self, bin: usize, lane: usize) -> bool {
        let last = (bin * LANES + lane + 1) * C::SPAN - 1;
        self.lines.as_ref().iter().any(|lines| lines[last] != 0)
    }

    #[inline(always)]
    pub fn lane(&self, sums: &Sums<C, LANES>, lane: usize) -> Sums<C, 1> {
        Sums {
            parts: self.criterion.sums(|at| Counts::splat(sums.parts.as_ref()[at].0[lane])),
            quotas: sums.quotas.map(|quota| Counts::splat(quota.0[lane])),
        }
    }

    /// Adds one row, exactly as the histogram holds it. `places` inverts [`Self::component`].
    #[inline(always)]
    pub fn add_row(&self, sums: &mut Sums<C, 1>, row: usize, places: &[usize]) {
        let (stats, zoom) = (self.query.stats, &self.query.node.grid.zoom);
        stats.for_each_stored(row, |component, value| {
            sums.parts.as_mut()[places[component]].0[0] += to_fixed(value, zoom[component]);
        });
        for (sum, quota) in sums.quotas.iter_mut().zip(stats.quotas) {
            sum.0[0] += stats.amount(quota, row);
        }
    }

    /// The right side is subtracted in integers, so it cannot cancel to a wrong zero.
    #[inline(always)]
    pub fn weigh<const N: usize>(&self, left: &Sums<C, N>, sides: &mut Sides<C, N>) {
        let (parts, totals, units) =
            (left.parts.as_ref(), self.totals.parts.as_ref(), self.units.as_ref());
        for (at, (on_left, on_right)) in
            sides.left.as_mut().iter_mut().zip(sides.right.as_mut()).enumerate()
        {
            let (part, total, unit) = (parts[at], totals[at].0[0], Reals::splat(units[at]));
            *on_left = Reals::each(|i| to_real::<N>(part.0[i])) * unit;
            *on_right = Reals::each(|i| to_real::<N>(total.wrapping_sub(part.0[i]))) * unit;
        }
    }

    /// The gain of the cut with `left` on its left, or [`ILLEGAL`]. It leaves `sides` weighed.
    #[inline(always)]
    pub fn gain<const N: usize>(
        &self,
        left: &Sums<C, N>,
        sides: &mut Sides<C, N>,
        direction: Direction<N>,
    ) -> Reals<N> {
        self.weigh(left, sides);
        let cut = sides.cut();
        let lighter = self.criterion.weight(cut.left).min(self.criterion.weight(cut.right));
        let mut gain = self
            .criterion
            .gain(cut, direction)
            .where_else(|i| lighter.0[i] >= self.query.min_weight, ILLEGAL);
        for index in 0..2 {
            if let Some((_, minimum)) = self.quotas[index] {
                let (left, total) = (left.quotas[index], self.totals.quotas[index].0[0]);
                gain = gain.where_else(
                    |i| left.0[i].min(total.wrapping_sub(left.0[i])) >= minimum,
                    ILLEGAL,
                );
            }
        }
        gain
    }

    /// Where missing values go when the node has none to learn from: to the heavier side.
    pub fn is_left_heavier(&self, left: &Sums<C, 1>) -> bool {
        let mut sides = self.sides();
        self.weigh(left, &mut sides);
        let [left, right] =
            [sides.cut().left, sides.cut().right].map(|side| self.criterion.weight(side).0[0]);
        left >= right * (1.0 - TIE)
    }

    pub fn candidate(
        &self,
        question: Question,
        left: &Sums<C, 1>,
        gain: f64,
        merit: f64,
    ) -> Candidate {
        let (query, scale) = (self.query, self.query.gain_scale);
        let mut totals = vec![0; query.node.totals.len()];
        for (at, part) in left.parts.as_ref().iter().enumerate() {
            totals[Self::component(query, at)] = part.0[0];
        }
        for index in 0..query.stats.quotas.len() {
            totals[(query.stats.n_slots() + index) * C::SPAN] = left.quotas[index].0[0];
        }
        let gain = if gain > TIE { gain * scale } else { 0.0 };
        Candidate {
            question,
            gain,
            merit: merit * scale,
            tolerance: tolerance(merit) * scale,
            left: totals,
        }
    }
}

/// Sums are below 2^63. Scalars convert faster as signed, and AVX2 vectors as unsigned.
#[inline(always)]
fn to_real<const N: usize>(sum: u64) -> f64 {
    if N == 1 { sum as i64 as f64 } else { sum as f64 }
}
