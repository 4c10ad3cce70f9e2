//! Models that a fit would rarely give, built by hand and checked against the definition.

use ndarray::{Axis, s};
use proptest::prelude::*;

use crate::{
    Ensemble, Feature, Leaf, Method, Model, Node, Options, Output, Question, Role, Round, Split,
    Table, Target, Test, Tree, Vote,
};

const VALUES: [f64; 7] = [f64::NEG_INFINITY, 0.0, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN];

fn model_of(features: Vec<Feature>, n_classes: u32, trees: Vec<Tree>) -> Model {
    let classes: Vec<u32> = (0..n_classes).collect();
    let values: Vec<f64> = classes.iter().copied().map(f64::from).collect();
    let table = Table::from_rows(&values, 1).unwrap();
    let start = crate::fit(&Options::new(Method::Samme), &table, Target::Classes(&classes));
    let round = |(attempt, tree)| Round { attempt, trees: vec![tree], ..Round::new(0.7, 0.1) };
    let rounds: Vec<Round> = trees.into_iter().enumerate().map(round).collect();
    let attempts = rounds.len();
    Model::new(Ensemble { features, rounds, attempts, ..start.unwrap().into_ensemble() }).unwrap()
}

/// Starts from one leaf. Each step splits a leaf, and gives both children's covers and votes.
fn grow(steps: impl IntoIterator<Item = (usize, Question, [(f64, Vote); 2])>) -> Tree {
    let leaf =
        |(cover, vote)| Node { cover, weight: 1.0, rows: 1, role: Role::Leaf(Leaf::from(vote)) };
    let (mut nodes, mut leaves) = (vec![leaf((1.0, Vote::Class(1)))], vec![0]);
    for (choice, question, new) in steps {
        let children = [nodes.len(), nodes.len() + 1];
        let parent = leaves.remove(leaves.len() - 1 - choice % leaves.len());
        nodes[parent].role = Role::Split(Split { question, gain: 1.0, children, digits: None });
        nodes.extend(new.map(leaf));
        leaves.extend(children);
    }
    Tree { output: 0, nodes }
}

/// Trees on a category of three levels and four numbers.
fn any_tree(n_classes: u32) -> impl Strategy<Value = Tree> {
    let number = prop_oneof![
        6 => (0..3).prop_map(|cut| Test::AtMost(f64::from(cut))),
        1 => Just(Test::Present),
        1 => Just(Test::NegativeInfinity),
    ];
    let levels = prop::sample::subsequence(vec![0, 1, 2], 0..=3).prop_map(Test::In);
    let asked = prop_oneof![1 => (Just(0), levels), 4 => (1..5usize, number)];
    let question = (asked, any::<bool>()).prop_map(|((feature, test), missing_left)| Question {
        feature,
        test,
        missing_left,
    });
    let n_scores = crate::data::n_scores(n_classes as usize);
    let vote = prop_oneof![
        (0..n_classes).prop_map(Vote::Class),
        (-2.0..2.0).prop_map(Vote::Score),
        prop::collection::vec(-2.0..2.0, n_scores).prop_map(Vote::Scores),
    ];
    let child = (prop_oneof![1 => Just(0.0), 3 => 0.0..1.0], vote);
    let step = (0..3usize, question, [child.clone(), child]);
    prop_oneof![prop::collection::vec(step.clone(), 0..2), prop::collection::vec(step, 2..20)]
        .prop_map(grow)
}

/// The tree's mean vote on `score` when only the features in the bits of `known` are known.
fn expected(tree: &Tree, node: usize, row: &[f64], known: usize, score: (usize, usize)) -> f64 {
    match &tree.nodes[node].role {
        Role::Leaf(leaf) => {
            let mut amounts = vec![0.0; score.1];
            leaf.vote.for_each(0, score.1, |score, amount| amounts[score] = amount);
            crate::util::centre(&mut amounts);
            amounts[score.0]
        }
        Role::Split(Split { question, children, .. }) => {
            let [left, right] = children.map(|child| expected(tree, child, row, known, score));
            let covers = children.map(|child| tree.nodes[child].cover);
            if known >> question.feature & 1 == 1 {
                if question.goes_left(row[question.feature], 3) { left } else { right }
            } else if covers == [0.0; 2] {
                (left + right) / 2.0
            } else {
                (covers[0] * left + covers[1] * right) / (covers[0] + covers[1])
            }
        }
    }
}

