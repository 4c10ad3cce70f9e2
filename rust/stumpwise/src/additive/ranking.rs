//! Chooses the pairs, by what a smooth table over each would gain.

use std::iter::zip;
use std::sync::Arc;

use super::curve::deviation;
use super::folds::{Folds, TOGETHER};
use super::learner::{Learner, Workspace, check_room};
use crate::options::Pairs;
use crate::util::{Result, checkpoint, parallel};

const PAIRS_PER_FEATURE: usize = 5;
const MOST_AUTO_PAIRS: usize = 500;
/// Pairs are sought among at least so many of the strongest features.
const STRONG_FEATURES: usize = 32;

/// `unit` is a typical row's hessian.
pub fn choose_pairs(
    folds: &mut Folds,
    curves: &[Learner],
    wanted: &Pairs,
    unit: f32,
) -> Result<Vec<Learner>> {
    let n_scores = folds.data.n_scores();
    let mut coarse = vec![None; curves.len()];
    let mut side = |feature: usize| {
        let Learner { columns, scores, .. } = &curves[feature];
        let make =
            || Arc::new(columns[0].for_pairs(&Vec::from_iter(scores.iter().map(|own| own.mean()))));
        Arc::clone(coarse[feature].get_or_insert_with(make))
    };
    let count = match *wanted {
        Pairs::Auto => (PAIRS_PER_FEATURE * curves.len()).min(MOST_AUTO_PAIRS),
        Pairs::Count(count) => count,
        Pairs::Listed(_) => 0,
    };
    // Features without a curve can still interact. So many take about ten rounds' work to rank.
    let n_strong =
        if count == 0 { 0 } else { STRONG_FEATURES.max(count.saturating_mul(20).isqrt()) };
    let strength = |curve: &Learner| {
        let by_score = curve.scores.chunks(curve.cells.count);
        by_score.map(|scores| deviation(scores, &curve.columns[0].rows).mean()).sum::<f64>()
    };
    // A pair could undo a monotonic constraint.
    let free =
        curves.iter().enumerate().filter(|(_, own)| own.direction == 0 && own.columns[0].varies());
    let mut strong = Vec::from_iter(free.map(|(feature, curve)| (strength(curve), feature)));
    strong.sort_by(|a, b| b.0.total_cmp(&a.0));
    strong.truncate(n_strong);
    let with_earlier = |(index, &(_, a)): (usize, &(f64, usize))| {
        strong[..index].iter().map(move |&(_, b)| [a.min(b), a.max(b)])
    };
    let candidates = Vec::from_iter(strong.iter().enumerate().flat_map(with_earlier));
    let (mut ranked, mut spaces) = (Vec::new(), <[Workspace; TOGETHER]>::default());
    for batch in candidates.chunks(TOGETHER) {
        checkpoint();
        let pairs =
            Vec::from_iter(batch.iter().map(|pair| Learner::new(pair.map(&mut side).into(), 0, 0)));
        let slots = folds.pass(&Vec::from_iter(pairs.iter().map(|pair| &pair.cells)));
        let tasks = zip(zip(&pairs, slots), &mut spaces);
        let gains =
            parallel::map(tasks, 4 * pairs[0].cells.count * n_scores, |((pair, slot), space)| {
                let (columns, by_score) =
                    ([&*pair.columns[0], &pair.columns[1]], slot.sums().chunks(pair.cells.count));
                by_score.map(|sums| space.solver.gain(columns, sums, unit)).sum::<f64>()
            });
        ranked.extend(zip(gains, batch.iter().copied()));
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = Vec::from_iter(ranked.into_iter().take(count).map(|own| own.1));
    let chosen = if let Pairs::Listed(listed) = wanted { listed } else { &best };
    let columns = Vec::from_iter(chosen.iter().map(|pair| pair.map(&mut side)));
    check_room(columns.iter().map(|[a, b]| a.n_cells() * b.n_cells()).sum(), n_scores)?;
    Ok(columns.into_iter().map(|pair| Learner::new(pair.into(), n_scores, 0)).collect())
}
