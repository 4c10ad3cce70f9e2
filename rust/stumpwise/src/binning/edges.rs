//! Places values among sorted edges: the kernel of both binning and prediction.

use std::iter::zip;
use std::ops::Range;

use crate::data::{Question, Test, level_of};
use crate::util::{larger, smaller, vectorized};

/// The rank of a missing value. Present ones start at 1.
pub const MISSING: u16 = 0;

/// Values ranked at a time.
const TILE: usize = 256;
/// Up to here, comparing with every edge in vectors beats searching.
const FEW_EDGES: usize = 12;

/// Ascending edges, at most 65,534 of them.
#[derive(Default)]
pub struct Edges {
    edges: Vec<f64>,
    guide: Option<Guide>,
}

/// Equal cells over the edges' range, each saying where a short search can start.
struct Guide {
    origin: f64,
    scale: f64,
    /// For each cell, a number of edges that are certainly below any value in it.
    starts: Vec<u16>,
    /// A value's rank is one of this many from its cell's start on. All of them exist.
    window: usize,
}

impl Guide {
    fn new(edges: &[f64], n_cells: usize) -> Self {
        let mut finite = edges.iter().filter(|edge| edge.abs() < f64::MAX);
        let (origin, end) = (*finite.next().unwrap_or(&0.0), *finite.next_back().unwrap_or(&0.0));
        let scale = (n_cells as f64 / (end - origin)).clamp(f64::MIN_POSITIVE, f64::MAX);
        let mut guide = Self { origin, scale, starts: vec![0; n_cells], window: 0 };
        let cells: Vec<usize> = edges.iter().map(|&edge| guide.cell(edge).into()).collect();
        cells.iter().for_each(|&cell| guide.starts[cell] += 1);
        guide.window = 1 + usize::from(guide.starts.iter().copied().max().unwrap_or(0));
        let (mut below, last) = (0, (edges.len() + 1 - guide.window) as u16);
        for start in &mut guide.starts {
            (*start, below) = (last.min(below), below + *start);
        }
        guide
    }

    /// Never falls as `value` rises, which is all that the guide relies on. NaN is in cell 0.
    #[inline(always)]
    fn cell(&self, value: f64) -> u16 {
        let last = (self.starts.len() - 1) as f64;
        let place = smaller(larger((value - self.origin) * self.scale, 0.0), last);
        (place + crate::util::ROUNDER).to_bits() as u16
    }
}

impl std::ops::Deref for Edges {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.edges
    }
}

impl Edges {
    /// `n_values` is about how many will be ranked. It limits the work spent on a guide.
    pub fn new(edges: Vec<f64>, n_values: usize) -> Self {
        let n_cells = (16 * edges.len()).min(n_values / 4).clamp(1, 1 << 13);
        Self { guide: (edges.len() > FEW_EDGES).then(|| Guide::new(&edges, n_cells)), edges }
    }

    /// 1 + the number of edges below `value`.
    pub fn rank_one(&self, value: f64) -> u16 {
        let below = self.edges.partition_point(|&edge| edge < value) as u16;
        if value.is_nan() { MISSING } else { 1 + below }
    }

    /// [`Self::rank_one`] of each value.
    pub fn rank(&self, values: &[f64], ranks: &mut [u16]) {
        for (values, ranks) in values.chunks(TILE).zip(ranks.chunks_mut(TILE)) {
            let ranks = &mut ranks[..values.len()];
            vectorized!(move || {
                if let Some(guide) = &self.guide {
                    zip(&mut *ranks, values).for_each(|(rank, &value)| *rank = guide.cell(value));
                    self.search(guide, values, ranks);
                } else {
                    ranks.fill(0);
                    for &edge in &self.edges {
                        let rows = zip(&mut *ranks, values);
                        rows.for_each(|(rank, &value)| *rank += u16::from(edge < value));
                    }
                }
                ranks.iter_mut().zip(values).for_each(|(rank, value)| {
                    *rank = if value.is_nan() { MISSING } else { *rank + 1 }
                });
            });
        }
    }

