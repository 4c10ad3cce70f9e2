//! Joins neighbouring cells into the few bins of a scorecard.

use std::ops::Range;

/// Running totals of some cells' weighted targets, weights and rows. The first is of no cell.
pub struct Totals(Vec<(f64, f64, usize)>);

impl Totals {
    /// Every weight must be positive.
    pub fn new(cells: impl Iterator<Item = (f64, f64, usize)>) -> Self {
        let mut all = vec![(0.0, 0.0, 0)];
        for (sum, weight, rows) in cells {
            let last = all[all.len() - 1];
            all.push((last.0 + sum, last.1 + weight, last.2 + rows));
        }
        Self(all)
    }

    pub fn mean(&self, bin: &Range<usize>) -> f64 {
        let (start, end) = (self.0[bin.start], self.0[bin.end]);
        (end.0 - start.0) / (end.1 - start.1).max(1e-12)
    }

    /// The fall in half the squared error from giving the bin its mean.
    pub fn gain(&self, bin: &Range<usize>) -> f64 {
        self.mean(bin) * (self.0[bin.end].0 - self.0[bin.start].0) / 2.0
    }

    /// The bins over `cells` that gain the most, if each costs `price`. There are none if too few rows are there.
    pub fn best_bins(
        &self,
        cells: Range<usize>,
        most: usize,
        least_rows: usize,
        price: f64,
    ) -> Vec<Range<usize>> {
        // For each number of bins, and each place where the last one ends: the gain, and where that one starts.
        let mut best = vec![vec![(f64::MIN, 0); cells.end + 1]; most.min(cells.len()) + 1];
        best[0][cells.start].0 = 0.0;
        for end in cells.start + 1..=cells.end {
            let starts = (cells.start..end)
                .take_while(|&start| self.0[end].2 - self.0[start].2 >= least_rows);
            for start in starts {
                let own = self.gain(&(start..end)) - price;
                for count in 1..best.len() {
                    let gain = best[count - 1][start].0 + own;
                    if best[count - 1][start].0 > f64::MIN && gain > best[count][end].0 {
                        best[count][end] = (gain, start);
                    }
                }
            }
        }
        let gain = |count: &usize| best[*count][cells.end].0;
        let count = (0..best.len()).rev().max_by(|a, b| gain(a).total_cmp(&gain(b))).unwrap_or(0);
        let (mut bins, mut end) = (Vec::new(), cells.end);
        for layer in best[1..=count].iter().rev() {
            bins.insert(0, layer[end].1..end);
            end = layer[end].1;
        }
        bins
    }
}