/// The five Shapley values by their definition, and then the bias.
fn brute_force(model: &Model, row: &[f64], score: usize) -> Vec<f64> {
    const WEIGHT_BY_SIZE: [f64; 5] = [1.0 / 5.0, 1.0 / 20.0, 1.0 / 30.0, 1.0 / 20.0, 1.0 / 5.0];
    let worth = |known| {
        let vote = |tree| expected(tree, 0, row, known, (score, model.n_scores()));
        model.weighted_trees().map(|(weight, tree)| weight * vote(tree)).sum()
    };
    let worths: Vec<f64> = (0..32).map(worth).collect();
    let value = |bit: usize| {
        let gain = |set: usize| worths[set | bit] - worths[set];
        let without = (0..32usize).filter(|set| set & bit == 0);
        without.map(|set| WEIGHT_BY_SIZE[set.count_ones() as usize] * gain(set)).sum()
    };
    (0..5).map(|feature| value(1 << feature)).chain([worths[0]]).collect()
}

fn assert_sums_to_scores(model: &Model, table: &Table) {
    let sums = model.contributions(table).unwrap().sum_axis(Axis(1));
    let gaps = sums - model.evaluate(table, Output::Scores).unwrap();
    assert!(gaps.iter().all(|gap| gap.abs() < 1e-8), "{gaps}");
}

proptest! {
    #![proptest_config(crate::testing::seeded(100))]
    #[test]
    fn contributions_are_shapley_values(
        (n_classes, trees) in (2..5u32).prop_flat_map(|n| (Just(n), prop::collection::vec(any_tree(n), 0..6))),
        rows in prop::collection::vec(prop::array::uniform5(prop::sample::select(&VALUES[..])), 1..40),
    ) {
        let mut features = vec![Feature::default(); 5];
        features[0] = Feature::category("kind", ["a", "b", "c"]);
        let model = model_of(features, n_classes, trees);
        let table = Table::from_rows(rows.as_flattened(), 5).unwrap();
        let found = model.contributions(&table).unwrap();
        for (index, row) in rows.iter().enumerate() {
            for score in 0..model.n_scores() {
                let wanted = brute_force(&model, row, score);
                for (found, wanted) in found.slice(s![index, .., score]).iter().zip(wanted) {
                    prop_assert!((found - wanted).abs() < 1e-12, "{found} {wanted}");
                }
            }
        }
        assert_sums_to_scores(&model, &table);
    }
}

/// A step that parts off the values up to `cut`, with a small share of the cover.
fn peel(feature: usize, cut: usize) -> (usize, Question, [(f64, Vote); 2]) {
    let question = Question { feature, test: Test::AtMost(cut as f64), missing_left: false };
    (0, question, [(0.01, Vote::Score((cut % 7) as f64)), (0.99, Vote::Score(-1.0))])
}

#[test]
fn very_deep_trees_stay_exact() {
    for (n_features, depth) in [(2, 50_000), (300, 900)] {
        let tree = grow((0..depth).map(|level| peel(level % n_features, level)));
        let model = model_of(vec![Feature::default(); n_features], 2, vec![tree]);
        let value = |cell: usize| (cell * 7919 % depth + cell / n_features * depth / 4) as f64;
        let rows: Vec<f64> = (0..5 * n_features).map(value).collect();
        assert_sums_to_scores(&model, &Table::from_rows(&rows, n_features).unwrap());
    }
}

#[test]
fn a_feature_may_have_more_thresholds_than_a_rank_can_count() {
    let stump = |cut: usize| {
        let (choice, question, _) = peel(0, cut);
        grow([(choice, question, [0, 1].map(|side| (0.5, Vote::Score(f64::from(side) / 1e4))))])
    };
    let model = model_of(vec![Feature::default()], 2, (0..66_000).map(stump).collect());
    let rows = [-1.0, 3.0, 65_535.0, 65_900.5, 1e9, f64::NAN];
    let table = Table::from_rows(&rows, 1).unwrap();
    let sums = model.contributions(&table).unwrap().sum_axis(Axis(1));
    for (sum, below) in sums.iter().zip([0.0, 3.0, 65_535.0, 65_901.0, 66_000.0, 66_000.0]) {
        assert!((sum - 0.7 * below / 1e4).abs() < 1e-9, "{sum} {below}");
    }
}
