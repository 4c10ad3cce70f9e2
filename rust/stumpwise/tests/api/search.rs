//! The pruned search finds what a full scan finds, at every node of every round.
//!
//! Each round's weights are worked out afresh from the earlier rounds' votes.

use proptest::prelude::*;
use proptest::sample::select;
use stumpwise::ndarray::{Array2, ArrayView1};
use stumpwise::{Amount, Impurity, Kind, Label, Loss, Method, Model, Options, Role, Split, Tree};

use crate::data::{Data, LAYOUTS, Layout, Recipe, Values, Weights, options, seeded};
use crate::full_scan::{Criterion, FullScan, Sums};

/// Gains this close, relative to their node, may differ by rounding alone.
const CLOSE: f64 = 1e-10;
/// Gains this close are ties for certain.
const TIED: f64 = 2e-13;

fn row_parts(
    model: &Model,
    data: &Data,
    row: usize,
    scores: ArrayView1<f64>,
    tree: &Tree,
) -> Vec<f64> {
    let (class, n_classes) = (data.classes[row] as usize, model.classes.len());
    let one_hot = |width: usize, at: usize, log_weight: f64| {
        (0..width).map(|slot| if slot == at { log_weight.exp() } else { 0.0 }).collect::<Vec<_>>()
    };
    let pair = |is_own: bool, score: f64| {
        one_hot(2, is_own.into(), if is_own { -score / 2.0 } else { score / 2.0 })
    };
    let parts = match model.options.method {
        Method::Gradient(Loss::SquaredError) => vec![data.values[row] - scores[0], 1.0],
        Method::Gradient(Loss::LogLoss) | Method::LogitBoost => {
            let sign = 2.0 * class as f64 - 1.0;
            let [miss, hit] = [sign, -sign].map(|sign| 1.0 / (1.0 + (sign * scores[0]).exp()));
            vec![sign * miss, f64::max(hit * miss, miss / 4.0)]
        }
        Method::Gradient(Loss::Exponential) => {
            let sign = class as f64 - 0.5;
            let loss = (-sign * scores[0]).exp();
            vec![sign * loss, loss / 4.0]
        }
        _ if n_classes == 2 => pair(class == 1, scores[0]),
        Method::Samme => one_hot(n_classes, class, -scores[class]),
        Method::SammeR => one_hot(n_classes, class, -scores[class] / (n_classes - 1) as f64),
        Method::Gentle => pair(class == tree.output, scores[tree.output]),
        Method::Mh => (0..n_classes).flat_map(|own| pair(class == own, scores[own])).collect(),
        other => unimplemented!("no oracle for {other:?}"),
    };
    parts.iter().map(|part| part * data.weights[row]).collect()
}

fn oracle<'a>(model: &Model, data: &'a Data, scores: &Array2<f64>, tree: &Tree) -> FullScan<'a> {
    let options = &model.options;
    let is_newton = matches!(options.method, Method::Gradient(_) | Method::LogitBoost);
    let sums = |row: usize| {
        let parts = row_parts(model, data, row, scores.row(row), tree);
        let weight = if is_newton { data.weights[row] } else { parts.iter().sum() };
        Sums { parts, rows: 1, weight }
    };
    let mut by_row: Vec<Sums> = (0..data.x.nrows()).map(sums).collect();
    let total: f64 = by_row.iter().map(|row| row.weight).sum();
    let criterion = if is_newton {
        let mean_weight = total / weighted_rows(data).len() as f64;
        Criterion::Newton { penalty: options.l2_regularization * mean_weight.min(1.0) }
    } else {
        by_row.iter_mut().flat_map(|row| &mut row.parts).for_each(|part| *part /= total);
        let is_paired = matches!(options.method, Method::Gentle | Method::Mh);
        let n_classes = if is_paired { 2 } else { model.classes.len() };
        Criterion::Classes { impurity: options.criterion, n_classes }
    };
    let Amount::Count(min_rows) = options.min_samples_leaf else { unimplemented!() };
    let min_weight = options.min_weight_fraction_leaf * total * (1.0 - 1e-12);
    FullScan { data, by_row, criterion, min_rows, min_weight }
}

