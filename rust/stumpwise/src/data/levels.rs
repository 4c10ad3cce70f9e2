//! Chooses the levels of a category column that a model keeps.

use std::sync::Arc;

use super::feature::{Feature, Label, level_of};
use super::table::Table;
use crate::base::error::{MAX_LEVELS, Result, ensure};
use crate::base::parallel::{self, BLOCK, blocks};

/// A column with at most this many levels is taken as it is. Larger ones can fit noise.
pub const FEW_LEVELS: usize = 32;
/// In a larger column, a level with fewer rows than this counts as missing.
const MIN_LEVEL_ROWS: usize = 5;

/// Maps a table's codes to a model's.
pub struct Recoding(Box<[f32]>);

/// The columns as a model keeps them, and how to read a table's categories in their terms.
#[derive(Default)]
pub struct Kept {
    pub features: Vec<Feature>,
    pub recodings: Arc<[Option<Recoding>]>,
}

impl Kept {
    pub fn choose(table: &Table, weights: &[f64]) -> Result<Self> {
        let plain = || vec![Feature::default(); table.n_columns()];
        let given = table.features().unwrap_or_default();
        let n_categories = given.iter().filter(|feature| feature.is_category()).count();
        let keep = |(column, given): (usize, &Feature)| {
            let chosen =
                given.is_category().then(|| Recoding::choose(table, column, given, weights));
            let (recoding, levels) = chosen.transpose()?.unzip();
            Ok((
                Feature {
                    name: given.name.clone(),
                    kind: given.kind,
                    levels: levels.unwrap_or_default(),
                },
                recoding,
            ))
        };
        let kept = parallel::map(given.iter().enumerate(), 2 * n_categories * table.n_rows(), keep);
        let (features, recodings): (Vec<_>, Vec<_>) = kept.into_iter().collect::<Result<_>>()?;
        Ok(Self {
            features: if features.is_empty() { plain() } else { features },
            recodings: if n_categories == 0 { Arc::default() } else { recodings.into() },
        })
    }
}

impl Recoding {
    /// Keeps the levels that rows of positive weight have, sorted by value, less the rare ones.
    fn choose(
        table: &Table,
        column: usize,
        feature: &Feature,
        weights: &[f64],
    ) -> Result<(Self, Vec<Label>)> {
        let levels = &feature.levels;
        let mut counts = vec![0usize; levels.len()];
        let mut codes = vec![0.0; BLOCK.min(table.n_rows())];
        for block in blocks(table.n_rows()) {
            table.read(column, block.start, &mut codes[..block.len()]);
            for (&code, &weight) in codes.iter().zip(&weights[block]) {
                if let Some(level) = level_of(code, levels.len()) {
                    counts[level] += usize::from(weight > 0.0);
                }
            }
        }
        let by_value = |a: &usize, b: &usize| levels[*a].compare(&levels[*b]);
        let mut kept: Vec<usize> = (0..levels.len()).filter(|&level| counts[level] > 0).collect();
        if kept.len() > FEW_LEVELS {
            kept.retain(|&level| counts[level] >= MIN_LEVEL_ROWS);
        }
        if kept.len() > MAX_LEVELS {
            kept.sort_by(|a, b| counts[*b].cmp(&counts[*a]).then_with(|| by_value(a, b)));
            kept.truncate(MAX_LEVELS);
        }
        kept.sort_by(by_value);
        let mut codes = vec![f32::NAN; levels.len()];
        kept.iter().zip(0u16..).for_each(|(&level, code)| codes[level] = code.into());
        let kept: Vec<Label> = kept.iter().map(|&level| levels[level].clone()).collect();
        ensure!(
            Label::are_distinct(&kept),
            Input,
            "{} has a repeated or non-finite level; list each value once",
            feature.title(column)
        );
        Ok((Self(codes.into()), kept))
    }

    pub fn apply(&self, codes: &mut [f64]) {
        for code in codes {
            *code = level_of(*code, self.0.len()).map_or(f64::NAN, |level| self.0[level].into());
        }
    }
}
