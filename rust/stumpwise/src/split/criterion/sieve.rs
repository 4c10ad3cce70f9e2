//! Brackets gains in single precision, which is enough to rule out almost every cut.
//!
//! Newton's gain and the Gini gain of two classes have one form. Scale a node so that its residuals'
//! sizes add up to 1, and so do the hessians of a cut's two sides. A class counts as residuals of one
//! sign, each with a hessian of its own size. A cut's *rise* is its left side's residual less what the
//! node's mean would give that side, and it gains rise² / (left × right).

use std::iter::zip;

use fearless_simd::{f32x8, i32x8, prelude::*, u64x4};

use super::cuts::{EDGE, INSIDE, Sums};
use crate::split::stats::{HESSIAN, NEGATIVE, POSITIVE};
use crate::util::{LANES, larger, set_bits, smaller, vectorized};

/// More than rounding can move a rise or a side, with every term of either at most 1.
const MARGIN: f32 = 1.0 / (1 << 18) as f32;
/// The same for the last few products, relative to them.
const RELATIVE_MARGIN: f64 = 1e-6;
/// Where the rows or one class are a smaller share of the node than this, the margin would let most cuts through.
const LEAST_SHARE: f64 = 1e-3;

/// The gain is `factor` × rise² / (left × right) − `offset`. All else is scaled as the sides are.
pub struct SquaredRise {
    /// What each side has beyond its rows' hessians.
    pub penalty: f64,
    pub least_side: f64,
    /// No row's residual size over its hessian is larger.
    pub steepest: f64,
    pub factor: f64,
    pub offset: f64,
}

/// Reads one component's sums as shares of the node.
#[derive(Clone, Copy)]
struct Reader {
    component: usize,
    /// Dropping this many bits leaves 32-bit integers, which convert in vectors on any CPU.
    shift: u32,
    unit: f32,
}

impl Reader {
    fn new(component: usize, totals: &[u64], unit: f64) -> Self {
        let shift = 34u32.saturating_sub(totals[component].leading_zeros());
        Self { component, shift, unit: (unit * (1u64 << shift) as f64) as f32 }
    }

    /// The share of one fixed-point step.
    fn step(self) -> f64 {
        f64::from(self.unit) / (1u64 << self.shift) as f64
    }

    #[inline(always)]
    fn share(self, sums: &[u64]) -> f32 {
        (sums[self.component] >> self.shift) as i32 as f32 * self.unit
    }

    #[inline(always)]
    fn shares<S: Simd>(self, simd: S, sums: &[u64; LANES]) -> f32x8<S> {
        let (low, high) =
            (u64x4::from_slice(simd, &sums[..4]), u64x4::from_slice(simd, &sums[4..]));
        let shifts = u64x4::splat(simd, self.shift.into());
        (low >> shifts).narrow(high >> shifts).cast_signed().to_float::<f32x8<S>>() * self.unit
    }
}

#[derive(Clone, Copy)]
pub struct Sieve {
    /// The residuals whose sign is that of the node's mean, which is then taken as positive.
    along: Reader,
    against: Reader,
    /// Classes have none of their own.
    hessian: Option<Reader>,
    mean: f32,
    penalty: f32,
    least_side: f32,
    /// The most that a unit of residual along the mean can lift the rise.
    lift: f32,
    /// The least that each side needs for a unit of rise.
    side_per_rise: f32,
    /// The most that rounding one row to fixed point moves the rise or a side.
    step: f64,
    factor: f64,
    offset: f64,
}

/// How far the rise must go up or down from where it starts. Each grows by `slope` times what the left side gains.
pub struct Hurdle {
    pub up: f64,
    pub down: f64,
    pub slope: f64,
}

/// Cuts as the sieve sees them.
#[derive(Default)]
pub struct Shares {
    /// The residuals along the mean, the left side, and the rise.
    cuts: [Vec<f32>; 3],
    /// For each segment, the most that rise² / (left × right) can be.
    most: Vec<f32>,
}

impl Sieve {
    pub fn for_two_classes(totals: &[u64], units: &[f64], least_side: f64) -> Option<Self> {
        let gain =
            SquaredRise { penalty: 0.0, least_side, steepest: 1.0, factor: 0.5, offset: 0.0 };
        let is_mixed = (0..2).all(|class| totals[class] as f64 * units[class] >= LEAST_SHARE);
        is_mixed.then(|| Self::new(totals, [(0, units[0]), (1, units[1])], None, gain))
    }

    /// `units` scale a residual and a hessian.
    pub fn for_gradients(totals: &[u64], units: [f64; 2], gain: SquaredRise) -> Option<Self> {
        let signs = [(POSITIVE, units[0]), (NEGATIVE, units[0])];
        (1.0 - 2.0 * gain.penalty >= LEAST_SHARE)
            .then(|| Self::new(totals, signs, Some(Reader::new(HESSIAN, totals, units[1])), gain))
    }

