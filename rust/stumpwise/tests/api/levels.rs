//! A table that carries names or levels is read by them.

use stumpwise::{
    Examples, Feature, Loss, Method, Model, Options, Output, Stages, Table, Target, Training,
    Warning,
};

const CLASSES: [u32; 6] = [1, 0, 0, 1, 0, 0];

/// York, Bath and Hull twice, coded by `levels`.
fn codes(levels: &[&str]) -> Vec<f64> {
    let towns = ["York", "Bath", "Hull"].repeat(2);
    towns.iter().map(|town| levels.iter().position(|level| level == town).unwrap() as f64).collect()
}

fn table(codes: &[f64], feature: Feature) -> Table<'_> {
    Table::from_rows(codes, 1).unwrap().with_features(vec![feature]).unwrap()
}

#[test]
fn levels_in_any_order_give_the_same_answers() {
    let options = Options::new(Method::Gradient(Loss::LogLoss));
    let orders = [vec!["York", "Bath", "Hull"], vec!["Hull", "Leeds", "York", "Bath"]];
    let all_codes = orders.clone().map(|levels| codes(&levels));
    let tables =
        [0, 1].map(|at| table(&all_codes[at], Feature::category("town", orders[at].clone())));
    let examples = |at: usize| Examples::new(&tables[at], Target::Classes(&CLASSES));
    let model = Training::new(&options, examples(0)).fit().unwrap();
    let scores = model.evaluate(&tables[0], Output::Scores).unwrap();
    for (at, table) in tables.iter().enumerate() {
        assert_eq!(model.predict(table).unwrap(), CLASSES.map(f64::from));
        assert_eq!(model.contributions(table).unwrap(), model.contributions(&tables[0]).unwrap());
        assert_eq!(model.leaves(table, 0, 0).unwrap(), model.leaves(&tables[0], 0, 0).unwrap());
        let mut stages = Stages::new(&model, 6).unwrap();
        model.rounds.iter().for_each(|_| stages.add_trees(&model, table).unwrap());
        assert_eq!(stages.evaluate(&model, Output::Scores).unwrap(), scores);

        let validated =
            Training::new(&options, examples(0)).validation(examples(at)).fit().unwrap();
        assert_eq!(validated.evaluate(table, Output::Scores).unwrap(), scores);
        let half = Options { n_estimators: 50, ..options.clone() };
        let half = Training::new(&half, examples(0)).fit().unwrap();
        let resumed = Training::new(&options, examples(at)).warm_start(&half).fit().unwrap();
        assert_eq!(resumed.evaluate(table, Output::Scores).unwrap(), scores);
    }
}

#[test]
fn another_name_or_kind_is_refused() {
    let levels = ["York", "Bath", "Hull"];
    let codes = codes(&levels);
    let training = table(&codes, Feature::category("town", levels));
    let model = stumpwise::fit(&Options::default(), &training, Target::Classes(&CLASSES)).unwrap();
    for (feature, cause) in
        [(Feature::category("city", levels), "city"), (Feature::number("town"), "kind")]
    {
        let error = model.predict(&table(&codes, feature)).unwrap_err().to_string();
        assert!(error.contains("town") && error.contains(cause), "{error}");
    }
}

#[test]
fn an_ordered_category_is_split_by_its_order() {
    let levels = ["small", "medium", "large", "huge"];
    let training = table(&[0.0, 0.0, 3.0, 3.0], Feature::ordered_category("size", levels));
    let options = Options { monotonic_cst: vec![1], ..Options::default() };
    let model = stumpwise::fit(&options, &training, Target::Classes(&[0, 0, 1, 1])).unwrap();
    let model = Model::from_json(model.to_json().as_bytes()).unwrap();
    let unseen = table(&[0.0, 1.0], Feature::category("size", ["large", "medium"]));
    assert_eq!(model.predict(&unseen).unwrap(), [1.0, 0.0]);
}

#[test]
fn a_level_matches_after_a_cast() {
    let litres = Feature::category("litres", [1.2, 1.6].map(stumpwise::Label::Number));
    assert_eq!(litres.code(&stumpwise::Label::Number(1.6f32.into())), 1.0);
    assert!(litres.code(&stumpwise::Label::Number(1.6000000001)).is_nan());
}

#[test]
fn an_ignored_column_is_named() {
    let codes: Vec<f64> = (0..100).map(f64::from).collect();
    let (ids, classes) = (table(&codes, Feature::category("id", 0..100i64)), [0, 1].repeat(50));
    let training =
        Training::new(&Options::default(), Examples::new(&ids, Target::Classes(&classes)));
    let warnings = training.start().unwrap().finish().unwrap().warnings;
    assert!(matches!(warnings[0], Warning::MostlyIgnoredColumn { share: 1.0, .. }));
    assert!(warnings[0].to_string().contains("\"id\""));
}
