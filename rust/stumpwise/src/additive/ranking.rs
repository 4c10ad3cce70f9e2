//! Chooses the pairs, by what a smooth table over each would gain.

use std::iter::zip;
use std::sync::Arc;

use super::curve::deviation;
use super::folds::{Folds, TOGETHER};
use super::lanes::Lanes;
use super::learner::{TermFit, Workspace, check_room};
use crate::options::Pairs;
use crate::util::{Result, checkpoint, parallel};

const PAIRS_PER_FEATURE: usize = 5;
const MOST_AUTO_PAIRS: usize = 500;
/// Pairs are sought among at least so many of the strongest features.
const STRONG_FEATURES: usize = 32;

pub fn choose_pairs(
    folds: &mut Folds,
    curves: &[TermFit],
    wanted: &Pairs,
    row_hessian: f32,
) -> Result<Vec<TermFit>> {
    let n_scores = folds.data.n_scores();
    let mut coarse = vec![None; curves.len()];
    let mut side = |feature: usize| {
        let TermFit { columns, scores, .. } = &curves[feature];
        let make =
            || Arc::new(columns[0].for_pairs(&Vec::from_iter(scores.iter().map(|own| own.mean()))));
        Arc::clone(coarse[feature].get_or_insert_with(make))
    };
    let count = match *wanted {
        Pairs::Auto => (PAIRS_PER_FEATURE * curves.len()).min(MOST_AUTO_PAIRS),
        Pairs::Count(count) => count,
        Pairs::Listed(_) => 0,
    };
    // Weak features can still interact, so √(20·count) are tried. Ranking their pairs costs about ten rounds.
    let n_strong =
        if count == 0 { 0 } else { STRONG_FEATURES.max(count.saturating_mul(20).isqrt()) };
    let strength = |curve: &TermFit| {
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
            Vec::from_iter(batch.iter().map(|pair| TermFit::new(pair.map(&mut side).into(), 0, 0)));
        let slots = folds.pass(&Vec::from_iter(pairs.iter().map(|pair| &pair.cells)));
        let tasks = zip(zip(&pairs, slots), &mut spaces);
        let gains =
            parallel::map(tasks, 4 * pairs[0].cells.count * n_scores, |((pair, slot), space)| {
                let (columns, by_score) =
                    ([&*pair.columns[0], &pair.columns[1]], slot.sums().chunks(pair.cells.count));
                by_score
                    .map(|sums| space.solver.gain(columns, sums, row_hessian))
                    .fold(Lanes::ZERO, |total, gain| total + gain)
            });
        ranked.extend(zip(gains, batch.iter().copied()));
    }
    ranked.sort_by(|a, b| b.0.mean().total_cmp(&a.0.mean()));
    // The mean gain has seen every row, so noise that it picks would seem to help held-out rows too.
    // A fold therefore fits only the pairs that its own rows put above nearly all that were left out.
    let (best, rest) = ranked.split_at(count.min(ranked.len()));
    let bar = Lanes(std::array::from_fn(|fold| {
        let mut gains = Vec::from_iter(rest.iter().map(|own| own.0.0[fold]));
        gains.sort_by(|a, b| b.total_cmp(a));
        gains.get(count / 32).copied().unwrap_or(f32::MIN)
    }));
    let chosen = match wanted {
        Pairs::Listed(listed) => {
            Vec::from_iter(listed.iter().map(|&pair| (Lanes::from(1.0), pair)))
        }
        _ => Vec::from_iter(
            best.iter()
                .map(|&(gain, pair)| (gain.zip(bar, |gain, bar| f32::from(gain >= bar)), pair)),
        ),
    };
    let is_wanted = |own: &(Lanes, _)| own.0 != Lanes::ZERO || *wanted != Pairs::Auto;
    let chosen = Vec::from_iter(
        chosen.into_iter().filter(is_wanted).map(|(folds, pair)| (folds, pair.map(&mut side))),
    );
    check_room(chosen.iter().map(|(_, [a, b])| a.n_cells() * b.n_cells()).sum(), n_scores)?;
    Ok(chosen
        .into_iter()
        .map(|(folds, pair)| TermFit { folds, ..TermFit::new(pair.into(), n_scores, 0) })
        .collect())
}
