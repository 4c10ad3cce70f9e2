//! A model as a service uses it: rows by name, labels out, and stored among other settings.

use std::time::{Duration, SystemTime};

use serde_json::json;
use stumpwise::{
    Column, Error, Examples, Feature, Field, Kind, Label, Loss, Method, Model, Options, Pairs,
    Table, Target, Training,
};

/// An additive model reads every column, whatever it learns.
fn reading(features: Vec<Feature>) -> Model {
    let cells =
        Vec::from_iter((0..40 * features.len()).map(|cell| (cell / features.len() % 2) as f64));
    let table = Table::from_rows(&cells, features.len()).unwrap().with_features(features).unwrap();
    let options = Options {
        interactions: Pairs::Count(0),
        ..Options::new(Method::Additive(Loss::SquaredError))
    };
    stumpwise::fit(&options, &table, Target::Values(&cells[..40])).unwrap()
}

fn of_kind(kind: Kind) -> Feature {
    Feature { kind, ..Feature::number("x") }
}

#[test]
fn each_kind_of_column_reads_its_own_values_and_refuses_others() {
    let (day, large) = (19_753.0 * 86_400.0, (1i64 << 60) + 1);
    let moment = SystemTime::UNIX_EPOCH + Duration::from_secs(day as u64);
    let levels = |levels: [Label; 2]| Feature::category("x", levels);
    let cases = [
        (
            of_kind(Kind::Number),
            vec![(Field::from(2.5f32), 2.5), (7usize.into(), 7.0), (true.into(), 1.0)],
            vec![Field::from("7"), moment.into()],
        ),
        (
            of_kind(Kind::Datetime),
            vec![
                ("2024-01-31".into(), day),
                ("2024-01-31 00:01:00.25".into(), day + 60.25),
                ("1969-12-31T23:59:59.5".into(), -0.5),
            ],
            vec!["2024-01-31T00:00Z".into(), "2024-02-31".into(), moment.into(), day.into()],
        ),
        (
            of_kind(Kind::DatetimeUtc),
            vec![("2024-01-31T02:00+02:00".into(), day), (moment.into(), day)],
            vec!["2024-01-31".into()],
        ),
        (of_kind(Kind::Time), vec![("01:30".into(), 5400.0)], vec!["noon".into(), 5400.into()]),
        (
            of_kind(Kind::Duration),
            vec![("P1DT1M".into(), 86_460.0), (Duration::from_millis(1500).into(), 1.5)],
            vec!["P1M".into()],
        ),
        (
            Feature::category("x", [String::from("1"), "b".into()]),
            vec![("b".into(), 1.0), ("new".into(), -2.0)],
            vec![1.into()],
        ),
        (
            Feature::category("x", [3, large]),
            vec![(3.0.into(), 0.0), (large.into(), 1.0), ((large - 1).into(), -2.0)],
            vec!["3".into()],
        ),
        (
            levels([0.1.into(), 0.2.into()]),
            vec![(0.2f32.into(), 1.0), (0.3.into(), -2.0)],
            vec!["0.1".into()],
        ),
        (
            levels([false.into(), true.into()]),
            vec![(true.into(), 1.0), (0.into(), 0.0)],
            vec!["true".into()],
        ),
        (
            Feature::category("x", ["<datetime 2024-01-31>", "<datetime 2024-02-01T09:30>"]),
            vec![("2024-02-01T09:30:00".into(), 1.0), ("2024-02-01".into(), -2.0)],
            vec!["Monday".into()],
        ),
    ];
    for (feature, good, bad) in cases {
        let model = reading(vec![feature]);
        for (field, expected) in good {
            assert_eq!(model.encode([("x", field)]).unwrap(), [expected], "{field:?}");
        }
        for field in [None::<i32>.into(), f64::NAN.into()] {
            assert!(model.encode([("x", field)]).unwrap()[0].is_nan());
        }
        for field in bad {
            let found = model.encode([("x", field)]);
            assert!(
                matches!(found, Err(Error::Input(text)) if text.contains("column \"x\"")),
                "{field:?}"
            );
        }
    }
}

#[test]
fn a_json_request_needs_each_column_in_use() {
    let model = reading(vec![Feature::number("age"), Feature::category("zone", [3, 7])]);
    assert_eq!(model.encode_json(&json!({"zone": 7, "id": [], "age": 1.5})).unwrap(), [1.5, 1.0]);
    for (request, named) in [
        (json!({"age": 1}), "lacks column \"zone\""),
        (json!({"age": [1], "zone": null}), "column \"age\""),
        (json!([1, 7]), "object"),
    ] {
        assert!(model.encode_json(&request).unwrap_err().to_string().contains(named));
    }
    let unnamed = reading(vec![Feature::default()]);
    assert!(matches!(unnamed.encode_json(&json!({})), Err(Error::Unsupported(_))));
    assert!(unnamed.row_predictor().label(&[0.0]).is_err());

    let texts = vec![Feature::number("age"), Feature::category("zone", ["3", "7"])];
    let table = Table::from_rows(&[1.0, 0.0], 2).unwrap().with_features(texts).unwrap();
    assert!(model.predict(&table).unwrap_err().to_string().contains("zone"));
}

#[test]
fn plain_rust_columns_go_in_and_labels_come_out_of_a_copy() -> stumpwise::Result<()> {
    let (is_new, visits, spend) =
        ([true, false, false, false], [1usize, 9, 1, 1], [Some(2.0), Some(2.0), None, Some(2.0)]);
    let table = Table::from_columns(vec![
        Column::new(&is_new[..]),
        Column::new(&visits[..]),
        Column::new(&spend[..]),
    ])?;
    let examples = Examples::new(&table, Target::Classes(&[1, 1, 1, 0]));
    let model = Training::new(&Options::default(), examples)
        .classes(["no", "yes"].map(String::from))
        .fit()?;

    let stored = serde_json::to_string(&("settings", &model)).unwrap();
    let (_, restored): (String, Model) = serde_json::from_str(&stored).unwrap();
    for copy in [model.clone(), restored] {
        assert!(*copy == *model);
        assert_eq!(
            Vec::from_iter(copy.predict_labels(&table)?.iter().map(ToString::to_string)),
            ["yes", "yes", "yes", "no"]
        );
    }
    assert_eq!(serde_json::to_string(&model).unwrap(), model.to_json());
    for (old, new) in
        [("\"children\":[1,2]", "\"children\":[0,2]"), ("\"version\":1", "\"version\":99")]
    {
        assert!(serde_json::from_str::<(String, Model)>(&stored.replace(old, new)).is_err());
    }
    Ok(())
}
