//! Curves, pairs and scorecards.

use stumpwise::{
    Card, Ensemble, Error, Loss, Method, Model, Options, Output, Pairs, Table, Target,
};

/// Rows of three even columns, and a function of them with one interaction.
fn rows_and_truth(n_rows: usize) -> (Vec<f64>, Vec<f64>) {
    let mut random = fastrand::Rng::with_seed(n_rows as u64);
    let rows = Vec::from_iter((0..3 * n_rows).map(|_| 2.0 * random.f64() - 1.0));
    let truth = rows.chunks(3).map(|row| 2.0 * row[0].abs() + 2.0 * row[1] * row[2]).collect();
    (rows, truth)
}

#[test]
fn a_pair_learns_what_curves_cannot_and_is_the_same_on_any_threads() -> stumpwise::Result<()> {
    // Enough for the rows of a pair to be shared out.
    let ((rows, truth), (new_rows, new_truth)) = (rows_and_truth(70_000), rows_and_truth(500));
    let (table, new) = (Table::from_rows(&rows, 3)?, Table::from_rows(&new_rows, 3)?);
    let fit = |interactions| {
        let options =
            Options { interactions, ..Options::new(Method::Additive(Loss::SquaredError)) };
        stumpwise::fit(&options, &table, Target::Values(&truth))
    };
    let error = |model: &Model| {
        let pairs = model.predict(&new).unwrap().into_iter().zip(&new_truth);
        pairs.map(|(found, expected)| (found - expected).powi(2)).sum::<f64>() / 500.0
    };
    // The interaction's variance is 4/9.
    assert!((error(&fit(Pairs::Count(0))?) - 4.0 / 9.0).abs() < 0.08);
    let model = fit(Pairs::Auto)?;
    assert!(error(&model) < 0.01);
    assert_eq!(Vec::from_iter(model.terms[3].axes.iter().map(|axis| axis.feature)), [1, 2]);
    assert!(*stumpwise::single_threaded(|| fit(Pairs::Auto))? == *model);

    let mut predictor = model.row_predictor();
    for (row, expected) in new_rows.chunks(3).zip(model.predict(&new)?) {
        assert_eq!(predictor.evaluate(row, Output::Prediction)?, [expected]);
    }
    Ok(())
}

#[test]
fn a_card_that_is_not_one_is_refused() -> stumpwise::Result<()> {
    let (rows, truth) = rows_and_truth(1000);
    let classes = Vec::from_iter(truth.iter().map(|&value| u32::from(value > 1.0)));
    let table = Table::from_rows(&rows, 3)?;
    let fit = |method| stumpwise::fit(&Options::new(method), &table, Target::Classes(&classes));
    let card = fit(Method::Scorecard(Card::default()))?.into_ensemble();
    let smooth = fit(Method::Additive(Loss::LogLoss))?.into_ensemble();
    assert!(Model::new(card.clone()).is_ok());
    for terms in [smooth.terms[..1].to_vec(), smooth.terms[3..].to_vec()] {
        assert!(matches!(Model::new(Ensemble { terms, ..card.clone() }), Err(Error::Format(_))));
    }
    Ok(())
}
