//! How much the levels of a large category say about the target, beyond what chance would give.

use std::collections::BTreeMap;
use std::iter::zip;

use crate::data::{Dataset, Feature, Table, level_of};
use crate::util::{BLOCK, blocks, exp, larger, ln, parallel};

/// A column with at most this many levels is taken as it is. Larger ones can fit noise.
pub const FEW_LEVELS: usize = 32;

/// What is known of a category with many levels before the first round.
#[derive(Clone)]
pub struct Evidence {
    /// A low estimate of the share of the target's variance that lies between its levels.
    pub explained: f64,
    /// The levels whose mean target stands out on its own, strongest first.
    pub telling_levels: Vec<usize>,
}

impl Evidence {
    /// For each unordered column of over [`FEW_LEVELS`] levels.
    pub fn of_large_categories(
        table: &Table,
        features: &[Feature],
        data: &Dataset,
    ) -> BTreeMap<usize, Self> {
        let is_large =
            |(_, own): &(_, &Feature)| own.is_unordered() && own.levels.len() > FEW_LEVELS;
        let large: Vec<_> = features.iter().enumerate().filter(is_large).collect();
        let measure = |&(column, own): &(usize, &Feature)| {
            (column, Self::measure(table, column, own.levels.len(), data))
        };
        parallel::map(&large, 4 * large.len() * table.n_rows(), measure).into_iter().collect()
    }

    fn measure(table: &Table, column: usize, n_levels: usize, data: &Dataset) -> Self {
        let scores = squared_z_scores(table, column, n_levels, data);
        // If the levels explained everything, the squared z-scores would add up to the rows.
        let (spread, chance) = (scores.iter().sum::<f64>(), chance_spread(n_levels));
        let most = (data.n_present_rows() as f64 - chance).max(1.0);
        Self {
            explained: ((spread - chance) / most).clamp(0.0, 1.0),
            telling_levels: strongest(scores.into_iter().enumerate(), n_levels),
        }
    }
}

/// The most that chance is expected to make of a sum of squared z-scores: its mean, and three
/// standard deviations.
pub fn chance_spread(n_terms: usize) -> f64 {
    n_terms as f64 + 3.0 * (2.0 * n_terms as f64).sqrt()
}

/// The squared z-score that the best of so many unrelated levels passes about once in a hundred.
pub fn chance_peak(n_levels: usize) -> f64 {
    2.0 * ln(n_levels as f64) + 6.0
}

/// Up to [`FEW_LEVELS`] of the (level, squared z-score) pairs that pass [`chance_peak`].
pub fn strongest(scores: impl Iterator<Item = (usize, f64)>, n_levels: usize) -> Vec<usize> {
    let peak = chance_peak(n_levels);
    let mut passed: Vec<_> = scores.filter(|score| score.1 > peak).collect();
    passed.sort_by(|a, b| b.1.total_cmp(&a.1));
    passed.into_iter().take(FEW_LEVELS).map(|score| score.0).collect()
}

/// A level's variance for its z-score. The part that its own rows show keeps one heavy or rare row
/// from counting as evidence, as in Bernstein's inequality.
pub fn level_variance(expected: f64, own: f64) -> f64 {
    (2.0 * expected + own) / 3.0
}

/// Each class's chance in each row, or each row's mean on a log link, by the offset and an intercept alone.
///
/// It is empty where there is no offset, or where that is simply subtracted from the target.
fn expected_from_offset(data: &Dataset) -> Vec<f64> {
    if data.offset.is_empty() || (data.n_classes < 2 && !data.has_log_link) {
        return Vec::new();
    }
    let width = 1.max(data.n_classes);
    let totals = match data.has_log_link {
        true => vec![data.weighted_mean(|row| data.values[row]) * data.total()],
        false => data.groups.iter().map(|group| group.0).collect(),
    };
    let mut expected = Vec::with_capacity(data.n_rows() * width);
    for own in data.offset.chunks(data.n_scores()) {
        let scores = if width == 2 { &[0.0, own[0]] } else { own };
        let top = if width == 1 { 0.0 } else { scores.iter().copied().fold(f64::MIN, larger) };
        expected.extend(scores.iter().map(|score| exp(score - top)));
    }
    // Iterative scaling finds the intercept, at which these add up to the true totals.
    for _ in 0..if width == 1 { 1 } else { 8 } {
        let mut sums = vec![f64::MIN_POSITIVE; width];
        for (row, weight) in zip(expected.chunks(width), &data.weights[..]) {
            zip(&mut sums, row).for_each(|(sum, own)| *sum += weight * own);
        }
        let factors = Vec::from_iter(zip(&totals, sums).map(|(total, sum)| total / sum));
        for row in expected.chunks_mut(width) {
            zip(&mut *row, &factors).for_each(|(own, factor)| *own *= factor.min(1e200));
            let sum = if width == 1 { 1.0 } else { row.iter().sum::<f64>() + f64::MIN_POSITIVE };
            row.iter_mut().for_each(|own| *own /= sum);
        }
    }
    expected
}

