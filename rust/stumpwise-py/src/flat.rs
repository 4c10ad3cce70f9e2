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
    let splits = || tree.nodes.iter().map(Node::split);
    let leaves = || tree.nodes.iter().map(Node::leaf);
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
    let (scores, raw_values): (Vec<_>, Vec<_>) =
        leaves().map(|leaf| leaf.map(cast).unwrap_or_default()).unzip();
    let rules = || splits().map(|split| split.map(|split| &split.question));
    let levels =
        |rule: &Question| if let Test::In(all) = &rule.test { Some(all.clone()) } else { None };
    let class = |leaf: &Leaf| if let Vote::Class(class) = leaf.vote { class as isize } else { -1 };
    let threshold = |rule: &Question| rule.test.threshold().unwrap_or(f64::NAN);
    let weighted = |&value| model.final_value(round, value);
    array!("left", splits().map(|split| split.map_or(-1, |split| split.children[0] as isize)));
    array!("right", splits().map(|split| split.map_or(-1, |split| split.children[1] as isize)));
    array!("feature", rules().map(|rule| rule.map_or(-2, |rule| rule.feature as isize)));
    array!("threshold", rules().map(|rule| rule.map_or(-2.0, threshold)));
    array!("missing_left", rules().map(|rule| rule.is_some_and(|rule| rule.missing_left)));
    array!("gain", splits().map(|split| split.map_or(0.0, |split| split.gain)));
    array!("cover", tree.nodes.iter().map(|node| node.cover));
    array!("weight", tree.nodes.iter().map(|node| node.weight));
    array!("rows", tree.nodes.iter().map(|node| node.rows as isize));
    array!("score", scores);
    array!("voted_class", leaves().map(|leaf| leaf.map_or(-1, class)));
    array!("variance", leaves().map(|leaf| leaf.and_then(|own| own.variance).unwrap_or(f64::NAN)));
    let values = raw_values.iter().map(|raw| Vec::from_iter(raw.iter().map(weighted)));
    let proportions = leaves().map(|leaf| leaf.map_or(&[][..], |leaf| &leaf.shares));
    out.set_item("levels", Vec::from_iter(rules().map(|rule| rule.and_then(levels))))?;
    out.set_item("values", Vec::from_iter(values))?;
    out.set_item("raw_values", raw_values)?;
    out.set_item("proportions", Vec::from_iter(proportions))?;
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
                let test = Test::AtMost(self.threshold[at]);
                let question = Question { feature, test, missing_left };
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
