//! The best set of a category's levels: order them by their response, and take the best prefix.

use super::thresholds::Buffers;
use crate::binning::{
    BinnedTable, Evidence, FEW_LEVELS, Strip, chance_peak, chance_spread, level_variance, strongest,
};
use crate::data::{Question, RowSet, Test};
use crate::split::criterion::{FREE, TILE};
use crate::split::histogram::Histogram;
use crate::split::node::Candidate;
use crate::split::query::{Query, tolerance};
use crate::split::stats::{HESSIAN, PerComponent};
use crate::util::{TIE, ordered_bits};

/// The bins of one category that hold some of a node's rows. Missing is a level like any other.
struct Levels<'a> {
    query: &'a Query<'a>,
    histogram: &'a Histogram,
    strip: Strip,
    bins: Vec<usize>,
    /// Each component's sum over the bins that [`REST`] stands for.
    rest: Vec<u64>,
}

/// Stands for all of a node's bins that are not listed, taken as one.
const REST: usize = usize::MAX;

/// The first `length` bins of `order` go left.
struct Prefix {
    gain: f64,
    /// Each component's sum on the left.
    left: PerComponent<u64>,
    order: Vec<usize>,
    length: usize,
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
    /// A bin's sum of the query's component number `place`.
    #[inline]
    fn sum(&self, place: usize, bin: usize) -> u64 {
        let component = self.query.components[place];
        if bin == REST {
            self.rest[place]
        } else {
            self.histogram.get(component, self.strip.cell(bin))
        }
    }

    /// Those of `bins` that the node has, and the rest as one level.
    fn only(&self, mut bins: Vec<usize>) -> Self {
        bins.retain(|bin| self.bins.binary_search(bin).is_ok());
        bins.sort_unstable();
        let totals = self.query.totals.iter().enumerate();
        let rest = totals
            .map(|(place, total)| total - bins.iter().map(|&bin| self.sum(place, bin)).sum::<u64>())
            .collect();
        bins.extend((bins.len() < self.bins.len()).then_some(REST));
        Self { bins, rest, ..*self }
    }

    /// Each level's numerator and denominator.
    fn responses(&self, response: usize) -> Vec<[f64; 2]> {
        let mut totals = vec![[0.0; 2]; self.bins.len()];
        for place in 0..self.query.units.len() {
            let add = adder(self.query, response, place);
            let levels = totals.iter_mut().zip(&self.bins);
            levels.for_each(|(total, &bin)| add(total, self.sum(place, bin)));
        }
        totals
    }

    fn ordered(&self, response: usize) -> Vec<usize> {
        // The level's place stands in the key's last bits, so that equal shares keep their order
        // whatever the rounding.
        const PLACES: i64 = 1 << 13;
        let key = |(place, response): (i64, [f64; 2])| {
            // Residuals that cancel leave only rounding, of either sign.
            let is_noise = self.query.stats.has_gradients() && ratio(response).abs() < TIE;
            (ordered_bits(if is_noise { 0.0 } else { ratio(response) }) + PLACES / 2) & -PLACES
                | place
        };
        let mut keys: Vec<i64> = (0..).zip(self.responses(response)).map(key).collect();
        keys.sort_unstable();
        keys.into_iter().map(|key| self.bins[(key & (PLACES - 1)) as usize]).collect()
    }

    /// The best prefix of any order.
    fn best_prefix(&self, Buffers { segments, gains, .. }: &mut Buffers) -> Option<Prefix> {
        let (query, sums, width) = (self.query, &mut segments.sums, self.query.totals.len());
        let (mut best, mut need) = (None, query.least_gain);
        sums.make_room(width, self.bins.len());
        for order in (0..query.criterion.n_responses()).map(|response| self.ordered(response)) {
            for (place, sums) in sums.0[..width].iter_mut().enumerate() {
                sums.iter_mut().zip(&order).for_each(|(sum, &bin)| *sum = self.sum(place, bin));
            }
            sums.accumulate(width, order.len());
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
            let improved = record.map(|(gain, cut)| (gain, sums.at(cut, width).collect(), cut + 1));
            best =
                improved.map(|(gain, left, length)| Prefix { gain, left, order, length }).or(best);
        }
        best
    }

    /// What each level adds to the spread between levels: its weight times its squared deviation.
    fn spreads(&self) -> Vec<f64> {
        let mut spreads = vec![0.0; self.bins.len()];
        for response in 0..self.query.criterion.n_responses() {
            let mean = ratio(node_response(self.query, response));
            for (spread, [above, below]) in spreads.iter_mut().zip(self.responses(response)) {
                *spread += (above - mean * below) * ratio([above - mean * below, below]);
            }
        }
        spreads
    }

