//! What a column holds.

use std::cmp::Ordering;
use std::fmt;

use crate::util::{ROUNDER, ordered_bits};

/// A class label, or one level of a category.
#[derive(Clone, Debug, PartialEq)]
pub enum Label {
    /// A truth value.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A finite number.
    Number(f64),
    /// Text.
    Text(String),
}

impl Label {
    /// Orders by value, numbers before text, so that the order of levels never matters.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        // The whole number tells apart the integers that a float cannot.
        fn key(label: &Label) -> (Option<&str>, i64, i64) {
            match *label {
                Label::Bool(value) => (None, ordered_bits(value.into()), value.into()),
                Label::Integer(value) => (None, ordered_bits(value as f64), value),
                Label::Number(value) => (None, ordered_bits(value + 0.0), value as i64),
                Label::Text(ref text) => (Some(text), 0, 0),
            }
        }
        key(self).cmp(&key(other))
    }

    /// Whether `labels` are all different, and fit for a model file.
    pub(crate) fn are_distinct(labels: &[Self]) -> bool {
        let mut sorted: Vec<&Self> = labels.iter().collect();
        sorted.sort_by(|a, b| a.compare(b));
        labels.iter().all(|label| !matches!(label, Self::Number(value) if !value.is_finite()))
            && sorted.windows(2).all(|pair| pair[0].compare(pair[1]).is_ne())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(out),
            Self::Integer(value) => value.fmt(out),
            Self::Number(value) => value.fmt(out),
            Self::Text(value) => value.fmt(out),
        }
    }
}

macro_rules! labels {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Label {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
labels!(&str => Text, String => Text, &String => Text, i64 => Integer, f64 => Number, bool => Bool);

/// How a column's numbers are to be read. NaN is always a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A plain number.
    #[default]
    Number,
    /// An index into the feature's levels. Anything else is missing.
    Category,
    /// Seconds since 1970 on the wall clock.
    Datetime,
    /// Seconds since 1970 in UTC.
    DatetimeUtc,
    /// A length of time in seconds.
    Duration,
    /// Seconds since midnight.
    Time,
}

/// The description of one column. The default is an unnamed number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Feature {
    /// The column's name.
    pub name: Option<String>,
    /// How its numbers are read.
    pub kind: Kind,
    /// A category's levels. A model keeps those that it learned from, sorted by value, or all of
    /// them in their order if it is `ordered`.
    pub levels: Vec<Label>,
    /// Whether the levels ascend, so that splits keep neighbours together.
    pub ordered: bool,
}

impl Feature {
    /// A named column of numbers.
    pub fn number(name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..Self::default() }
    }

    /// A named column of indices into `levels`.
    pub fn category(name: &str, levels: impl IntoIterator<Item = impl Into<Label>>) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self { kind: Kind::Category, levels, ..Self::number(name) }
    }

    /// A category whose `levels` are given from the lowest to the highest.
    pub fn ordered_category(
        name: &str,
        levels: impl IntoIterator<Item = impl Into<Label>>,
    ) -> Self {
        Self { ordered: true, ..Self::category(name, levels) }
    }

    /// The number that stands for `level` in a table: its index, or NaN if it is unknown.
    ///
    /// It searches them one by one. A fitted model's [`encode`](crate::Model::encode) is faster, and checks the kind.
    pub fn code(&self, level: &Label) -> f64 {
        let index = self.levels.iter().position(|known| known.compare(level).is_eq());
        index.map_or_else(|| self.code_after_cast(level), |index| index as f64)
    }

    /// The code of the one level that equals `level` once either has been through `f32`, or NaN.
    pub(crate) fn code_after_cast(&self, level: &Label) -> f64 {
        let &Label::Number(value) = level else { return f64::NAN };
        // Beyond 2²⁴, neighbouring IDs share an f32.
        if value == value.trunc() {
            return f64::NAN;
        }
        let is_cast = |from: f64, to: f64| f64::from(from as f32) == to;
        let mut matches = self.levels.iter().enumerate().filter(|(_, known)| {
            matches!(**known, Label::Number(known) if is_cast(known, value) || is_cast(value, known))
        });
        match (matches.next(), matches.next()) {
            (Some((index, _)), None) => index as f64,
            _ => f64::NAN,
        }
    }

    /// Whether splits choose any set of its levels.
    pub(crate) fn is_unordered(&self) -> bool {
        self.is_category() && !self.ordered
    }

    pub(crate) fn is_category(&self) -> bool {
        self.kind == Kind::Category
    }

    /// The column as messages name it.
    pub(crate) fn title(&self, index: usize) -> String {
        let quoted = self.name.as_ref().map(|name| format!("{name:?}"));
        format!("column {}", quoted.unwrap_or_else(|| index.to_string()))
    }
}

/// The level that a table's number stands for, if any.
#[inline(always)]
pub fn level_of(code: f64, n_levels: usize) -> Option<usize> {
    let level = (code + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
    ((level < n_levels as u64) & (code + ROUNDER - ROUNDER == code)).then_some(level as usize)
}

/// What a table's code becomes when a model lacks its level. Trees take it as missing.
pub const UNKNOWN_LEVEL: f32 = -2.0;

/// Whether a category's code stands for a missing value, and not for a level, known or not.
#[inline(always)]
pub fn is_missing_code(code: f64) -> bool {
    code.is_nan() | (code == -1.0)
}
