//! Cuts a column into the steps of its curve, and those into the fewer steps of a pair's axis.

use std::iter::zip;
use std::sync::Arc;

use crate::binning::Edges;
use crate::data::{Feature, Test, is_missing_code, level_of};
use crate::model::{Axis, Bins};
use crate::util::{Purpose, Random};

const CURVE_BINS: usize = 512;
const PAIR_BINS: usize = 64;
/// The share of the distance between neighbouring cells that comes from their values, and not their rows.
const BY_VALUE: f32 = 0.8;
/// The most values that a curve's thresholds are chosen from.
const SAMPLE: usize = 50_000;

/// A column in steps. It has a *cell* for each.
pub struct Binned {
    pub axis: Axis,
    /// Each row's cell.
    pub codes: Arc<[u16]>,
    /// Each cell's rows.
    pub rows: Vec<usize>,
    /// The distances between the cells that have an order, which start at 1. They sum to 1.
    pub gaps: Vec<f32>,
    pub n_ordered: usize,
}

impl Binned {
    /// `values` are those of the column with this `index`.
    pub fn new(index: usize, feature: &Feature, values: &[f64]) -> Self {
        if feature.is_category() {
            // Levels that were too rare to keep share a step, and new ones will be much like them.
            let is_other = |&code: &f64| {
                !is_missing_code(code) && level_of(code, feature.levels.len()).is_none()
            };
            let has_others = values.iter().any(is_other);
            let steps = (1..=feature.levels.len() as u16 + u16::from(has_others)).collect();
            let axis = Axis { feature: index, bins: Bins::Levels(steps), has_others };
            let code = |&value: &f64| axis.step(value).unwrap_or(0) as u16;
            let n_ordered = if feature.ordered { feature.levels.len() } else { 0 };
            return Self::counted(values.iter().map(code).collect(), axis, n_ordered);
        }
        let finite = values.iter().filter(|value| value.is_finite());
        let [low, high] =
            finite.fold([f64::MAX, f64::MIN], |[low, high], &own| [low.min(own), high.max(own)]);
        let range = if low <= high { [low, high] } else { [0.0; 2] };
        let (thresholds, centres) = choose_thresholds(values, range);
        let mut codes = vec![0; values.len()];
        Edges::new(thresholds.clone(), values.len()).rank(values, &mut codes);
        let axis =
            Axis { feature: index, bins: Bins::Intervals { thresholds, range }, has_others: false };
        let mut binned = Self::counted(codes.into(), axis, centres.len());
        let by_value = normalised(centres.windows(2).map(|pair| pair[1] / 2.0 - pair[0] / 2.0));
        zip(&mut binned.gaps, by_value)
            .for_each(|(gap, own)| *gap = (1.0 - BY_VALUE) * *gap + BY_VALUE * own);
        binned
    }

    /// Its gaps go by rank.
    fn counted(codes: Arc<[u16]>, axis: Axis, n_ordered: usize) -> Self {
        let counts = crate::binning::count_ranks(&codes, axis.n_steps());
        let rows = Vec::from_iter(counts.into_iter().map(|count| count as usize));
        // The plain mean's share sets a frequent value, such as 0, further from its neighbours.
        let between = |pair: &[usize]| {
            let [a, b] = [0, 1].map(|side| pair[side].max(1) as f64);
            0.7 * (a * b).sqrt() + 0.3 * a.midpoint(b)
        };
        let gaps = normalised(rows[1..=n_ordered].windows(2).map(between));
        Self { axis, codes, rows, gaps, n_ordered }
    }

    pub fn n_cells(&self) -> usize {
        self.rows.len()
    }

    pub fn varies(&self) -> bool {
        self.rows.iter().filter(|&&rows| rows > 0).count() > 1
    }

    /// The same column in fewer steps. Levels without an order are put in that of their `scores`.
    pub fn for_pairs(&self, scores: &[f64]) -> Self {
        if self.n_ordered > 0 {
            // A short table cannot fill a fine grid, which would only cost time.
            let most = (self.codes.len() / 2).isqrt().clamp(PAIR_BINS / 2, PAIR_BINS);
            return self.grouped(scores, most);
        }
        let (rows, most) = (&self.rows[1..], PAIR_BINS);
        let (mut common, mut steps) =
            (Vec::from_iter(0..rows.len()), vec![most as u16; rows.len()]);
        common.sort_by_key(|&level| std::cmp::Reverse(rows[level]));
        common.truncate(most - 1);
        common.sort_by(|&a, &b| scores[1 + a].total_cmp(&scores[1 + b]));
        zip(common, 1..).for_each(|(level, step)| steps[level] = step);
        self.merged(&steps)
    }