    /// The bins of the levels that stand out on their own, in the whole table or in this node.
    fn telling_bins(
        &self,
        evidence: &Evidence,
        spreads: &[f64],
        noise: f64,
        data: &BinnedTable,
    ) -> Vec<usize> {
        let mut bins: Vec<usize> = evidence.telling_levels.iter().map(|level| level + 1).collect();
        let scores = spreads.iter().map(|&spread| ratio([spread, noise])).enumerate();
        for place in strongest(scores, self.bins.len()) {
            let bin = self.bins[place];
            if bins.len() < FEW_LEVELS && !bins.contains(&bin) {
                let rows = data.sorted(self.strip.column(), bin).map(|entry| entry.row());
                let mut rows: Vec<u32> =
                    rows.filter(|&row| self.query.node.rows.contains(row)).collect();
                rows.sort_unstable();
                let alone = self.only(vec![bin]);
                let own = noise_of(self.query, &RowSet::Few(rows), |response| {
                    alone.responses(response)[0][1]
                });
                if spreads[place] > chance_peak(self.bins.len()) * level_variance(noise, own) {
                    bins.push(bin);
                }
            }
        }
        bins
    }

    /// Among so many levels, the best set may only fit noise. So `free` competes with its gain less
    /// the share that chance explains, against a split of just the telling levels at its full gain.
    fn discount(
        &self,
        free: Prefix,
        evidence: &Evidence,
        data: &BinnedTable,
        buffers: &mut Buffers,
    ) -> Option<(Prefix, f64)> {
        let (query, spreads) = (self.query, self.spreads());
        let of_node =
            || noise_of(query, &query.node.rows, |response| node_response(query, response)[1]);
        let noise = *query.noise.get_or_init(of_node);
        // Levels that nearly settle the target leave little noise. Other columns may account for a
        // lesser share, so it counts by its square.
        let unexplained = 1.0 - evidence.explained * evidence.explained;
        let chance = noise * unexplained * chance_spread(self.bins.len() - 1);
        let penalty_factor = 1.0 - ratio([chance, spreads.iter().sum()]);
        let penalised_gain = free.gain * penalty_factor;
        let few =
            self.only(self.telling_bins(evidence, &spreads, noise, data)).best_prefix(buffers);
        if let Some(few) = few.filter(|few| few.gain > penalised_gain.max(TIE)) {
            // Columns are pruned by the unpenalised gain, so no penalised gain may exceed it.
            let penalised_gain = few.gain.min(free.gain);
            return Some((few, penalised_gain));
        }
        (penalty_factor > 0.0).then_some((free, penalised_gain))
    }
}

/// The best split of a category, if it could win.
pub fn best_levels(
    query: &Query,
    (histogram, strip): (&Histogram, Strip),
    data: &BinnedTable,
    buffers: &mut Buffers,
) -> Option<Candidate> {
    let (column, n_levels) = (strip.column(), strip.n_bins() - 1);
    let levels = Levels {
        query,
        histogram,
        strip,
        bins: (0..=n_levels).filter(|&bin| query.is_filled(histogram, strip.cell(bin))).collect(),
        rest: Vec::new(),
    };
    let free = levels.best_prefix(buffers).filter(|best| best.gain >= query.cutoff())?;
    let (penalised_gain, Prefix { gain, left, order, length }) =
        match query.rules.evidence.get(&column) {
            Some(evidence) => levels
                .discount(free, evidence, data, buffers)
                .map(|(prefix, penalised_gain)| (penalised_gain, prefix))?,
            None => (free.gain, free),
        };
    if penalised_gain < query.cutoff() {
        return None;
    }
    query.report_gain(penalised_gain);

    let mut sides = vec![None; n_levels + 1];
    if let Some(place) = order.iter().position(|&bin| bin == REST) {
        levels.bins.iter().for_each(|&bin| sides[bin] = Some(place < length));
    }
    for (place, &bin) in order.iter().enumerate().filter(|(_, bin)| **bin != REST) {
        sides[bin] = Some(place < length);
    }
    // Levels that the node has not seen go with the missing values.
    let missing_left = sides[0].unwrap_or_else(|| query.is_left_heavier(&left));
    let goes_left = |&level: &u32| sides[level as usize + 1].unwrap_or(missing_left);
    let test = Test::In((0..n_levels as u32).filter(goes_left).collect());
    let question = Question { feature: column, test, missing_left };
    Some(query.candidate(question, &left, gain, penalised_gain))
}

/// The spread that a level like `rows` adds when it is unrelated to the target. `weight` gives the
/// rows' denominator of each response.
fn noise_of(query: &Query, rows: &RowSet, weight: impl Fn(usize) -> f64) -> f64 {
    let to_units = &query.node.fixed.to_units;
    let mut to_share = vec![0.0; to_units.len()];
    for (&component, unit) in query.components.iter().zip(&query.units) {
        to_share[component] = to_units[component] * unit;
    }
    let [squares, products] = query.stats.moments(rows, &to_share);
    let of_response = |response: usize| {
        let whole = node_response(query, response);
        let centred = |place: usize| {
            let [above, below] = query.criterion.response(response, place);
            above - ratio(whole) * below
        };
        let variance = (0..query.units.len()).map(|place| {
            let (squares, products) =
                (squares[query.components[place]], products[query.components[place]]);
            let with_hessian =
                if query.stats.has_gradients() { 2.0 * centred(HESSIAN) * products } else { 0.0 };
            centred(place) * (centred(place) * squares + with_hessian)
        });
        ratio([variance.sum(), weight(response)])
    };
    (0..query.criterion.n_responses()).map(of_response).sum()
}
