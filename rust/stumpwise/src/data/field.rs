//! One value of a request, before a model has read it as a number.

use std::time::{Duration, SystemTime};

use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use jiff::{SignedDuration, Span, SpanRelativeTo};

use super::feature::{Kind, Label};

/// A value for a named column, as [`Model::encode`](crate::Model::encode) takes it. Most types convert with `into`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Field<'a> {
    /// No value. `None` and NaN become this.
    Missing,
    /// A whole number. A truth value is 0 or 1.
    Integer(i128),
    /// Any other number.
    Number(f64),
    /// A level, or a date, time or duration in ISO 8601: `2024-01-31`, `2024-01-31T09:30:00Z`, `09:30` or `PT90M`.
    Text(&'a str),
    /// A date, time or duration, in the seconds that its [`Kind`] describes.
    Seconds(Kind, f64),
}

macro_rules! conversions {
    ($($($type:ty),+ => |$value:ident| $field:expr;)*) => {$($(
        impl<'a> From<$type> for Field<'a> {
            fn from($value: $type) -> Self {
                $field
            }
        }
    )+)*};
}
conversions! {
    bool, i8, i16, i32, i64, u8, u16, u32, u64 => |value| Self::Integer(value.into());
    usize => |value| Self::Integer(value as i128);
    f32 => |value| f64::from(value).into();
    f64 => |value| if value.is_nan() { Self::Missing } else { Self::Number(value) };
    &'a str, &'a String => |text| Self::Text(text);
    Duration => |length| Self::Seconds(Kind::Duration, length.as_secs_f64());
    SystemTime => |moment| {
        let since = moment.duration_since(SystemTime::UNIX_EPOCH);
        let seconds = since.map_or_else(|before| -before.duration().as_secs_f64(), |after| after.as_secs_f64());
        Self::Seconds(Kind::DatetimeUtc, seconds)
    };
    &'a Label => |label| match label {
        Label::Bool(value) => (*value).into(),
        Label::Integer(value) => (*value).into(),
        Label::Number(value) => (*value).into(),
        Label::Text(text) => text.into(),
    };
}

impl<'a, T: Into<Field<'a>>> From<Option<T>> for Field<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

impl<'a> Field<'a> {
    /// A list or an object is none.
    pub(crate) fn from_json(value: &'a serde_json::Value) -> Option<Self> {
        match value {
            serde_json::Value::Null => Some(Self::Missing),
            serde_json::Value::Bool(value) => Some((*value).into()),
            serde_json::Value::String(text) => Some(text.into()),
            other => {
                other.as_number()?.as_i128().map(Self::Integer).or(other.as_f64().map(Self::from))
            }
        }
    }

    /// The date, time or large number that Python spelled as this level.
    pub(crate) fn spelled(level: &str) -> Option<Self> {
        let (kind, text) = level.strip_prefix('<')?.strip_suffix('>')?.split_once(' ')?;
        let of_seconds = |kind| Some(Self::Seconds(kind, text.strip_suffix('s')?.parse().ok()?));
        // One in UTC is spelled without its zone.
        let of_date = |kind| Some(Self::Seconds(kind, parse_seconds(Kind::Datetime, text)?));
        match kind {
            "number" => {
                text.parse().map(Self::Integer).or_else(|_| text.parse().map(Self::Number)).ok()
            }
            "datetime" => of_date(Kind::Datetime),
            "datetime_utc" => of_date(Kind::DatetimeUtc),
            "duration" => of_seconds(Kind::Duration),
            "time" => of_seconds(Kind::Time),
            _ => None,
        }
    }

    /// Its number in a column of this kind, unless it is of another.
    pub(crate) fn number(self, kind: Kind) -> Option<f64> {
        match (self, kind) {
            (Self::Missing, _) => Some(f64::NAN),
            (Self::Integer(value), Kind::Number) => Some(value as f64),
            (Self::Number(value), Kind::Number) => Some(value),
            (Self::Text(text), _) => parse_seconds(kind, text),
            (Self::Seconds(own, seconds), _) if own == kind => Some(seconds),
            _ => None,
        }
    }
}

fn parse_seconds(kind: Kind, text: &str) -> Option<f64> {
    let length: SignedDuration = match kind {
        Kind::Datetime | Kind::DatetimeUtc => {
            let pieces = Pieces::parse(text).ok()?;
            let offset = pieces.to_numeric_offset();
            if offset.is_some() != (kind == Kind::DatetimeUtc) {
                return None;
            }
            let moment = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
            offset.unwrap_or(Offset::UTC).to_timestamp(moment).ok()?.as_duration()
        }
        Kind::Time => text.parse::<Time>().ok()?.duration_since(Time::midnight()),
        Kind::Duration => {
            text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?
        }
        Kind::Number | Kind::Category => return None,
    };
    // Whole seconds and then the fraction, as in Python, so that both get the same float.
    let (nanoseconds, second) = (length.as_nanos(), 1_000_000_000);
    Some(nanoseconds.div_euclid(second) as f64 + nanoseconds.rem_euclid(second) as f64 / 1e9)
}