/// For each level, the squared z-score of its mean target against the table's, beyond any offset.
pub fn squared_z_scores(table: &Table, column: usize, n_levels: usize, data: &Dataset) -> Vec<f64> {
    let Dataset { n_classes, classes, values, weights, .. } = data;
    let (width, total) = (1.max(*n_classes), weights.iter().sum::<f64>());
    let expected = data.expected.get_or_init(|| expected_from_offset(data));
    let residual = |row: usize| {
        expected.get(row).map_or_else(|| data.value_less_offset(row), |mean| values[row] - mean)
    };
    // Values are taken about one of them, so that a large shared part costs no precision.
    let first = weights.iter().position(|&weight| weight > 0.0).unwrap_or(0);
    let origin = if *n_classes == 0 { residual(first) } else { 0.0 };
    // A class is a one-hot vector, so each row has one amount in one of `width` places.
    // From that, the classes' `chances` by the offset are subtracted.
    let target = |row: usize| match classes.get(row) {
        Some(&class) => {
            (class.into(), 1.0, expected.get(row * width..(row + 1) * width).unwrap_or_default())
        }
        None => (0, residual(row) - origin, &[][..]),
    };
    let add = |sums: &mut [f64], row: usize| {
        let ((place, amount, chances), weight) = (target(row), weights[row] / total);
        sums[place] += weight * amount;
        zip(sums, chances).for_each(|(sum, chance)| *sum -= weight * chance);
    };
    let mut means = vec![0.0; width];
    (0..weights.len()).for_each(|row| add(&mut means, row));
    let mean_square: f64 = means.iter().map(|mean| mean * mean).sum();

    // For each level and then for the missing rows: Σw, Σw² and Σ(w·deviation)².
    let mut moments = vec![[0.0; 3]; n_levels + 1];
    let mut sums = vec![0.0; (n_levels + 1) * width];
    let mut codes = vec![0.0; BLOCK];
    for block in blocks(table.n_rows()) {
        table.read(column, block.start, &mut codes[..block.len()]);
        for (row, &code) in block.zip(&codes) {
            let level = level_of(code, n_levels).unwrap_or(n_levels);
            let ((place, amount, chances), weight) = (target(row), weights[row] / total);
            let deviation = if chances.is_empty() {
                let mean = means[place];
                (amount - mean) * (amount - mean) + (mean_square - mean * mean)
            } else {
                let gap = |at: usize| f64::from(at == place) - chances[at] - means[at];
                (0..width).map(|at| gap(at) * gap(at)).sum()
            };
            let [mass, squares, own] = moments[level];
            moments[level] =
                [mass + weight, squares + weight * weight, own + weight * weight * deviation];
            add(&mut sums[level * width..][..width], row);
        }
    }
    let [squares, own] = [1, 2].map(|at| moments.iter().map(|level| level[at]).sum::<f64>());
    let variance = own / squares;
    let score = |(&[mass, squares, own], sums): (&[f64; 3], &[f64])| {
        let gaps = sums.iter().zip(&means).map(|(sum, mean)| sum - mass * mean);
        gaps.map(|gap| gap * gap).sum::<f64>()
            / level_variance(squares * variance, own).max(f64::MIN_POSITIVE)
    };
    moments[..n_levels].iter().zip(sums.chunks(width)).map(score).collect()
}
