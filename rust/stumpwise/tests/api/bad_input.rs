//! Bad input gives an error that names it. Odd but valid input gives a usable model.

use proptest::prelude::*;
use proptest::sample::select;
use stumpwise::{
    Amount, ClassWeight, Column, EarlyStopping, Error, Examples, Feature, Loss, Method, Model,
    Options, Output, Role, Stages, Table, Target, Training, Vote, fit,
};

use crate::data::{METHODS, options, seeded};

const X: &[f64] = &[1.0, 2.0, 3.0, 4.0];
const Y: Target = Target::Classes(&[0, 1, 0, 1]);

#[track_caller]
fn assert_refused<T>(result: stumpwise::Result<T>, words: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(words), "{message:?} lacks {words:?}");
}

#[test]
fn tables_of_the_wrong_shape() {
    assert_refused(Table::from_rows(X, 3), "whole rows");
    assert_refused(Table::from_rows(X, 0), "whole rows");
    assert_refused(Table::from_columns(vec![Column::new(X), Column::new(&X[1..])]), "column 1");
    assert_refused(Table::from_rows(X, 2).unwrap().with_features(Vec::new()), "one for each");
    for starts in [&[][..], &[0, 5], &[2, 1], &[-1, 2]] {
        assert_refused(Table::from_csr(4, starts, &[0, 1, 2, 3], X), "index pointers");
    }
    for rows in [[1, 0], [1, 1], [0, 4], [-1, 0]] {
        assert_refused(Table::from_csc(4, &[0, 2], &rows, &X[..2]), "line 0");
    }
}

#[test]
fn unusable_targets_weights_and_levels() {
    let (table, samme) = (Table::from_rows(X, 1).unwrap(), Options::default());
    let regression = Options::new(Method::Gradient(Loss::SquaredError));
    assert_refused(fit(&samme, &table, Target::Classes(&[0, 1])), "4 rows but y has 2");
    assert_refused(
        fit(&samme, &Table::from_rows(&X[..0], 1).unwrap(), Target::Classes(&[])),
        "no rows",
    );
    assert_refused(fit(&samme, &table, Target::Classes(&[0, 1, 0, u32::MAX])), "over the limit");
    assert_refused(fit(&samme, &table, Target::Values(X)), "pass classes");
    assert_refused(fit(&regression, &table, Y), "pass values");
    assert_refused(fit(&regression, &table, Target::Values(&[0.0, f64::NAN, 1.0, 2.0])), "row 1");

    let training = |examples| Training::new(&samme, examples);
    assert_refused(training(Examples::without_table(Y)).fit(), "need a table");
    assert_refused(training(Examples::new(&table, Y)).classes(["a"]).fit(), "class number 1");
    assert_refused(training(Examples::new(&table, Y)).classes(["a", "a"]).fit(), "distinct");
    let weights: [&[f64]; 5] =
        [&[1.0], &[0.0; 4], &[f64::MAX; 4], &[1.0, -1.0, 1.0, 1.0], &[1.0, 1.0, f64::NAN, 1.0]];
    for weights in weights {
        assert_refused(training(Examples::new(&table, Y).weighted(weights)).fit(), "sample_weight");
    }
    let twice = table.with_features(vec![Feature::category("town", ["a"; 5])]);
    assert_refused(twice.and_then(|table| fit(&samme, &table, Y)), "town");
}

#[test]
fn options_out_of_range() {
    type Change = fn(&mut Options);
    let changes: [(&str, Change); 11] = [
        ("n_estimators", |o| o.n_estimators = 0),
        ("learning_rate", |o| o.learning_rate = f64::NAN),
        ("max_depth", |o| o.max_depth = Some(0)),
        ("max_leaf_nodes", |o| o.max_leaf_nodes = Some(1)),
        ("min_samples_leaf", |o| o.min_samples_leaf = Amount::Share(1.5)),
        ("min_weight_fraction_leaf", |o| o.min_weight_fraction_leaf = 0.6),
        ("max_features", |o| o.max_features = Some(Amount::Count(2))),
        ("subsample", |o| o.subsample = 0.0),
        ("monotonic_cst", |o| o.monotonic_cst = vec![1, 1]),
        ("l2_regularization", |o| o.l2_regularization = 1.0),
        ("tol", |o| o.early_stopping = Some(EarlyStopping { tol: -1.0, ..Default::default() })),
    ];
    for (expected, change) in changes {
        let mut options = Options::default();
        change(&mut options);
        let result = fit(&options, &Table::from_rows(X, 1).unwrap(), Y);
        assert!(
            matches!(result, Err(Error::Option { name, .. }) if name == expected),
            "{expected}"
        );
    }
}

