//! Turns named values into the numbers that a model's features take.

use std::collections::HashMap;

use super::feature::{Feature, Kind, Label, UNKNOWN_LEVEL};
use super::field::Field;
use crate::util::{Error, Result, ensure};

/// The columns that a model reads, by name.
pub struct Encoder {
    places: HashMap<String, usize>,
    columns: Vec<ColumnEncoder>,
}

struct ColumnEncoder {
    index: usize,
    /// What its values or levels are. `Category` stands for text.
    kind: Kind,
    /// A category's codes.
    texts: HashMap<String, f64>,
    numbers: HashMap<Key, f64>,
}

/// Equal for equal numbers, and exact for integers that a float cannot hold.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Whole(i128),
    Bits(u64),
}

impl Key {
    fn of(field: Field, kind: Kind) -> Option<Self> {
        let value = field.number(kind)?;
        Some(match field {
            Field::Integer(value) => Self::Whole(value),
            // Python spells such levels to the microsecond.
            _ if kind != Kind::Number => Self::Whole((value * 1e6).round() as i128),
            _ if value as i128 as f64 == value => Self::Whole(value as i128),
            _ => Self::Bits(value.to_bits()),
        })
    }
}

impl ColumnEncoder {
    fn new(index: usize, feature: &Feature) -> Self {
        let fields = Vec::from_iter(feature.levels.iter().map(|level| match level {
            Label::Text(text) => Field::spelled(text).unwrap_or(Field::Text(text)),
            number => number.into(),
        }));
        let kind_of = |field: &Field| match field {
            Field::Seconds(kind, _) => *kind,
            Field::Text(_) => Kind::Category,
            _ => Kind::Number,
        };
        // Text may look like another kind, but a column has only one.
        let mut kinds = fields.iter().map(kind_of);
        let first = kinds.next().unwrap_or(feature.kind);
        let kind = if kinds.all(|kind| kind == first) { first } else { Kind::Category };
        let (mut texts, mut numbers) = (HashMap::new(), HashMap::new());
        for ((level, field), code) in feature.levels.iter().zip(fields).zip(0u32..) {
            match level {
                Label::Text(text) if kind == Kind::Category => {
                    texts.insert(text.clone(), code.into())
                }
                _ => {
                    Key::of(field, kind_of(&field)).and_then(|key| numbers.insert(key, code.into()))
                }
            };
        }
        Self { index, kind, texts, numbers }
    }

    /// There is no number for a field of the wrong kind.
    fn encode(&self, feature: &Feature, field: Field) -> Option<f64> {
        if !feature.is_category() {
            return field.number(self.kind);
        }
        let code = match field {
            _ if field == Field::Missing || feature.levels.is_empty() => return Some(f64::NAN),
            Field::Text(text) if self.kind == Kind::Category => self.texts.get(text).copied(),
            // Levels given in Rust may mix text and numbers.
            _ if self.kind == Kind::Category && self.numbers.is_empty() => return None,
            _ => {
                let kind = if self.kind == Kind::Category { Kind::Number } else { self.kind };
                let after_cast = || match field {
                    Field::Number(value) => Some(feature.code_after_cast(&Label::Number(value))),
                    _ => None,
                };
                self.numbers.get(&Key::of(field, kind)?).copied().or_else(after_cast)
            }
        };
        Some(code.filter(|code| !code.is_nan()).unwrap_or(UNKNOWN_LEVEL.into()))
    }

    fn refusal(&self, feature: &Feature, found: impl std::fmt::Debug) -> Error {
        let expected = match self.kind {
            Kind::Number => "a number",
            Kind::Category => "text",
            Kind::Datetime => "a date without a time zone, as in 2024-01-31 or 2024-01-31T09:30",
            Kind::DatetimeUtc => "a date with a time zone, as in 2024-01-31T09:30Z",
            Kind::Duration => "a duration, as in PT90M",
            Kind::Time => "a time of day, as in 09:30",
        };
        Error::Input(format!(
            "{} is {found:?}; pass {expected}, as in training",
            feature.title(self.index)
        ))
    }
}

impl Encoder {
    /// There is none unless each column in use has a name of its own.
    pub fn new(features: &[Feature], used: &[usize]) -> Option<Self> {
        let names = used.iter().map(|&index| features[index].name.clone()).zip(0..);
        let places: HashMap<_, _> =
            names.map(|(name, place)| Some((name?, place))).collect::<Option<_>>()?;
        let columns = used.iter().map(|&index| ColumnEncoder::new(index, &features[index]));
        (places.len() == used.len()).then(|| Self { places, columns: columns.collect() })
    }

    /// `read` gives a value as a field, if it can be one.
    pub fn encode<'a, T: std::fmt::Debug>(
        &self,
        features: &[Feature],
        fields: impl IntoIterator<Item = (&'a str, T)>,
        read: impl Fn(&T) -> Option<Field<'a>>,
    ) -> Result<Vec<f64>> {
        let (mut row, mut is_given) =
            (vec![f64::NAN; features.len()], vec![false; self.columns.len()]);
        for (name, value) in fields {
            let Some(&place) = self.places.get(name) else { continue };
            let column = &self.columns[place];
            let feature = &features[column.index];
            let number = read(&value).and_then(|field| column.encode(feature, field));
            row[column.index] = number.ok_or_else(|| column.refusal(feature, value))?;
            is_given[place] = true;
        }
        for (&ColumnEncoder { index, .. }, is_given) in self.columns.iter().zip(is_given) {
            ensure!(
                is_given,
                "the row lacks {}; give it, as null or None if it has no value",
                features[index].title(index)
            );
        }
        Ok(row)
    }
}
