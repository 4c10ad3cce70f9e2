//! Weighted quantiles in linear time.

use super::math::TIE;

/// The lowest value with at least `share` of the weight at or below it, or 0 for no values.
///
/// Items are (value, positive weight), and are reordered.
pub fn lower_quantile(mut items: &mut [(f64, f64)], share: f64) -> f64 {
    let weight_of = |items: &[(f64, f64)]| items.iter().map(|item| item.1).sum::<f64>();
    let mut total = weight_of(items);
    let mut wanted = (share - TIE) * total;
    while items.len() > 1 {
        // Pivot where equal weights would put the answer, but always discard at least an eighth.
        let last = items.len() - 1;
        let guess =
            ((wanted / total * items.len() as f64) as usize).clamp(last / 8, last - last / 8);
        let (below, pivot, above) = items.select_nth_unstable_by(guess, |a, b| a.0.total_cmp(&b.0));
        let lighter = weight_of(below);
        if lighter >= wanted && !below.is_empty() {
            (items, total) = (below, lighter);
        } else if lighter + pivot.1 >= wanted || above.is_empty() {
            return pivot.0;
        } else {
            wanted -= lighter + pivot.1;
            total -= lighter + pivot.1;
            items = above;
        }
    }
    items.first().map_or(0.0, |item| item.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]
        #[test]
        fn equals_repeating_and_sorting(
            items in prop::collection::vec((0..20u8, 1..6usize), 1..60),
            eighths in 1..8usize,
        ) {
            let mut repeated: Vec<u8> = items.iter().flat_map(|&(v, n)| vec![v; n]).collect();
            repeated.sort_unstable();
            let expected = repeated[(repeated.len() * eighths).div_ceil(8) - 1];
            let mut items: Vec<_> = items.iter().map(|&(v, n)| (v.into(), n as f64 / 7.0)).collect();
            prop_assert_eq!(super::lower_quantile(&mut items, eighths as f64 / 8.0), f64::from(expected));
        }
    }
}
