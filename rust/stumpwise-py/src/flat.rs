//! Trees as flat arrays with an entry for each node: Python's one view of them, in both directions.

use numpy::PyArray1;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use stumpwise::{Leaf, Model, Node, Question, Role, Split, Test, Tree, Vote};

/// The fields of `stumpwise._model.flat.FlatTree`, for a tree of round number `round`.
pub fn flatten<'py>(
    py: Python<'py>,
    model: &Model,
    round: usize,
    tree: &Tree,
) -> PyResult<Bound<'py, PyDict>> {
    let out = PyDict::new(py);
    /// One entry for each node: `$value` where it is of `$kind`, else `$other`.
    macro_rules! entries {
        ($kind:ident($node:pat) => $value:expr, $other:expr) => {
            tree.nodes
                .iter()
                .map(|node| if let Role::$kind($node) = &node.role { $value } else { $other })
        };
    }
    macro_rules! array {
        ($name:literal, $entries:expr) => {
            out.set_item($name, PyArray1::from_iter(py, $entries))?
        };
    }
    let cast = |leaf: &Leaf| {
        let (mut first, mut values) = (None, Vec::new());
        leaf.vote.for_each(tree.output, model.n_scores(), |score, value| {
            first.get_or_insert(score as isize);
            values.push(value);
        });
        (first.unwrap_or(0), values)
    };
    let weighted =
        |leaf| cast(leaf).1.iter().map(|&value| model.final_value(round, value)).collect();
    let levels =
        |test: &Test| if let Test::In(levels) = test { Some(levels.clone()) } else { None };
    let class = |vote: &Vote| if let &Vote::Class(class) = vote { class as isize } else { -1 };
    array!("left", entries!(Split(split) => split.children[0] as isize, -1));
    array!("right", entries!(Split(split) => split.children[1] as isize, -1));
    array!("feature", entries!(Split(split) => split.question.feature as isize, -2));
    array!(
        "threshold",
        entries!(Split(split) => split.question.test.threshold().unwrap_or(f64::NAN), -2.0)
    );
    array!("missing_left", entries!(Split(split) => split.question.missing_left, false));
    array!("gain", entries!(Split(split) => split.gain, 0.0));
    array!("cover", tree.nodes.iter().map(|node| node.cover));
    array!("weight", tree.nodes.iter().map(|node| node.weight));
    array!("rows", tree.nodes.iter().map(|node| node.rows as isize));
    array!("score", entries!(Leaf(leaf) => cast(leaf).0, 0));
    array!("voted_class", entries!(Leaf(leaf) => class(&leaf.vote), -1));
    array!("variance", entries!(Leaf(leaf) => leaf.variance.unwrap_or(f64::NAN), f64::NAN));
    out.set_item(
        "levels",
        Vec::from_iter(entries!(Split(split) => levels(&split.question.test), None)),
    )?;
    out.set_item(
        "values",
        Vec::from_iter(entries!(Leaf(leaf) => weighted(leaf), Vec::<f64>::new())),
    )?;
    out.set_item("raw_values", Vec::from_iter(entries!(Leaf(leaf) => cast(leaf).1, vec![])))?;
    out.set_item(
        "proportions",
        Vec::from_iter(entries!(Leaf(leaf) => leaf.shares.clone(), vec![])),
    )?;
    Ok(out)
}

/// The same fields, for a tree of thresholds whose leaves each have a class or a value.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct FlatTree {
    children: Vec<Option<[usize; 2]>>,
    feature: Vec<usize>,
    threshold: Vec<f64>,
    digits: Vec<Option<u8>>,
    missing_left: Vec<bool>,
    gain: Vec<f64>,
    weight: Vec<f64>,
    rows: Vec<usize>,
    /// Each class's proportion, or the value.
    values: Vec<Vec<f64>>,
    voted_class: Vec<Option<u32>>,
    variance: Vec<Option<f64>>,
}

impl FlatTree {
    pub fn to_tree(&self) -> Tree {
        let role = |at: usize| match (self.children[at], self.voted_class[at]) {
            (Some(children), _) => {
                let (feature, missing_left) = (self.feature[at], self.missing_left[at]);
                let question =
                    Question { feature, test: Test::AtMost(self.threshold[at]), missing_left };
                Role::Split(Split {
                    question,
                    gain: self.gain[at],
                    children,
                    digits: self.digits[at],
                })
            }
            (None, Some(class)) => {
                let shares = (0..).zip(self.values[at].clone()).filter(|pair| pair.1 > 0.0);
                Role::Leaf(Leaf { shares: shares.collect(), ..Vote::Class(class).into() })
            }
            (None, None) => Role::Leaf(Leaf {
                variance: self.variance[at],
                ..Vote::Score(self.values[at][0]).into()
            }),
        };
        // Row counts stand in for the starting weights, which scikit-learn does not keep.
        let node = |(at, &rows): (usize, &usize)| {
            let cover = rows as f64 / self.rows[0] as f64;
            Node { cover, weight: self.weight[at], rows, role: role(at) }
        };
        Tree { output: 0, nodes: self.rows.iter().enumerate().map(node).collect() }
    }
}
