//! A category's levels in one node: their sums, their orders, and the best prefix of any order.

use std::iter::zip;

use super::thresholds::Buffers;
use crate::binning::Strip;
use crate::split::criterion::{FREE, TILE};
use crate::split::histogram::Histogram;
use crate::split::query::{Query, ratio, tolerance};
use crate::split::stats::PerComponent;
use crate::util::{MAX_LEVELS, TIE, ordered_bits};

/// Each order is weighed over all classes, so trying one for every class would be quadratic in them.
const MOST_ORDERS: usize = 32;

/// Stands for all of a node's bins that are not listed, taken as one.
pub const REST: usize = usize::MAX;

/// The bins that hold some of a node's rows. Missing is a level like any other.
pub struct Levels<'a> {
    pub query: &'a Query<'a>,
    pub bins: Vec<usize>,
    /// Level by level, the sum of each component.
    sums: Vec<u64>,
    /// Level by level, the numerator and denominator of each response.
    responses: Vec<[f64; 2]>,
}

/// The first `length` bins of `order` go left.
pub struct Prefix {
    pub gain: f64,
    /// Each component's sum on the left.
    pub left: PerComponent<u64>,
    pub order: Vec<usize>,
    pub length: usize,
}

impl<'a> Levels<'a> {
    pub fn new(query: &'a Query<'a>, histogram: &Histogram, strip: Strip) -> Self {
        let (width, mut bins) = (query.totals.len(), Vec::with_capacity(strip.n_bins()));
        let mut sums = Vec::with_capacity(width * strip.n_bins().min(query.node.rows.len() + 1));
        for bin in 0..strip.n_bins() {
            sums.extend(query.cell(histogram, strip.cell(bin)));
            if sums[bins.len() * width..].iter().any(|&sum| sum != 0) {
                bins.push(bin);
            }
            sums.truncate(bins.len() * width);
        }
        Self::with_sums(query, bins, sums)
    }

    fn with_sums(query: &'a Query<'a>, bins: Vec<usize>, sums: Vec<u64>) -> Self {
        let mut responses = Vec::with_capacity(bins.len() * query.criterion.n_responses());
        for sums in sums.chunks(query.totals.len()) {
            query.criterion.add_responses(sums, &query.units, &mut responses);
        }
        Self { query, bins, sums, responses }
    }

    /// Those of `bins` that the node has, and the rest as one level.
    pub fn only(&self, bins: &[usize]) -> Self {
        let (mut kept, mut sums, mut rest) = (Vec::new(), Vec::new(), self.query.totals.clone());
        for (&bin, own) in
            zip(&self.bins, self.sums.chunks(rest.len())).filter(|own| bins.contains(own.0))
        {
            kept.push(bin);
            sums.extend(own);
            zip(&mut rest, own).for_each(|(rest, own)| *rest -= own);
        }
        if kept.len() < self.bins.len() {
            kept.push(REST);
            sums.extend(rest);
        }
        Self::with_sums(self.query, kept, sums)
    }

    /// Each response of the level at `place`.
    pub fn responses_of(&self, place: usize) -> &[[f64; 2]] {
        let count = self.query.criterion.n_responses();
        &self.responses[place * count..][..count]
    }

    /// Calls `add` with a level's place, a response, and what the level adds to that response's
    /// spread between levels: its weight times its squared deviation.
    pub fn for_each_spread(&self, mut add: impl FnMut(usize, usize, f64)) {
        let means = self.query.means();
        for place in 0..self.bins.len() {
            for (response, (&[above, below], mean)) in
                zip(self.responses_of(place), &means).enumerate()
            {
                add(place, response, (above - mean * below) * ratio([above - mean * below, below]));
            }
        }
    }

    /// The responses to order by, ascending: all of them, or those that differ most between levels.
    fn chosen_responses(&self) -> PerComponent<usize> {
        let mut responses: PerComponent<usize> = (0..self.query.criterion.n_responses()).collect();
        if responses.len() > MOST_ORDERS {
            let mut spreads = vec![0.0; responses.len()];
            self.for_each_spread(|_, response, spread| spreads[response] += spread);
            responses.sort_by_key(|&response| -rounded_bits(spreads[response]));
            responses.truncate(MOST_ORDERS);
            responses.sort_unstable();
        }
        responses
    }

    /// The levels' places, by ascending response. Equal ones keep their order.
    fn ordered(&self, response: usize) -> Vec<usize> {
        let key = |place: usize| {
            let own = ratio(self.responses_of(place)[response]);
            // Residuals that cancel leave only rounding, of either sign.
            let is_noise = self.query.stats.has_gradients() && own.abs() < TIE;
            rounded_bits(if is_noise { 0.0 } else { own }) | place as i64
        };
        let mut keys: Vec<i64> = (0..self.bins.len()).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| (key & (PLACES - 1)) as usize).collect()
    }

    /// The best prefix of any order.
    pub fn best_prefix(&self, Buffers { segments, gains, .. }: &mut Buffers) -> Option<Prefix> {
        let (query, sums, width) = (self.query, &mut segments.sums, self.query.totals.len());
        let (mut best, mut need) = (None, query.least_gain);
        sums.make_room(width, self.bins.len());
        for order in self.chosen_responses().into_iter().map(|response| self.ordered(response)) {
            for (component, sums) in sums.0[..width].iter_mut().enumerate() {
                let mut running = 0;
                for (sum, place) in zip(sums, &order) {
                    running += self.sums[place * width + component];
                    *sum = running;
                }
            }
            let mut record = None;
            for first in (0..order.len()).step_by(TILE) {
                let cuts = first..order.len().min(first + TILE);
                query.gains(sums, cuts.clone(), &FREE, gains);
                for (cut, &gain) in cuts.zip(&*gains) {
                    if gain > need {
                        (record, need) = (Some((gain, cut)), gain + tolerance(gain));
                    }
                }
            }
            if let Some((gain, cut)) = record {
                let order = order.into_iter().map(|place| self.bins[place]).collect();
                best = Some(Prefix {
                    gain,
                    left: sums.at(cut, width).collect(),
                    order,
                    length: cut + 1,
                });
            }
        }
        best
    }
}

/// A level's place fits in this many values.
const PLACES: i64 = (MAX_LEVELS + 1).next_power_of_two() as i64;

/// An integer that sorts as `value` does, but for its rounding. Its last bits are free for a place.
fn rounded_bits(value: f64) -> i64 {
    (ordered_bits(value) + PLACES / 2) & -PLACES
}