    /// `signs` has the component and the unit of each sign's residuals.
    fn new(
        totals: &[u64],
        mut signs: [(usize, f64); 2],
        hessian: Option<Reader>,
        SquaredRise { penalty, least_side, steepest, factor, offset }: SquaredRise,
    ) -> Self {
        let [first, second] = signs.map(|(component, unit)| totals[component] as f64 * unit);
        if first < second {
            signs.reverse();
        }
        let [along, against] = signs.map(|(component, unit)| Reader::new(component, totals, unit));
        let mean = (first - second).abs();
        Self {
            along,
            against,
            hessian,
            mean: mean as f32,
            penalty: penalty as f32,
            least_side: least_side as f32,
            lift: (1.0 - mean / steepest).max(0.0) as f32,
            side_per_rise: (1.0 / (steepest + mean)) as f32,
            step: 2.0 * (along.step() + against.step() + hessian.map_or(0.0, Reader::step)),
            factor,
            offset,
        }
    }

    /// Brackets the gain of every cut that `kinds` allows, which come in whole lines. Unless it
    /// `is_first`, a segment keeps its earlier bound where that is higher.
    ///
    /// Returns a gain that a legal one of those cuts is sure to reach.
    pub fn weigh(self, sums: &Sums, kinds: &[u8], is_first: bool, shares: &mut Shares) -> f64 {
        let n_cuts = kinds.len() + LANES;
        if shares.most.len() < n_cuts {
            shares
                .cuts
                .iter_mut()
                .chain([&mut shares.most])
                .for_each(|own| own.resize(2 * n_cuts, 0.0));
        }
        let sure = vectorized!(|simd| {
            self.read(simd, sums, n_cuts, &mut shares.cuts);
            let n_lines = kinds.len() / LANES;
            let [along, left, rise] = &shares.cuts;
            let [along, left, rise] =
                [ends(along, n_lines), ends(left, n_lines), ends(rise, n_lines)];
            let (kinds, upper) =
                (lines(kinds, n_lines), &mut shares.most.as_chunks_mut().0[..n_lines]);
            let mut sure = f32x8::splat(simd, 0.0);
            for line in 0..n_lines {
                let kinds = i32x8::from_fn(simd, |lane| kinds[line][lane].into());
                let cuts =
                    [load(simd, along, line), load(simd, left, line), load(simd, rise, line)];
                let [mut most, least] = self.bracket(cuts, kinds);
                if !is_first {
                    most = most.max(f32x8::load_array_ref(simd, &upper[line]));
                }
                (upper[line], sure) = (most.to_array(), sure.max(least));
            }
            sure.reduce_max()
        });
        f64::from(sure) * self.factor * (1.0 - RELATIVE_MARGIN) - self.offset
    }

    /// The least rise² / (left × right), as worked out here, of a cut whose gain reaches `cutoff`.
    fn need(self, cutoff: f64) -> f64 {
        larger((cutoff + self.offset) / self.factor * (1.0 - RELATIVE_MARGIN), 0.0)
    }

    /// Lists those of the segments just weighed that could reach `cutoff`, with the most that each can gain.
    pub fn sift(
        self,
        shares: &Shares,
        n_segments: usize,
        cutoff: f64,
        out: &mut Vec<(usize, f64)>,
    ) {
        let (need, factor) = (self.need(cutoff) as f32, self.factor * (1.0 + RELATIVE_MARGIN));
        let most = &shares.most[..n_segments.next_multiple_of(LANES)];
        vectorized!(|simd| for (most, first) in zip(most.chunks(64), (0..).step_by(64)) {
            let mut bits = 0;
            for (index, line) in most.as_chunks().0.iter().enumerate() {
                bits |=
                    f32x8::load_array_ref(simd, line).simd_ge(need).to_bitmask() << (LANES * index);
            }
            for bit in set_bits(bits) {
                out.push((first + bit, f64::from(most[bit]) * factor - self.offset));
            }
        });
    }

    /// What a step of `component` adds to the rise, and to the left side.
    pub fn slopes(self, component: usize) -> [f64; 2] {
        let unit = |reader: Reader| if reader.component == component { reader.step() } else { 0.0 };
        let (along, against) = (unit(self.along), unit(self.against));
        let side = self.hessian.map_or(along + against, unit);
        [along - against - f64::from(self.mean) * side, side]
    }

