//! Model files load exactly, and damaged ones give errors.

use serde_json::{Value, json};
use stumpwise::{Error, Label, Loss, Method, Model, Output, R2Loss, Stages, Table};

use crate::data::{Layout, METHODS, Recipe, Values, options};

#[test]
fn every_method_is_saved_and_loaded_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    for (method, n_classes) in METHODS {
        let data = Recipe::mixed(300, n_classes).make();
        let (model, table) = (data.fit(&options(method, 5, 3)), data.table(Layout::Dense));
        model.save(&path).unwrap();
        let loaded = Model::load(&path).unwrap();
        assert_eq!(*loaded, *model);
        let scores = |model: &Model| model.evaluate(&table, Output::Scores).unwrap();
        assert_eq!(scores(&loaded), scores(&model));
    }
    assert!(matches!(Model::load(folder.path().join("absent.json")), Err(Error::Io(_))));
}

#[test]
fn labels_of_every_type_are_read_back() {
    let labels = [Label::Bool(true), Label::Integer(i64::MAX), Label::Number(2.0), "0.5".into()];
    let (data, options) = (Recipe::mixed(100, 4).make(), options(Method::Samme, 1, 1));
    let model = data.training(&options, Layout::Dense).classes(labels.clone()).fit().unwrap();
    assert_eq!(Model::from_json(model.to_json().as_bytes()).unwrap().classes, labels);
}

/// Small files that hold every kind of vote and question, and rows to try them on.
fn small_files() -> impl Iterator<Item = (String, Vec<f64>)> {
    let methods = [
        (Method::Samme, 2),
        (Method::Samme, 3),
        (Method::Mh, 3),
        (Method::R2(R2Loss::Square), 0),
        (Method::Gradient(Loss::LogLoss), 3),
    ];
    methods.into_iter().map(|(method, n_classes)| {
        let columns = vec![Values::WithMissing, Values::Category];
        let data = Recipe { columns, ..Recipe::mixed(80, n_classes) }.make();
        (data.fit(&options(method, 2, 2)).to_json(), data.x.into_iter().take(40).collect())
    })
}

/// A change may leave a file valid. Then the model has to work. Returns whether it was refused.
fn is_refused(file: &[u8], rows: &[f64]) -> bool {
    let use_model = |model: Model| {
        let n_columns = model.features.len().max(1);
        let table = Table::from_rows(&rows[..rows.len() / n_columns * n_columns], n_columns)?;
        let output = if model.classes.is_empty() { Output::Scores } else { Output::Probabilities };
        drop((model.history(), model.feature_importances()));
        assert!(model.evaluate(&table, output)?.iter().all(|value| value.is_finite()));
        model.row_predictor().evaluate(&rows[..n_columns], output)?;
        let mut stages = Stages::new(&model, table.n_rows())?;
        model.rounds.iter().try_for_each(|_| stages.add_trees(&model, &table))
    };
    std::panic::catch_unwind(|| Model::from_json(file).and_then(use_model).is_err())
        .unwrap_or_else(|_| panic!("on the file {}", String::from_utf8_lossy(file)))
}

/// The JSON pointer of everything inside `value`.
fn pointers(value: &Value, prefix: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|index: usize| index.to_string()).zip(items).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        _ => Vec::new(),
    };
    let inside =
        children.iter().flat_map(|(key, child)| pointers(child, &format!("{prefix}/{key}")));
    inside.chain([prefix.to_owned()]).collect()
}

#[test]
fn any_value_may_be_replaced_without_a_panic() {
    let replacements = json!([
        null, [], 0, 1, 3, -1, 1e308, u32::MAX, u64::MAX, "median", "category",
        {"class": 9}, {"scores": [1.0]}, {"score": 1e308}, {"in": [9, 0]}, {"at_most": 0.5}
    ]);
    for (file, rows) in small_files() {
        let (mut file, mut n_refused): (Value, usize) = (file.parse().unwrap(), 0);
        let pointers = pointers(&file, "");
        for pointer in &pointers {
            let original = file.pointer(pointer).unwrap().clone();
            for replacement in replacements.as_array().unwrap() {
                *file.pointer_mut(pointer).unwrap() = replacement.clone();
                n_refused += usize::from(is_refused(file.to_string().as_bytes(), &rows));
            }
            *file.pointer_mut(pointer).unwrap() = original;
        }
        assert!(n_refused > pointers.len() && !is_refused(file.to_string().as_bytes(), &rows));
    }
}

#[test]
fn cut_off_files_are_refused_and_changed_bytes_never_panic() {
    let mut random = fastrand::Rng::with_seed(0);
    for (file, rows) in small_files() {
        for at in (0..file.len()).step_by(3) {
            assert!(matches!(Model::from_json(&file.as_bytes()[..at]), Err(Error::Format(_))));
            let mut changed = file.clone().into_bytes();
            changed[at] = *random.choice(b"0129-e.,]}\"\xff").unwrap();
            is_refused(&changed, &rows);
        }
    }
}

#[test]
fn a_newer_format_and_a_cycle_are_refused() {
    let (file, _) = small_files().next().unwrap();
    let message = |pointer: &str, value: Value| {
        let mut file: Value = file.parse().unwrap();
        *file.pointer_mut(pointer).unwrap() = value;
        Model::from_json(file.to_string().as_bytes()).unwrap_err().to_string()
    };
    assert!(message("/version", json!(1000)).contains("upgrade stumpwise"));
    let child = "/model/rounds/0/trees/0/nodes/0/role/split/children/0";
    assert!(message(child, json!(0)).starts_with("not a usable stumpwise model"));
}
