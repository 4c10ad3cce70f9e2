//! Maps a table's category codes to a model's.

use std::sync::Arc;

use super::feature::{Feature, Kind, Label, UNKNOWN_LEVEL, is_missing_code, level_of};
use super::field::Field;
use crate::util::{Result, ensure};

/// The model's code for each of the table's, or NaN for a level that the model lacks.
pub struct Recoding {
    codes: Box<[f32]>,
    /// What such a level becomes. An ordered category is binned as a number, so there it is NaN.
    unknown: f64,
}

fn unknown_code(feature: &Feature) -> f64 {
    if feature.ordered { f64::NAN } else { UNKNOWN_LEVEL.into() }
}

impl Recoding {
    /// Numbers `kept`, some of the feature's levels, from 0.
    pub fn keeping(kept: &[usize], feature: &Feature) -> Self {
        let mut codes = vec![f32::NAN; feature.levels.len()];
        kept.iter().zip(0u16..).for_each(|(&level, code)| codes[level] = code.into());
        Self { codes: codes.into(), unknown: unknown_code(feature) }
    }

    /// Matches the levels by value.
    fn between(given: &Feature, trained: &Feature) -> Self {
        let known = &trained.levels;
        let mut sorted: Vec<usize> = (0..known.len()).collect();
        sorted.sort_by(|&a, &b| known[a].compare(&known[b]));
        let code = |level| match sorted.binary_search_by(|&code| known[code].compare(level)) {
            Ok(place) => sorted[place] as f32,
            Err(_) => trained.code_after_cast(level) as f32,
        };
        Self { codes: given.levels.iter().map(code).collect(), unknown: unknown_code(trained) }
    }

    /// How to read a table with the `given` features for a model that was `trained` on others.
    pub fn for_model(given: &[Feature], trained: &[Feature]) -> Result<Vec<Option<Self>>> {
        let mut recodings = Vec::new();
        for (column, (given, trained)) in given.iter().zip(trained).enumerate() {
            if let (Some(found), Some(expected)) = (&given.name, &trained.name) {
                ensure!(
                    found == expected,
                    "column {column} of X is {found:?}, but was {expected:?} in training; pass the same columns in the same order"
                );
            }
            // Dates and times are plain numbers of seconds too.
            let is_number =
                |kind: Kind, other: Kind| kind == Kind::Number && other != Kind::Category;
            ensure!(
                given.kind == trained.kind
                    || is_number(given.kind, trained.kind)
                    || *given == Feature::default(),
                "{} is of kind {:?}, but was {:?} in training; describe it as it was then",
                trained.title(column),
                given.kind,
                trained.kind
            );
            let is_text = |level: &Label| matches!(level, Label::Text(text) if Field::spelled(text).is_none());
            let [has_text, had_text] = [given, trained].map(|own| own.levels.iter().any(is_text));
            ensure!(
                has_text == had_text || given.levels.is_empty() || trained.levels.is_empty(),
                "{} has levels of another kind than in training, where the first was {:?}; convert them",
                trained.title(column),
                trained.levels[0]
            );
            // An ordered category is binned as a number, so even its own codes need a check.
            if given.is_category() || trained.ordered {
                let given = if given.is_category() { given } else { trained };
                recodings.resize_with(column, || None);
                recodings.push(Some(Self::between(given, trained)));
            }
        }
        Ok(recodings)
    }

    /// Keeps an unknown level of an ordered category apart from missing values, for a table that is not binned.
    pub fn marking_unknown(self) -> Self {
        Self { unknown: UNKNOWN_LEVEL.into(), ..self }
    }

    /// The recodings of a table in which only `column` has one.
    pub fn only_for(self, column: usize) -> Arc<[Option<Self>]> {
        (0..column).map(|_| None).chain([Some(self)]).collect()
    }

    pub fn apply(&self, codes: &mut [f64]) {
        for code in codes {
            let known = level_of(*code, self.codes.len())
                .map_or(f64::NAN, |level| self.codes[level].into());
            *code = if known.is_nan() && !is_missing_code(*code) { self.unknown } else { known };
        }
    }
}