    /// What a cut needs to reach `cutoff`, as it moves through `n_rows` rows between two fixed-point sums.
    /// The rows' own amounts need not be rounded.
    #[inline(always)]
    pub fn hurdle(self, before: &[u64], after: &[u64], n_rows: usize, cutoff: f64) -> Hurdle {
        let side = |sums: &[u64]| match self.hessian {
            Some(reader) => reader.share(sums) + self.penalty,
            None => self.along.share(sums) + self.against.share(sums),
        };
        let (first, last) = (side(before), side(after));
        let rise =
            f64::from(self.along.share(before) - self.against.share(before) - self.mean * first);
        let margin = f64::from(MARGIN) + self.step * n_rows as f64;
        let (need, least) =
            (self.need(cutoff), f64::from(self.least_side * (1.0 - self.least_side)));
        let [first, last] = [first, last].map(f64::from);
        let products = [first, last].map(|left| left * (1.0 - left) - margin);
        let [low, high] = products.map(|product| (need * larger(product, least)).sqrt());
        // The rise that is needed is concave in the left side, and so above its chord, until a side is too small.
        let is_concave = smaller(products[0], products[1]) >= least && last - first > 16.0 * margin;
        let (start, slope) = if is_concave {
            (low, (high - low) / (last - first))
        } else {
            (smaller(low, high), 0.0)
        };
        let start = start - margin * (1.0 + 2.0 * slope.abs());
        Hurdle { up: start - rise, down: start + rise, slope }
    }

    #[inline(always)]
    fn read<S: Simd>(self, simd: S, sums: &Sums, n_cuts: usize, out: &mut [Vec<f32>; 3]) {
        let n_lines = n_cuts / LANES;
        let of = |reader: Reader| lines(&sums.0[reader.component], n_lines);
        let (alongs, againsts) = (of(self.along), of(self.against));
        let hessians = of(self.hessian.unwrap_or(self.along));
        let [a, b, c] = out;
        let out = [lines_mut(a, n_lines), lines_mut(b, n_lines), lines_mut(c, n_lines)];
        for line in 0..n_lines {
            let along = self.along.shares(simd, &alongs[line]);
            let against = self.against.shares(simd, &againsts[line]);
            let left = match self.hessian {
                Some(reader) => reader.shares(simd, &hessians[line]) + self.penalty,
                None => along + against,
            };
            (out[0][line], out[1][line]) = (along.to_array(), left.to_array());
            out[2][line] = (along - against - left * self.mean).to_array();
        }
    }

    /// The most that rise² / (left × right) can be in some segments, and the least that it is at their ends.
    #[inline(always)]
    fn bracket<S: Simd>(
        self,
        [along, left, [first, last]]: [[f32x8<S>; 2]; 3],
        kinds: i32x8<S>,
    ) -> [f32x8<S>; 2] {
        let zeros = f32x8::splat(kinds.simd, 0.0);
        let right = 1.0 - left[1];
        // All the rows that lift the rise may come first, or last.
        let lift = (along[1] - along[0]) * self.lift;
        let is_inside = kinds.simd_gt(i32::from(INSIDE) - 1);
        let rise = is_inside.select(lift + first.max(-last), last.abs()) + MARGIN;
        let earliest = is_inside.select(left[0], left[1]);
        let side = (earliest.min(right) - MARGIN).max(self.least_side);
        let side = side.max(rise * self.side_per_rise).min(0.5);
        let has_room = left[1].min(1.0 - earliest).simd_ge(self.least_side - MARGIN);
        let most = rise * rise / (side * (1.0 - side));

        let is_legal = left[1].min(right).simd_ge(self.least_side + MARGIN);
        let rise = (last.abs() - MARGIN).max(0.0);
        let least = rise * rise / ((left[1] + MARGIN) * (right + MARGIN));
        [
            (has_room & kinds.simd_gt(0)).select(most, f32x8::splat(kinds.simd, -1.0)),
            (is_legal & (kinds & i32::from(EDGE)).simd_gt(0)).select(least, zeros),
        ]
    }
}

#[inline(always)]
fn lines<T>(items: &[T], n_lines: usize) -> &[[T; LANES]] {
    &items.as_chunks().0[..n_lines]
}

#[inline(always)]
fn lines_mut<T>(items: &mut [T], n_lines: usize) -> &mut [[T; LANES]] {
    &mut items.as_chunks_mut().0[..n_lines]
}

/// The cuts at the starts of some lines of segments, and at their ends.
#[inline(always)]
fn ends(cuts: &[f32], n_lines: usize) -> [&[[f32; LANES]]; 2] {
    [lines(cuts, n_lines), lines(&cuts[1..], n_lines)]
}

#[inline(always)]
fn load<S: Simd>(simd: S, ends: [&[[f32; LANES]]; 2], line: usize) -> [f32x8<S>; 2] {
    [f32x8::load_array_ref(simd, &ends[0][line]), f32x8::load_array_ref(simd, &ends[1][line])]
}