fn weighted_rows(data: &Data) -> Vec<usize> {
    (0..data.weights.len()).filter(|&row| data.weights[row] > 0.0).collect()
}

/// Each node's depth and rows.
fn route(model: &Model, data: &Data, tree: &Tree) -> Vec<(usize, Vec<usize>)> {
    let mut nodes = vec![(0, weighted_rows(data)); tree.nodes.len()];
    for (index, node) in tree.nodes.iter().enumerate() {
        let Role::Split(Split { question, children, .. }) = &node.role else { continue };
        let feature = &model.features[question.feature];
        let (left, right) = nodes[index].1.iter().partition(|&&row| {
            let value = data.x[[row, question.feature]];
            let is_level = feature.kind == Kind::Category && !value.is_nan();
            let value = if is_level { feature.code(&Label::Number(value)) } else { value };
            question.goes_left(value, feature.levels.len())
        });
        nodes[children[0]] = (nodes[index].0 + 1, left);
        nodes[children[1]] = (nodes[index].0 + 1, right);
    }
    nodes
}

/// Checks one node's choice, and returns the best gain that it had.
fn check_split(scan: &FullScan, split: &Split, [rows, left, right]: [&[usize]; 3]) -> f64 {
    let (cuts, question) = (scan.cuts(rows), &split.question);
    let best = cuts.iter().max_by(|a, b| a.gain.total_cmp(&b.gain)).expect("no cut is legal");
    let scale = scan.scale(rows).max(best.gain);
    let sides = [&scan.sums(left), &scan.sums(right)];
    let gain = scan.gain(&scan.sums(rows), sides).expect("a side is too small");
    assert!((gain - split.gain).abs() <= CLOSE * scale, "{split:?} really gains {gain}");
    assert!((gain - best.gain).abs() <= CLOSE * scale, "{split:?} is not the best, {best:?}");

    let place = cuts.iter().position(|cut| {
        (cut.feature, cut.threshold) == (question.feature, question.test.threshold())
            && cut.missing_left.is_none_or(|left| left == question.missing_left)
    });
    let earlier = &cuts[..place.unwrap_or_else(|| panic!("{split:?} is at no midpoint"))];
    let tie = earlier.iter().find(|cut| cut.gain >= best.gain - TIED * scale);
    assert!(tie.is_none(), "{split:?} should have lost the tie to {tie:?}");
    best.gain
}

fn check_tree(options: &Options, scan: &FullScan, tree: &Tree, nodes: &[(usize, Vec<usize>)]) {
    let max_depth = options.max_depth.unwrap();
    let most_leaves = options.max_leaf_nodes.unwrap_or(usize::MAX);
    assert!(tree.leaves().count() <= most_leaves);
    // For each node, when it was split (by its children's index) and what it could gain.
    let mut turns = Vec::new();
    for (node, (depth, rows)) in tree.nodes.iter().zip(nodes) {
        assert_eq!(node.rows, rows.len());
        assert!(*depth <= max_depth);
        turns.push(match &node.role {
            Role::Split(split) => {
                let [left, right] = split.children.map(|child| &nodes[child].1[..]);
                (split.children[0], check_split(scan, split, [rows, left, right]))
            }
            Role::Leaf(_) if *depth == max_depth => (usize::MAX, 0.0),
            Role::Leaf(_) => {
                let gain = scan.cuts(rows).iter().map(|cut| cut.gain).fold(0.0, f64::max);
                let is_full = tree.leaves().count() == most_leaves;
                assert!(is_full || gain <= CLOSE * scan.scale(rows), "a leaf could gain {gain}");
                (usize::MAX, gain)
            }
        });
    }
    if options.max_leaf_nodes.is_some() {
        let slack = CLOSE * scan.scale(&nodes[0].1);
        for &(turn, gain) in turns.iter().filter(|(turn, _)| *turn != usize::MAX) {
            let mut waiting = turns[..turn].iter().filter(|other| other.0 > turn);
            assert!(waiting.all(|other| other.1 <= gain + slack), "a better node had to wait");
        }
    }
}

