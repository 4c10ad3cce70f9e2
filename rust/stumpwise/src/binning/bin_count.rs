//! How many bins a column gets. Any number gives the same model, so these rules are only for speed.

use crate::options::{Impurity, TreeOptions};
use crate::util::{Purpose, Random};

/// Sampled values to a bin. A value sampled this often gets a bin of its own.
pub const SAMPLES_PER_BIN: usize = 4;

/// A column's bins, as a multiple of the square root of its rows.
#[derive(Clone, Copy)]
pub struct BinCount(f64);

impl BinCount {
    /// Finer bins prune more, but every feature pays for them and only the best few are scanned.
    pub fn choose(
        options: &TreeOptions,
        [n_rows, n_columns]: [usize; 2],
        n_classes: usize,
    ) -> Self {
        let (width, is_gradient) = (n_columns as f64, options.fits_gradients);
        let by_width = if options.are_stumps {
            (9.6 / width.powf(0.3)).clamp(2.9, 4.8)
        } else {
            // A tree has a histogram for each node, and on a wide table those leave the cache.
            let least = (2.9 * (100.0 / width).powf(0.2)).clamp(1.4, 2.9);
            (7.8 / width.powf(0.3)).clamp(least, 4.8) * if is_gradient { 1.2 } else { 1.0 }
        };
        let by_classes = if is_gradient { 1.0 } else { (2.0 / n_classes.max(2) as f64).powf(0.2) };
        // Late rounds and the error's plateaus prune worse, and entropy's bounds cost logarithms.
        let by_rounds = (options.n_rounds as f64 / 200.0).powf(0.3).clamp(1.0, 2.0);
        let by_criterion = match options.impurity {
            Impurity::Gini => 1.0,
            Impurity::Entropy => 0.7,
            Impurity::Error => 1.5,
        };
        // Each node clears and bounds every bin, which outweighs the scans in a large gradient tree.
        let is_large = options.max_depth > 4 && options.max_leaves.is_none_or(|most| most > 16);
        let by_size = if is_gradient && is_large { 0.65 } else { 1.0 };
        // On a long table, the bins would leave the cache.
        let by_length = (2e4 / n_rows as f64).min(1.0).powf(if is_gradient { 0.18 } else { 0.1 });
        Self(by_length * by_width * by_size * by_classes * by_rounds * by_criterion)
    }

    fn sample_size(self, n_values: usize) -> usize {
        // Frequent values can double the count, and a bin's cell must fit 16 bits.
        const MOST_BINS: usize = 4000;
        let bins = ((self.0 * (n_values as f64).sqrt()) as usize).clamp(2, MOST_BINS);
        n_values.min(SAMPLES_PER_BIN * bins)
    }

    /// Evenly spread places, jittered so that no period in the data lines up with them.
    pub fn sample(self, n_values: usize) -> Vec<u32> {
        let size = self.sample_size(n_values);
        let mut random = Random::new(0, Purpose::Bins, 0);
        let place = |index| {
            let (start, end) = (index * n_values / size, (index + 1) * n_values / size);
            (start + random.below(end - start)) as u32
        };
        (0..size).map(place).collect()
    }
}

/// The most bins that a bundle of columns may have. Each node that is summed pays for them all.
pub fn bundle_bins(options: &TreeOptions, n_rows: usize, n_classes: usize) -> usize {
    const ROWS_PER_WORD: f64 = 3.5;
    /// More would leave the nearest cache.
    const MOST_BINS: usize = 1024;
    let by_depth = 2f64.powi(options.max_depth.min(64) as i32 - 1);
    let n_nodes = options.max_leaves.map_or(by_depth, |most| by_depth.min(most as f64 - 1.0));
    // Below the root only smaller children are summed, and AdaBoost sums only some of the root's rows.
    let (root, n_words) = if options.fits_gradients { (1.0, 4) } else { (0.3, n_classes.max(2)) };
    let rows_per_node = n_rows as f64 * (root + 0.35 * n_nodes.log2()) / n_nodes;
    ((rows_per_node / ROWS_PER_WORD) as usize / n_words).min(MOST_BINS)
}