    /// Turns each value's cell into the number of edges below it.
    fn search(&self, guide: &Guide, values: &[f64], cells: &mut [u16]) {
        const TOGETHER: usize = 8;
        let ((chunks, rest), (cell_chunks, rest_cells)) =
            (values.as_chunks::<TOGETHER>(), cells.as_chunks_mut::<TOGETHER>());
        // Several branch-free binary searches run in step, so that their loads overlap.
        for (values, cells) in chunks.iter().zip(cell_chunks) {
            let mut below = cells.map(|cell| usize::from(guide.starts[usize::from(cell)]));
            let mut remaining = guide.window;
            while remaining > 1 {
                let half = remaining / 2;
                for (below, &value) in below.iter_mut().zip(values) {
                    // SAFETY: `Guide::new` keeps `below + remaining <= edges.len() + 1`, each step
                    // preserves that, and `1 <= half < remaining`.
                    let edge = unsafe { *self.edges.get_unchecked(*below + half - 1) };
                    *below = std::hint::select_unpredictable(edge < value, *below + half, *below);
                }
                remaining -= half;
            }
            *cells = below.map(|below| below as u16);
        }
        zip(rest_cells, rest).for_each(|(cell, &x)| *cell = self.rank_one(x).saturating_sub(1));
    }
}

/// Writes 1 + the level of each code of a category.
pub fn rank_levels(n_levels: usize, codes: &[f64], ranks: &mut [u16]) {
    let rank = |code| level_of(code, n_levels).map_or(MISSING, |level| level as u16 + 1);
    vectorized!(|| ranks.iter_mut().zip(codes).for_each(|(out, &code)| *out = rank(code)));
}

/// How often each rank occurs.
pub fn count_ranks(ranks: &[u16], n_ranks: usize) -> Vec<u32> {
    // Neighbours use separate counters, so that a run of one rank does not wait on one of them.
    let mut counts = vec![[0u32; 4]; n_ranks];
    let (chunks, rest) = ranks.as_chunks::<4>();
    for chunk in chunks {
        (0..4).for_each(|i| counts[usize::from(chunk[i])][i] += 1);
    }
    rest.iter().for_each(|&rank| counts[usize::from(rank)][0] += 1);
    counts.iter().map(|parts| parts.iter().sum()).collect()
}

/// The ranks that go left, among those of a category's levels or of a number's `thresholds`.
pub fn left_ranks(question: &Question, thresholds: &[f64]) -> impl Iterator<Item = Range<usize>> {
    let (levels, numbers) = match &question.test {
        Test::In(levels) => (&levels[..], 0..0),
        test => (&[][..], 1..2 + thresholds.partition_point(|&cut| Some(cut) < test.threshold())),
    };
    let ranges = [0..usize::from(question.missing_left), numbers].into_iter();
    let levels = levels.iter().map(|&level| level as usize + 1..level as usize + 2);
    ranges.filter(|ranks| !ranks.is_empty()).chain(levels)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn equals_counting(
            edges in prop::collection::btree_set(-300..300i16, 0..200),
            values in prop::collection::vec(prop_oneof![9 => (-310..310i16).prop_map(f64::from), 1 => any::<f64>(), 1 => Just(f64::NAN)], 0..100),
        ) {
            let edges: Vec<f64> = edges.into_iter().map(f64::from).collect();
            let mut ranks = vec![0; values.len()];
            super::Edges::new(edges.clone(), 40 * values.len()).rank(&values, &mut ranks);
            for (value, rank) in values.iter().zip(ranks) {
                let expected = usize::from(!value.is_nan()) + edges.iter().filter(|edge| *edge < value).count();
                prop_assert_eq!(usize::from(rank), expected);
            }
        }
    }
}
