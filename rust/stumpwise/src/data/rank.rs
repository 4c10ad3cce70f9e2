//! Places values among sorted edges: the kernel of both binning and prediction.

use super::feature::level_of;
use crate::base::lanes::vectorized;

/// The rank of a missing value. Present ones start at 1.
pub const MISSING: u16 = 0;

/// Writes 1 + the number of `edges` below each value. There are at most 65,534 edges.
pub fn rank(edges: &[f64], values: &[f64], ranks: &mut [u16]) {
    const WIDTH: usize = 32;
    /// Up to here, comparing with every edge in vectors beats searching.
    const FEW_EDGES: usize = 24;
    let (chunks, rest) = values.as_chunks::<WIDTH>();
    let (rank_chunks, rest_ranks) = ranks[..values.len()].as_chunks_mut::<WIDTH>();
    let finish = |value: f64, below: usize| if value.is_nan() { MISSING } else { below as u16 + 1 };
    if edges.len() <= FEW_EDGES {
        vectorized(
            #[inline(always)]
            || {
                for (values, ranks) in chunks.iter().zip(rank_chunks) {
                    let mut below = [0usize; WIDTH];
                    for &edge in edges {
                        (0..WIDTH).for_each(|i| below[i] += usize::from(edge < values[i]));
                    }
                    (0..WIDTH).for_each(|i| ranks[i] = finish(values[i], below[i]));
                }
            },
        );
    } else {
        let values = chunks.as_flattened().as_chunks::<8>().0;
        for (values, ranks) in
            values.iter().zip(rank_chunks.as_flattened_mut().as_chunks_mut::<8>().0)
        {
            let below = search(edges, values);
            (0..8).for_each(|i| ranks[i] = finish(values[i], below[i]));
        }
    }
    for (&value, rank) in rest.iter().zip(rest_ranks) {
        *rank = finish(value, edges.partition_point(|&edge| edge < value));
    }
}

/// Writes 1 + the level of each code of a category.
pub fn rank_levels(n_levels: usize, codes: &[f64], ranks: &mut [u16]) {
    let rank = |code| level_of(code, n_levels).map_or(MISSING, |level| level as u16 + 1);
    vectorized(
        #[inline(always)]
        || ranks.iter_mut().zip(codes).for_each(|(out, &code)| *out = rank(code)),
    );
}

/// Several branch-free binary searches in step, so that their loads overlap.
#[inline(always)]
fn search<const N: usize>(edges: &[f64], values: &[f64; N]) -> [usize; N] {
    let mut below = [0; N];
    let mut remaining = edges.len() + 1;
    while remaining > 1 {
        let half = remaining / 2;
        for (below, &value) in below.iter_mut().zip(values) {
            // SAFETY: `below + remaining <= edges.len() + 1` throughout, and `1 <= half < remaining`.
            let edge = unsafe { *edges.get_unchecked(*below + half - 1) };
            *below = std::hint::select_unpredictable(edge < value, *below + half, *below);
        }
        remaining -= half;
    }
    below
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
            super::rank(&edges, &values, &mut ranks);
            for (value, rank) in values.iter().zip(ranks) {
                let expected = usize::from(!value.is_nan()) + edges.iter().filter(|edge| *edge < value).count();
                prop_assert_eq!(usize::from(rank), expected);
            }
        }
    }
}
