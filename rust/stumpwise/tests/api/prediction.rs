//! Batches, single rows and stages agree bit for bit.

use stumpwise::ndarray::{Array2, s};
use stumpwise::{Loss, Method, Model, Options, Output, R2Loss, Stages, Table};

use crate::data::{Data, LAYOUTS, Layout, METHODS, Recipe, options};

fn outputs(model: &Model) -> &'static [Output] {
    use Output::*;
    if model.classes.is_empty() {
        &[Prediction, Scores]
    } else {
        &[Prediction, Scores, Probabilities, LogProbabilities]
    }
}

fn bits(values: impl IntoIterator<Item = f64>) -> Vec<u64> {
    values.into_iter().map(f64::to_bits).collect()
}

fn row_by_row(model: &Model, x: &Array2<f64>, output: Output) -> Vec<u64> {
    let mut predictor = model.row_predictor();
    let rows = x.rows().into_iter();
    bits(rows.flat_map(|row| predictor.evaluate(&row.to_vec(), output).unwrap().to_vec()))
}

/// Rows that the model has not seen, and not a whole number of tiles.
fn new_rows() -> Data {
    Recipe { seed: 1, ..Recipe::mixed(777, 2) }.make()
}

fn assert_batches_equal_rows(model: &Model, data: &Data) {
    for &output in outputs(model) {
        let expected = row_by_row(model, &data.x, output);
        for layout in LAYOUTS {
            let batch = bits(model.evaluate(&data.table(layout), output).unwrap());
            assert!(batch == expected, "{output:?}, {layout:?}, {:?}", model.options);
        }
    }
}

fn assert_stages_equal_rows(model: &Model, data: &Data) {
    for layout in LAYOUTS {
        let table = data.table(layout);
        let mut stages = Stages::new(model, table.n_rows()).unwrap();
        model.rounds.iter().for_each(|_| stages.add_trees(model, &table).unwrap());
        for &output in outputs(model) {
            let is_same =
                bits(stages.evaluate(model, output).unwrap()) == row_by_row(model, &data.x, output);
            assert!(is_same, "{output:?}, {layout:?}, {:?}", model.options);
        }
    }
}

fn every_model() -> impl Iterator<Item = Model> {
    METHODS.into_iter().flat_map(|(method, n_classes)| {
        let data = Recipe::mixed(800, n_classes).make();
        [(40, 1), (8, 3), (4, 7)].map(|(rounds, depth)| data.fit(&options(method, rounds, depth)))
    })
}

#[test]
fn batches_equal_single_rows() {
    let data = new_rows();
    every_model().for_each(|model| assert_batches_equal_rows(&model, &data));
}

#[test]
fn the_last_stage_equals_single_rows() {
    let data = new_rows();
    let models = every_model().filter(|model| model.error_goal.is_none());
    models.for_each(|model| assert_stages_equal_rows(&model, &data));
}

#[test]
fn the_last_stage_equals_single_rows_where_votes_decay() {
    let method = Method::RobustBoost { error_goal: Some(0.2) };
    let model = Recipe::mixed(800, 2).make().fit(&options(method, 40, 1));
    assert_stages_equal_rows(&model, &new_rows());
}

#[test]
fn trees_too_large_for_one_sweep_or_for_any_agree_too() {
    let methods = [
        (Method::Samme, 2),
        (Method::Samme, 4),
        (Method::Mh, 3),
        (Method::R2(R2Loss::Square), 0),
        (Method::Gradient(Loss::SquaredError), 0),
    ];
    for ((method, n_classes), n_leaves) in methods.into_iter().flat_map(|m| [(m, 700), (m, 1600)]) {
        let data = Recipe { noise: 1.0, ..Recipe::mixed(20_000, n_classes) }.make();
        let options = Options { max_leaf_nodes: Some(n_leaves), ..options(method, 3, 1000) };
        let model = data.fit(&options);
        assert!(model.weighted_trees().any(|(_, tree)| tree.leaves().count() == n_leaves));
        assert_batches_equal_rows(&model, &new_rows());
        assert_stages_equal_rows(&model, &new_rows());
    }
}

#[test]
fn values_on_thresholds_and_unknown_levels_agree_at_any_batch_size() {
    for depth in [1, 4] {
        let model = Recipe::mixed(800, 2).make().fit(&options(Method::SammeR, 60, depth));
        let splits = model.weighted_trees().flat_map(|(_, tree)| tree.splits());
        let mut edges =
            vec![vec![f64::NAN, -0.0, -1.0, 0.5, 2.0, 7.0, 1e300]; model.features.len()];
        for question in splits.map(|split| &split.question) {
            let threshold = question.test.threshold().unwrap_or(f64::INFINITY);
            edges[question.feature].extend([threshold.next_down(), threshold, threshold.next_up()]);
        }
        let mut random = fastrand::Rng::with_seed(0);
        let x = Array2::from_shape_fn((1025, edges.len()), |(_, column)| {
            *random.choice(&edges[column]).unwrap()
        });
        let expected = row_by_row(&model, &x, Output::Scores);
        for n_rows in [0, 1, 7, 8, 9, 511, 512, 513, 1025] {
            let table = Table::from_array(x.slice(s![..n_rows, ..])).unwrap();
            let batch = bits(model.evaluate(&table, Output::Scores).unwrap());
            assert!(batch == expected[..n_rows], "{n_rows} rows, depth {depth}");
        }
        let narrow = x.mapv(|value| value as f32);
        let batch = model.evaluate(&Table::from_array(narrow.view()).unwrap(), Output::Scores);
        assert!(
            bits(batch.unwrap()) == row_by_row(&model, &narrow.mapv(f64::from), Output::Scores)
        );
    }
}

#[test]
fn a_row_predictor_allocates_nothing() {
    for (method, n_classes) in METHODS {
        let data = Recipe::mixed(100, n_classes).make();
        // So many rounds that a stable sort for the median would need the heap.
        let rounds = if matches!(method, Method::R2(_)) { 600 } else { 10 };
        let model = data.fit(&Options { subsample: 0.8, ..options(method, rounds, 2) });
        let mut predictor = model.row_predictor();
        let by_rows = allocation_counter::measure(|| {
            for row in data.x.rows() {
                for &output in outputs(&model) {
                    predictor.evaluate(row.as_slice().unwrap(), output).unwrap();
                }
            }
        });
        let by_batch =
            allocation_counter::measure(|| drop(model.predict(&data.table(Layout::Dense))));
        assert_eq!(by_rows.count_total, 0, "{method:?}");
        assert!(by_batch.count_total > 0, "the counter is not counting");
    }
}