#[test]
fn predictions_that_a_model_cannot_make() {
    let (table, wide) = (Table::from_rows(X, 1).unwrap(), Table::from_rows(X, 2).unwrap());
    let options = options(Method::Gradient(Loss::SquaredError), 1, 1);
    let model = fit(&options, &table, Target::Values(X)).unwrap();
    assert_refused(model.predict(&wide), "expects 1");
    assert_refused(model.row_predictor().evaluate(X, Output::Prediction), "expects 1");
    assert_refused(model.predict_proba(&table), "no probabilities");
    assert_refused(model.leaves(&table, 1, 0), "no tree 0 in round 1");
    assert_refused(Stages::new(&model, 3).unwrap().add_trees(&model, &table), "follow 3 rows");
    let mut stages = Stages::new(&model, 4).unwrap();
    stages.add_trees(&model, &table).unwrap();
    assert_refused(stages.add_trees(&model, &table), "every round");
}

#[test]
fn class_weights_act_as_row_weights_and_are_checked() {
    let table = Table::from_rows(X, 1).unwrap();
    let rows = || Examples::new(&table, Target::Classes(&[0, 1, 0, 0]));
    let run = |examples| Training::new(&Options::default(), examples).fit().map(|m| m.to_json());
    let expected = run(rows().weighted(&[2.0 / 3.0, 2.0, 2.0 / 3.0, 2.0 / 3.0])).unwrap();
    for given in [ClassWeight::Balanced, ClassWeight::Factors(vec![2.0 / 3.0, 2.0])] {
        assert_eq!(run(rows().class_weighted(given)).unwrap(), expected);
    }
    for factors in [vec![1.0], vec![0.0; 2], vec![-1.0, 2.0], vec![f64::NAN, 1.0]] {
        assert_refused(run(rows().class_weighted(ClassWeight::Factors(factors))), "class_weight");
    }
}

#[test]
fn an_ensemble_broken_by_hand_is_refused_and_never_panics() {
    let model = fit(&Options::default(), &Table::from_rows(X, 1).unwrap(), Y).unwrap();
    let edits: [fn(&mut stumpwise::Ensemble); 6] = [
        |model| model.features.clear(),
        |model| model.classes.clear(),
        |model| model.intercept.clear(),
        |model| model.rounds[1].trees.clear(),
        |model| model.rounds[0].trees[0].nodes.clear(),
        |model| model.rounds[0].trees[0].nodes[1].role = Role::Leaf(Vote::Class(u32::MAX).into()),
    ];
    for edit in edits {
        let mut broken = (*model).clone();
        edit(&mut broken);
        assert_eq!(broken.feature_importances().len(), broken.features.len());
        assert!(broken.history().iter().all(|column| column.1.len() == broken.rounds.len()));
        assert!(broken.score_factor(usize::MAX).is_finite() && broken.used_features() == [0]);
        let staged = Stages::new(&model, 4).unwrap().evaluate(&broken, Output::Prediction);
        assert!(staged.is_err() || staged.is_ok_and(|values| values.len() == 4));
        assert_refused(Model::new(broken), "not a usable");
    }
}

const EXTREMES: &[f64] =
    &[f64::NAN, f64::NEG_INFINITY, f64::MIN, -0.0, 0.0, 5e-324, 1.0, f64::MAX, f64::INFINITY];

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn extreme_input_gives_an_error_or_a_usable_model(
        (method, n_classes) in select(&METHODS[..]),
        rows in prop::collection::vec(
            ([select(EXTREMES), select(EXTREMES)], 0..5u32, select(&[0.0, 1e-300, 1.0, 1.0, 1e90][..])),
            1..12,
        ),
        depth in select(&[1, 3, usize::MAX][..]),
        min_rows in select(&[1, 1, 2, usize::MAX][..]),
        learning_rate in select(&[1e-300, 1.0, 1.0, 1e6][..]),
        subsample in select(&[1.0, 1.0, 0.5, 1e-9][..]),
        stops_early in prop::bool::weighted(0.2),
    ) {
        let x: Vec<f64> = rows.iter().flat_map(|row| row.0).collect();
        let classes: Vec<u32> = rows.iter().map(|row| row.1 % n_classes.max(1)).collect();
        let values: Vec<f64> = rows.iter().map(|row| [-1e99, 0.0, 1e-300, 1.0, 2.0][row.1 as usize]).collect();
        let weights: Vec<f64> = rows.iter().map(|row| row.2).collect();
        let target = if n_classes == 0 { Target::Values(&values) } else { Target::Classes(&classes) };
        let options = Options {
            min_samples_leaf: Amount::Count(min_rows),
            early_stopping: stops_early.then(EarlyStopping::default),
            learning_rate,
            subsample,
            ..options(method, 5, depth)
        };
        let table = Table::from_rows(&x, 2).unwrap();
        let result = Training::new(&options, Examples::new(&table, target).weighted(&weights)).fit();
        if let Ok(model) = result {
            let model = Model::from_json(model.to_json().as_bytes()).unwrap();
            let output = if n_classes == 0 { Output::Prediction } else { Output::Probabilities };
            prop_assert!(model.evaluate(&table, output).unwrap().iter().all(|value| value.is_finite()));
        }
    }
}