fn check(recipe: &Recipe, options: &Options, layout: Layout) {
    let data = recipe.make();
    let model = data.training(options, layout).fit().unwrap();
    assert!(!model.rounds.is_empty());
    let shape = (recipe.n_rows, model.n_scores());
    let mut scores = Array2::from_shape_fn(shape, |(_, score)| model.intercept[score]);
    for round in &model.rounds {
        let before = scores.clone();
        for tree in &round.trees {
            let nodes = route(&model, &data, tree);
            check_tree(options, &oracle(&model, &data, &before, tree), tree, &nodes);
            for (node, (_, rows)) in tree.nodes.iter().zip(&nodes) {
                let Role::Leaf(leaf) = &node.role else { continue };
                leaf.vote.for_each(tree.output, shape.1, |score, amount| {
                    rows.iter().for_each(|&row| scores[[row, score]] += round.weight * amount);
                });
            }
        }
    }
}

prop_compose! {
    /// From a few hundred rows on, a bin holds enough of them for pruning to matter.
    fn recipes(classes: Vec<u32>)(
        n_rows in prop_oneof![4 => 200..1000usize, 1 => 1000..5000usize],
        mut columns in prop::collection::vec(select(&Values::ALL[..]), 0..11),
        // Columns that are mostly zero are kept sparse only where there are many.
        n_sparse in select(&[0, 0, 12][..]),
        n_classes in select(classes),
        noise in select(&[0.0, 0.2, 1.0][..]),
        weights in select(&[Weights::Equal, Weights::Counts, Weights::Wild][..]),
        seed in any::<u64>(),
    ) -> Recipe {
        columns.push(Values::Distinct);
        columns.extend(vec![Values::MostlyZero; n_sparse]);
        Recipe { n_rows, columns, n_classes, noise, weights, seed }
    }
}

prop_compose! {
    fn limits(methods: Vec<Method>)(
        method in select(methods),
        (n_rounds, depth) in select(&[(8, 1), (4, 2), (3, 3), (2, 6)][..]),
        max_leaf_nodes in prop::option::weighted(0.3, 2..12usize),
        min_rows in prop_oneof![2 => Just(1), 1 => 2..40usize],
        min_weight_fraction_leaf in prop_oneof![3 => Just(0.0), 1 => 0.0..0.15],
    ) -> Options {
        Options {
            max_leaf_nodes,
            min_samples_leaf: Amount::Count(min_rows),
            min_weight_fraction_leaf,
            learning_rate: 0.5,
            ..options(method, n_rounds, depth)
        }
    }
}

const IMPURITIES: &[Impurity] = &[Impurity::Gini, Impurity::Entropy, Impurity::Error];
const PENALTIES: &[f64] = &[0.0, 1.0, 30.0];

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn two_classes(
        recipe in recipes(vec![2]),
        options in limits(vec![Method::Samme, Method::SammeR, Method::Gentle]),
        criterion in select(IMPURITIES),
        layout in select(&LAYOUTS[..]),
    ) {
        check(&recipe, &Options { criterion, ..options }, layout);
    }

    #[test]
    fn many_classes(
        recipe in recipes(vec![3, 4, 11]),
        options in limits(vec![Method::Samme, Method::SammeR]),
        criterion in select(IMPURITIES),
        layout in select(&LAYOUTS[..]),
    ) {
        check(&recipe, &Options { criterion, ..options }, layout);
    }

    #[test]
    fn each_class_against_the_rest(
        recipe in recipes(vec![3, 5]),
        options in limits(vec![Method::Mh, Method::Mh, Method::Gentle]),
        criterion in select(IMPURITIES),
        layout in select(&LAYOUTS[..]),
    ) {
        check(&recipe, &Options { criterion, ..options }, layout);
    }

    #[test]
    fn newton(
        recipe in recipes(vec![2]),
        options in limits([Loss::SquaredError, Loss::LogLoss, Loss::Exponential].map(Method::Gradient).to_vec()),
        l2_regularization in select(PENALTIES),
        layout in select(&LAYOUTS[..]),
    ) {
        check(&recipe, &Options { l2_regularization, ..options }, layout);
    }

    #[test]
    fn capped_responses(recipe in recipes(vec![2]), options in limits(vec![Method::LogitBoost])) {
        check(&recipe, &options, Layout::Dense);
    }
}

