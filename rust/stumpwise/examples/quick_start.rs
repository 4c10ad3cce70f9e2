//! Fits named columns, one of them a category, and predicts a row.
//!
//!     cargo run --example quick_start

use stumpwise::{Column, Examples, Feature, Method, Model, Options, Table, Target, Training};

fn main() -> stumpwise::Result<()> {
    let age = [23.0f32, 35.0, f32::NAN, 58.0, 61.0, 44.0];
    let town = [0u8, 1, 1, 0, 1, 0];
    let table = Table::from_columns(vec![Column::new(&age[..]), Column::new(&town[..])])?
        .with_features(vec![Feature::number("age"), Feature::category("town", ["Rye", "Ely"])])?;
    let examples = Examples::new(&table, Target::Classes(&[0, 1, 1, 1, 1, 0]));
    let options = Options { n_estimators: 100, ..Options::new(Method::Samme) };
    let model = Training::new(&options, examples).classes(["stays", "leaves"]).fit()?;

    let model = Model::from_json(model.to_json().as_bytes())?;
    let row = model.encode([("age", 30.into()), ("town", "Ely".into())])?;
    println!("A customer of 30 from Ely {}", model.row_predictor().label(&row)?);
    Ok(())
}
