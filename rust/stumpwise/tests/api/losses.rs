//! Offsets, an objective and a scorer of one's own, and new models from a fitted one.

use stumpwise::{
    EarlyStopping, Examples, Loss, Method, Model, Options, Output, Stages, StopReason, Table,
    Target, Training,
};

use crate::data::{Layout, METHODS, Recipe, options};

fn scores(model: &Model, table: &Table) -> Vec<f64> {
    model.evaluate(table, Output::Scores).unwrap().into_raw_vec_and_offset().0
}

fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9));
}

#[test]
fn an_objective_with_the_mean_as_its_offset_gives_squared_errors_model() {
    let data = Recipe::mixed(3000, 0).make();
    let built_in = data.fit(&options(Method::Gradient(Loss::SquaredError), 5, 3));
    let (plain, offset) = (data.table(Layout::Dense), vec![built_in.intercept[0]; 3000]);
    let table = plain.clone().with_features(data.features.clone()).unwrap().with_offset(&offset);
    let examples = Examples::new(&table, Target::Values(&data.values)).weighted(&data.weights);
    let training = || Training::new(&options(Method::CustomLoss, 5, 3), examples.clone());
    let model =
        training().objective(|target: f64, score: f64| (score - target, 1.0)).fit().unwrap();
    let loaded = Model::from_json(model.to_json().as_bytes()).unwrap();
    assert_close(&scores(&loaded, &table), &scores(&built_in, &plain));
    assert!(training().fit().unwrap_err().to_string().contains("objective"));
    let concave = training().objective(|_: f64, _: f64| (1.0, -1.0)).fit();
    assert!(concave.unwrap_err().to_string().contains("hessian that is negative"));
}

#[test]
fn batches_rows_and_stages_take_an_offset_alike() {
    for (method, n_classes) in METHODS {
        let data = Recipe::mixed(600, n_classes).make();
        let model = data.fit(&options(method, 3, 2));
        let offset = Vec::from_iter((0..600 * model.n_scores()).map(|at| (at as f64).sin()));
        let table = data.table(Layout::Dense).with_offset(&offset);
        assert_eq!(model.predict(&table).is_ok(), method.takes_offset());
        let Ok(batch) = model.evaluate(&table, Output::Scores) else { continue };
        assert_ne!(scores(&model, &table), scores(&model, &data.table(Layout::Dense)));
        let (mut predictor, mut stages) =
            (model.row_predictor(), Stages::new(&model, 600).unwrap());
        for (row, offset) in offset.chunks(model.n_scores()).enumerate() {
            let found =
                predictor.evaluate_with_offset(&data.x.row(row).to_vec(), offset, Output::Scores);
            assert_eq!(found.unwrap(), batch.row(row).to_vec());
        }
        model.rounds.iter().for_each(|_| stages.add_trees(&model, &table).unwrap());
        assert_eq!(stages.evaluate(&model, Output::Scores).unwrap(), batch);
    }
}

#[test]
fn a_scorer_chooses_the_round_unless_the_fit_is_stopped() {
    let data = Recipe::mixed(300, 2).make();
    let options =
        Options { early_stopping: Some(EarlyStopping::default()), ..options(Method::Samme, 9, 2) };
    let training = || {
        let mut scores = [1.0, 2.0, 5.0].into_iter().chain(std::iter::repeat(3.0));
        data.training(&options, Layout::Dense).scorer(move |rows| {
            assert_eq!(rows.evaluate(Output::Probabilities)?.nrows(), rows.held_out.unwrap().len());
            Ok(scores.next().unwrap())
        })
    };
    assert_eq!(training().fit().unwrap().rounds.len(), 3);
    let mut booster = training().start().unwrap();
    while booster.step().unwrap().unwrap().n_rounds < 5 {}
    booster.stop().unwrap();
    let model = booster.finish().unwrap().model;
    assert_eq!((model.rounds.len(), model.stop_reason), (5, StopReason::Callback));
}

#[test]
fn truncated_and_compact_models_and_leaves_agree_with_the_whole() {
    for ((method, n_classes), depth) in METHODS.into_iter().flat_map(|own| [(own, 1), (own, 3)]) {
        let data = Recipe::mixed(200, n_classes).make();
        let (model, table) = (data.fit(&options(method, 20, depth)), data.table(Layout::Dense));
        let small = model.compact().unwrap();
        let columns = data.x.select(stumpwise::ndarray::Axis(1), &small.source_columns);
        assert_close(
            &scores(&small, &Table::from_array(columns.view()).unwrap()),
            &scores(&model, &table),
        );
        let mut stages = Stages::new(&model, 200).unwrap();
        stages.add_trees(&model, &table).unwrap();
        let first = stages.evaluate(&model, Output::Scores).unwrap();
        assert_close(&scores(&model.truncate(1).unwrap(), &table), first.as_slice().unwrap());
        let leaves = model.apply(&table).unwrap().column(0).mapv(|leaf| leaf as usize);
        assert_eq!(leaves.to_vec(), model.leaves(&table, 0, 0).unwrap());
    }
}