#[test]
fn late_rounds_where_gains_are_nearly_equal() {
    let columns = vec![Values::Distinct, Values::WithMissing, Values::Rounded];
    for (&criterion, n_classes) in IMPURITIES.iter().zip([2, 3, 2]) {
        let recipe = Recipe { columns: columns.clone(), ..Recipe::mixed(600, n_classes) };
        check(&recipe, &Options { criterion, ..options(Method::Samme, 500, 1) }, Layout::Dense);
    }
}

#[test]
fn wide_tables_whose_sparse_columns_are_screened_together() {
    let columns = [vec![Values::MostlyZero; 150], vec![Values::MostlyMissing; 20]].concat();
    for (method, n_classes) in [(Method::Samme, 2), (Method::Mh, 3), (Method::LogitBoost, 2)] {
        let recipe = Recipe { columns: columns.clone(), ..Recipe::mixed(300, n_classes) };
        check(&recipe, &options(method, 20, 2), Layout::Csc);
    }
}

#[test]
fn tables_large_enough_for_threads_and_for_blocks_of_bins() {
    let newton = Method::Gradient(Loss::LogLoss);
    let methods = [(Method::Samme, 2), (Method::Samme, 4), (newton, 2), (Method::LogitBoost, 2)];
    for (method, n_classes) in methods {
        check(&Recipe::mixed(20_000, n_classes), &options(method, 3, 3), Layout::Dense);
    }
}

#[test]
fn long_tables_of_few_values_whose_columns_are_bundled_and_whose_rows_are_shared_out() {
    let few = [Values::Few, Values::Category, Values::Few, Values::Duplicate, Values::Category];
    let others = [Values::MostlyZero, Values::MostlyMissing, Values::Distinct];
    for (method, n_classes, weights) in [
        (Method::Samme, 2, Weights::Counts),
        (Method::Samme, 3, Weights::Equal),
        (Method::Gradient(Loss::LogLoss), 2, Weights::Counts),
        (Method::Gradient(Loss::SquaredError), 0, Weights::Equal),
    ] {
        for (n_rows, depth, min_rows) in [(30_000, 2, 1), (12_000, 3, 20), (6000, 6, 1)] {
            let columns = [&few[..], &others].concat();
            let recipe = Recipe { columns, weights, ..Recipe::mixed(n_rows, n_classes) };
            let min_samples_leaf = Amount::Count(min_rows);
            check(
                &recipe,
                &Options { min_samples_leaf, ..options(method, 3, depth) },
                Layout::Dense,
            );
        }
    }
}

#[test]
fn columns_with_as_many_bins_as_they_can_have() {
    // Many rounds ask for the most bins, and each frequent value has one to itself.
    let (n_rows, n_columns) = (400_000, 8);
    let value = |at: usize| {
        let rank = (at / n_columns * (2 * (at % n_columns) * 5 + 7919)) % n_rows;
        (rank / 250 * 250 + (rank % 250).saturating_sub(200)) as f64 + 0.5
    };
    let cells: Vec<f64> = (0..n_rows * n_columns).map(value).collect();
    let classes: Vec<u32> =
        cells.chunks(n_columns).map(|row| (row[7] > 123_000.0).into()).collect();
    let table = stumpwise::Table::from_rows(&cells, n_columns).unwrap();
    let options = Options { criterion: Impurity::Error, ..options(Method::Samme, 5000, 1) };
    let model = stumpwise::fit(&options, &table, stumpwise::Target::Classes(&classes)).unwrap();
    assert!(model.predict(&table).unwrap().into_iter().eq(classes.into_iter().map(f64::from)));
}
