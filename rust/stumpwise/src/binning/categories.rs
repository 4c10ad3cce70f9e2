//! Chooses the levels of a category column that a model keeps.

use std::sync::Arc;

use super::evidence::{FEW_LEVELS, chance_spread, squared_z_scores};
use crate::data::{Dataset, Feature, Label, Recoding, Table, level_of};
use crate::util::{BLOCK, MAX_LEVELS, Result, blocks, ensure, parallel};

/// In a column of many levels, a level with fewer rows than this is rare.
const MIN_LEVEL_ROWS: usize = 5;

/// The columns as a model keeps them, and how to read a table's categories in their terms.
#[derive(Default)]
pub struct Kept {
    pub features: Vec<Feature>,
    pub recodings: Arc<[Option<Recoding>]>,
    /// The categories that lose the levels of most of their rows, or of any if ordered, each with that share.
    pub mostly_ignored: Vec<(usize, f64)>,
}

impl Kept {
    pub fn choose(table: &Table, data: &Dataset) -> Result<Self> {
        let Some(mut features) = table.features().map(<[Feature]>::to_vec) else {
            let features = vec![Feature::default(); table.n_columns()];
            return Ok(Self { features, ..Self::default() });
        };
        let n_categories = features.iter().filter(|feature| feature.is_category()).count();
        let keep = |(column, feature): (usize, &mut Feature)| {
            if !feature.is_category() {
                (feature.levels, feature.ordered) = Default::default();
                return Ok((None, None));
            }
            let counts = count_rows(table, column, feature.levels.len(), &data.weights);
            let kept = choose_levels(table, column, feature, &counts, data);
            let recoding = Recoding::keeping(&kept, feature);
            feature.levels = kept.iter().map(|&level| feature.levels[level].clone()).collect();
            ensure!(
                Label::are_distinct(&feature.levels),
                "{} has a repeated or non-finite level; list each value once",
                feature.title(column)
            );
            let n_present: usize = counts.iter().sum();
            let n_lost = n_present - kept.iter().map(|&level| counts[level]).sum::<usize>();
            // The commonest level is often a default, such as "none", and the rest is what matters.
            let n_others = n_present - counts.iter().max().unwrap_or(&0);
            let is_serious = n_lost > if feature.ordered { 0 } else { n_others / 2 };
            Ok((Some(recoding), is_serious.then(|| (column, n_lost as f64 / n_present as f64))))
        };
        let work = 2 * n_categories * table.n_rows();
        let chosen = parallel::map(features.iter_mut().enumerate(), work, keep);
        let (recodings, lost): (Vec<_>, Vec<_>) = chosen.into_iter().collect::<Result<_>>()?;
        let mostly_ignored = lost.into_iter().flatten().collect();
        let recodings = if n_categories == 0 { Arc::default() } else { recodings.into() };
        Ok(Self { features, recodings, mostly_ignored })
    }
}

/// How many rows of positive weight each level has.
fn count_rows(table: &Table, column: usize, n_levels: usize, weights: &[f64]) -> Vec<usize> {
    let mut counts = vec![0; n_levels];
    let mut codes = vec![0.0; BLOCK.min(table.n_rows())];
    for block in blocks(table.n_rows()) {
        table.read(column, block.start, &mut codes[..block.len()]);
        for (&code, &weight) in codes.iter().zip(&weights[block]) {
            if let Some(level) = level_of(code, n_levels) {
                counts[level] += usize::from(weight > 0.0);
            }
        }
    }
    counts
}

/// The levels to keep, in the model's order: as given if they are ordered, else by value.
fn choose_levels(
    table: &Table,
    column: usize,
    feature: &Feature,
    counts: &[usize],
    data: &Dataset,
) -> Vec<usize> {
    let in_order = |a: &usize, b: &usize| {
        if feature.ordered { a.cmp(b) } else { feature.levels[*a].compare(&feature.levels[*b]) }
    };
    // An ordered category keeps its unseen levels too, since their rank says which way they go.
    let mut kept: Vec<usize> =
        (0..counts.len()).filter(|&level| feature.ordered || counts[level] > 0).collect();
    let can_fit_noise = !feature.ordered && kept.len() > FEW_LEVELS;
    if can_fit_noise {
        kept.retain(|&level| counts[level] > 1);
    }
    if kept.len() > MAX_LEVELS {
        kept.sort_by(|a, b| counts[*b].cmp(&counts[*a]).then_with(|| in_order(a, b)));
        kept.truncate(MAX_LEVELS);
    }
    kept.sort_by(in_order);
    if can_fit_noise && !are_rare_levels_informative(table, (column, feature), &kept, counts, data)
    {
        kept.retain(|&level| counts[level] >= MIN_LEVEL_ROWS);
    }
    kept
}

/// Whether the rows of each rare level among `levels` agree well enough to predict its next row.
fn are_rare_levels_informative(
    table: &Table,
    (column, feature): (usize, &Feature),
    levels: &[usize],
    counts: &[usize],
    data: &Dataset,
) -> bool {
    /// At this mean squared z-score, a level of three rows is as much signal as noise.
    const LEAST_MEAN_SCORE: f64 = 1.5;
    let rare: Vec<usize> =
        levels.iter().copied().filter(|&level| counts[level] < MIN_LEVEL_ROWS).collect();
    // The share of rows alone in their level is the share of new rows that will have a new one.
    // Where it is high, the column is an ID, and levels that repeat are copies of a row.
    let n_alone = counts.iter().filter(|&&count| count == 1).count();
    if rare.is_empty() || 5 * n_alone > counts.iter().sum() {
        return false;
    }
    let only_rare = table.recoded(Recoding::keeping(&rare, feature).only_for(column));
    let spread: f64 = squared_z_scores(&only_rare, column, rare.len(), data).iter().sum();
    spread >= chance_spread(rare.len()).max(LEAST_MEAN_SCORE * rare.len() as f64)
}
