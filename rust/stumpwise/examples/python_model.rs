//! Trades models with Python. Rows are JSON objects, one to a line, on standard input.
//!
//!     cargo run --example python_model -- predict model.json < rows.jsonl
//!     cargo run --example python_model -- fit model.json < rows.jsonl
//!
//! `predict` serves any model that Python's `save` wrote for named columns of numbers and
//! categories. `fit` learns `churn` from `age` and `town`, for Python's `stumpwise.load`.

use std::error::Error;

use serde_json::{Deserializer, Value};
use stumpwise::{Examples, Feature, Kind, Model, Options, Output, Table, Target, Training};

/// A row's number for each feature. What is null, absent or an unknown level is missing.
fn encode(features: &[Feature], row: &Value) -> Result<Vec<f64>, Box<dyn Error>> {
    let number = |feature: &Feature| {
        let name = feature.name.as_deref().ok_or("the model's columns have no names")?;
        Ok(match (&row[name], feature.kind) {
            (Value::Null, _) => f64::NAN,
            (level, Kind::Category) => feature.code(&serde_json::from_value(level.clone())?),
            (value, _) => {
                value.as_f64().ok_or_else(|| format!("{name} is {value}, not a number"))?
            }
        })
    };
    features.iter().map(number).collect()
}

fn predict(path: &str, rows: &[Value]) -> Result<(), Box<dyn Error>> {
    let model = Model::load(path)?;
    let output = if model.classes.is_empty() { Output::Prediction } else { Output::Probabilities };
    let mut predictor = model.row_predictor();
    for row in rows {
        println!("{:?}", predictor.evaluate(&encode(&model.features, row)?, output)?);
    }
    Ok(())
}

fn fit(path: &str, rows: &[Value]) -> Result<(), Box<dyn Error>> {
    let towns: std::collections::BTreeSet<&str> =
        rows.iter().filter_map(|row| row["town"].as_str()).collect();
    let features = vec![Feature::number("age"), Feature::category("town", towns)];
    let (mut cells, mut classes) = (Vec::new(), Vec::new());
    for row in rows {
        cells.extend(encode(&features, row)?);
        classes.push(u32::from(row["churn"] == "yes"));
    }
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
