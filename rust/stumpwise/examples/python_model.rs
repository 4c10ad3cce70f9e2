//! Trades models with Python. Rows are JSON objects, one to a line, on standard input.
//!
//!     cargo run --example python_model -- predict model.json < rows.jsonl
//!     cargo run --example python_model -- fit model.json < rows.jsonl
//!
//! `predict` serves any model that Python's `save` wrote for named columns.
//! `fit` learns `churn` from `age` and `town`, for Python's `stumpwise.load`.

use std::error::Error;

use serde_json::{Deserializer, Value};
use stumpwise::{Examples, Feature, Model, Options, Output, Table, Target, Training};

fn predict(path: &str, rows: &[Value]) -> Result<(), Box<dyn Error>> {
    let model = Model::load(path)?;
    let output = if model.classes.is_empty() { Output::Prediction } else { Output::Probabilities };
    let mut predictor = model.row_predictor();
    for row in rows {
        println!("{:?}", predictor.evaluate(&model.encode_json(row)?, output)?);
    }
    Ok(())
}

fn fit(path: &str, rows: &[Value]) -> Result<(), Box<dyn Error>> {
    let towns: std::collections::BTreeSet<&str> =
        rows.iter().filter_map(|row| row["town"].as_str()).collect();
    let features = vec![Feature::number("age"), Feature::category("town", towns)];
    let town = |row: &Value| Some(features[1].code(&row["town"].as_str()?.into()));
    let cells = Vec::from_iter(rows.iter().flat_map(|row| [row["age"].as_f64(), town(row)]));
    let classes = Vec::from_iter(rows.iter().map(|row| u32::from(row["churn"] == "yes")));
    let table = Table::from_rows(&cells, features.len())?.with_features(features)?;
    let examples = Examples::new(&table, Target::Classes(&classes));
    Ok(Training::new(&Options::default(), examples).classes(["no", "yes"]).fit()?.save(path)?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let rows =
        || Deserializer::from_reader(std::io::stdin()).into_iter().collect::<Result<Vec<_>, _>>();
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [command, path] if command == "predict" => predict(path, &rows()?),
        [command, path] if command == "fit" => fit(path, &rows()?),
        _ => Err("usage: python_model predict|fit MODEL.json < ROWS.jsonl".into()),
    }
}