    /// The same column in at most so many steps, each of neighbours by their order or else by their `scores`.
    pub fn grouped(&self, scores: &[f64], most: usize) -> Self {
        let mut order = Vec::from_iter(1..self.n_cells());
        if self.n_ordered == 0 {
            order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
        }
        let ends = choose_ends(&Vec::from_iter(order.iter().map(|&cell| self.rows[cell])), most);
        let mut steps = vec![0; order.len()];
        for (place, cell) in order.into_iter().enumerate() {
            steps[cell - 1] = 1 + ends.partition_point(|&end| end < place) as u16;
        }
        self.merged(&steps)
    }

    /// The same column, with the new step of each from 1 on. Those of a number must ascend.
    pub fn merged(&self, steps: &[u16]) -> Self {
        let bins = match &self.axis.bins {
            Bins::Levels(own) => {
                Bins::Levels(own.iter().map(|&step| steps[usize::from(step) - 1]).collect())
            }
            Bins::Intervals { thresholds, range } => {
                let kept = zip(thresholds, steps.windows(2)).filter(|(_, pair)| pair[0] != pair[1]);
                Bins::Intervals { thresholds: kept.map(|own| *own.0).collect(), range: *range }
            }
        };
        let axis = Axis { bins, ..self.axis };
        let n_steps = axis.n_steps();
        let cells = [&[0], steps].concat();
        let codes = self.codes.iter().map(|&code| cells[usize::from(code)]).collect();
        Self::counted(codes, axis, if self.n_ordered > 0 { n_steps - 1 } else { 0 })
    }
}

fn normalised(gaps: impl Iterator<Item = f64> + Clone) -> Vec<f32> {
    let total = gaps.clone().sum::<f64>().clamp(f64::MIN_POSITIVE, f64::MAX);
    gaps.map(|gap| (gap / total) as f32).collect()
}

/// The thresholds, and each interval's mean within `range`.
fn choose_thresholds(values: &[f64], [low, high]: [f64; 2]) -> (Vec<f64>, Vec<f64>) {
    let mut sample =
        Vec::from_iter(values.iter().filter(|value| !value.is_nan()).map(|value| value + 0.0));
    if sample.len() > SAMPLE {
        let mut is_chosen =
            Random::new(0, Purpose::Bins, 0).choose(SAMPLE, sample.len()).into_iter();
        sample.retain(|_| is_chosen.next() == Some(true));
    }
    sample.sort_unstable_by(f64::total_cmp);
    let (distinct, counts): (Vec<f64>, Vec<usize>) =
        sample.chunk_by(f64::eq).map(|run| (run[0], run.len())).unzip();
    let between = |end: usize| {
        Test::between(distinct[end], distinct[end + 1]).threshold().filter(|own| own.is_finite())
    };
    let thresholds =
        Vec::from_iter(choose_ends(&counts, CURVE_BINS).into_iter().filter_map(between));
    let mut rest = &sample[..];
    let centre = |&end: &f64| {
        let own = rest.split_off(..rest.partition_point(|&value| value <= end)).unwrap_or_default();
        own.iter()
            .map(|value| value.clamp(low, high) / own.len() as f64)
            .sum::<f64>()
            .clamp(low, high)
    };
    let centres = thresholds.iter().chain([&f64::INFINITY]).map(centre).collect();
    (thresholds, centres)
}

/// Groups neighbours, which have these `counts`, into at most `most` bins that narrow toward the tails.
/// Returns the last member of each bin but the last.
fn choose_ends(counts: &[usize], most: usize) -> Vec<usize> {
    let n_ends = counts.len().saturating_sub(1);
    if counts.len() <= most {
        return (0..n_ends).collect();
    }
    // A frequent value needs only one bin.
    let cap = counts.iter().sum::<usize>() as f64 / most as f64;
    let add = |mass: &mut f64, &count: &usize| {
        *mass += cap.min(count as f64);
        Some(*mass)
    };
    let masses = Vec::from_iter(counts.iter().scan(0.0, add));
    let end = |bin: usize| {
        let even = bin as f64 / most as f64;
        let share = even.midpoint(even * even * (3.0 - 2.0 * even));
        masses.partition_point(|&mass| mass < share * masses[n_ends]).min(n_ends - 1)
    };
    let mut ends = Vec::from_iter((1..most).map(end));
    ends.dedup();
    ends
}
