//! A model's JSON, field by field. The types in memory can change, as long as these names do not.
//!
//! A field that a later version adds is left out at its default, so older readers open what they can.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::data::{Feature, Kind, Label, Question, Test};
use crate::model::{
    Axis, Bins, Combine, Ensemble, Leaf, Node, Role, Round, Split, StopReason, Tally, Term, Tree,
    Vote,
};
use crate::options::Options;

/// The oldest version that can hold the model.
pub fn least_version(model: &Ensemble) -> u64 {
    let needs_three = model.is_compact()
        || model.stop_reason == StopReason::Callback
        || model.options.needs_format_three();
    let needs_two = model.features.iter().any(|feature| feature.ordered)
        || model.rounds.iter().any(|round| round.edge.is_some())
        || model.splits().any(|split| split.digits.is_some());
    if model.options.method.is_additive() {
        4 + u64::from(model.terms.iter().flat_map(|term| &term.axes).any(|axis| axis.has_others))
    } else if needs_three {
        3
    } else {
        1 + u64::from(needs_two)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Serialises a type as the mirror that follows it. The compiler checks that the two agree.
macro_rules! wire {
    ($($type:ident: $name:literal => #[$serde:meta] $keyword:ident $body:tt)*) => {$(
        const _: () = {
            #[derive(Serialize, Deserialize)]
            #[serde(remote = $name)]
            #[$serde]
            $keyword Wire $body

            impl Serialize for $type {
                fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                    Wire::serialize(self, out)
                }
            }

            impl<'de> Deserialize<'de> for $type {
                fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                    Wire::deserialize(input)
                }
            }
        };
    )*};
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ensemble", deny_unknown_fields)]
struct EnsembleWire {
    features: Vec<Feature>,
    classes: Vec<Label>,
    intercept: Vec<f64>,
    combine: Combine,
    probability_scale: f64,
    options: Options,
    stop_reason: StopReason,
    attempts: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    error_goal: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    source_columns: Vec<usize>,
    #[serde(default, skip_serializing)]
    metadata: Value,
    #[serde(skip_serializing)]
    rounds: Vec<Round>,
    #[serde(default, skip_serializing_if = "is_default")]
    terms: Vec<Term>,
    /// These are beside the model in its file, where older readers pass over them.
    #[serde(skip)]
    tallies: Vec<Tally>,
}

/// An ensemble as it is written. It can get other metadata without being copied.
#[derive(Serialize)]
pub struct Annotated<'a> {
    #[serde(flatten, with = "EnsembleWire")]
    ensemble: &'a Ensemble,
    metadata: &'a Value,
    rounds: &'a [Round],
}

impl<'a> Annotated<'a> {
    pub fn new(ensemble: &'a Ensemble, metadata: &'a Value) -> Self {
        Self { ensemble, metadata, rounds: &ensemble.rounds }
    }
}

impl Serialize for Ensemble {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Annotated::new(self, &self.metadata).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Ensemble {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        EnsembleWire::deserialize(input)
    }
}

impl Serialize for Label {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(value) => value.serialize(out),
            Self::Integer(value) => value.serialize(out),
            Self::Number(value) => value.serialize(out),
            Self::Text(value) => value.serialize(out),
        }
    }
}

impl<'de> Deserialize<'de> for Label {
    // An untagged enum cannot read a float once any crate turns on serde_json's `arbitrary_precision`.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let label = match Value::deserialize(input)? {
            Value::Bool(value) => Some(Self::Bool(value)),
            Value::String(value) => Some(Self::Text(value)),
            other => other.as_i64().map(Self::Integer).or(other.as_f64().map(Self::Number)),
        };
        label.ok_or_else(|| D::Error::custom("a label must be text, a number or a truth value"))
    }
}

wire! {
    Feature: "Feature" => #[serde(deny_unknown_fields)] struct {
        #[serde(default, skip_serializing_if = "is_default")] name: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")] kind: Kind,
        #[serde(default, skip_serializing_if = "is_default")] levels: Vec<Label>,
        #[serde(default, skip_serializing_if = "is_default")] ordered: bool,
    }
    Round: "Round" => #[serde(deny_unknown_fields)] struct {
        attempt: usize,
        weight: f64,
        decay: f64,
        error: f64,
        #[serde(default, skip_serializing_if = "is_default")] edge: Option<f64>,
        loss: f64,
        #[serde(default, skip_serializing_if = "is_default")] validation_loss: Option<f64>,
        trees: Vec<Tree>,
    }
    Tree: "Tree" => #[serde(deny_unknown_fields)] struct { output: usize, nodes: Vec<Node> }
    Node: "Node" => #[serde(deny_unknown_fields)] struct { cover: f64, weight: f64, rows: usize, role: Role }
    Split: "Split" => #[serde(deny_unknown_fields)] struct {
        question: Question,
        gain: f64,
        children: [usize; 2],
        #[serde(default, skip_serializing_if = "is_default")] digits: Option<u8>,
    }
    Question: "Question" => #[serde(deny_unknown_fields)] struct { feature: usize, test: Test, missing_left: bool }
    Leaf: "Leaf" => #[serde(deny_unknown_fields)] struct {
        vote: Vote,
        #[serde(default, skip_serializing_if = "is_default")] shares: Vec<(u32, f64)>,
        #[serde(default, skip_serializing_if = "is_default")] variance: Option<f64>,
    }
    Term: "Term" => #[serde(deny_unknown_fields)] struct {
        axes: Vec<Axis>,
        scores: Vec<f64>,
        rows: Vec<usize>,
        #[serde(default, skip_serializing_if = "is_default")] spread: Vec<f64>,
        #[serde(default, skip_serializing_if = "is_default")] event_rates: Vec<f64>,
    }
    Tally: "Tally" => #[serde(deny_unknown_fields)] struct {
        feature: usize,
        #[serde(default, skip_serializing_if = "is_default")] ends: Vec<Test>,
        rows: Vec<usize>,
        #[serde(default, skip_serializing_if = "is_default")] range: Option<[f64; 2]>,
    }
    Axis: "Axis" => #[serde(deny_unknown_fields)] struct {
        feature: usize,
        bins: Bins,
        #[serde(default, skip_serializing_if = "is_default")] has_others: bool,
    }
    Bins: "Bins" => #[serde(rename_all = "snake_case", deny_unknown_fields)] enum {
        Intervals { thresholds: Vec<f64>, range: [f64; 2] },
        Levels(Vec<u16>),
    }
    Role: "Role" => #[serde(rename_all = "snake_case")] enum { Split(Split), Leaf(Leaf) }
    Test: "Test" => #[serde(rename_all = "snake_case")] enum { AtMost(f64), NegativeInfinity, Present, In(Vec<u32>) }
    Vote: "Vote" => #[serde(rename_all = "snake_case")] enum { Class(u32), Score(f64), Scores(Vec<f64>) }
    Combine: "Combine" => #[serde(rename_all = "snake_case")] enum { Sum, Median }
    Kind: "Kind" => #[serde(rename_all = "snake_case")] enum {
        Number, Category, Datetime, DatetimeUtc, Duration, Time,
    }
    StopReason: "StopReason" => #[serde(rename_all = "snake_case")] enum {
        NEstimators, EarlyStopping, PerfectFit, Chance, Underflow, OneClass, GoalMet, Callback,
    }
}
