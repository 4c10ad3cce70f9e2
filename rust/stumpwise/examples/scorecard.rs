//! Fits a scorecard, and prints it.
//!
//!     cargo run --example scorecard

use stumpwise::{Bins, Card, Column, Feature, Method, Options, Output, Table, Target};

fn main() -> stumpwise::Result<()> {
    // Evenly spread customers. The young and those who rent default more often.
    let spread = |step: f64| (0..5000).map(move |row| (f64::from(row) * step.sqrt()).fract());
    let age = Vec::from_iter(spread(2.0).map(|share| (18.0 + 60.0 * share).round()));
    let rents = Vec::from_iter(spread(3.0).map(|share| u8::from(share < 0.4)));
    let risks = age.iter().zip(&rents).map(|(age, &rents)| (3.0 + 4.0 * f64::from(rents)) / age);
    let defaults =
        Vec::from_iter(risks.zip(spread(5.0)).map(|(risk, luck)| u32::from(luck < risk)));
    let table =
        Table::from_columns(vec![Column::new(&age[..]), Column::new(&rents[..])])?.with_features(
            vec![Feature::number("age"), Feature::category("home", ["owns", "rents"])],
        )?;

    let card = Card { max_bins: 4, ..Card::default() };
    let model =
        stumpwise::fit(&Options::new(Method::Scorecard(card)), &table, Target::Classes(&defaults))?;

    println!("everyone starts with {} points", card.total(model.intercept[0]));
    for term in &model.terms {
        let (feature, points) =
            (&model.features[term.axes[0].feature], |step: usize| card.points(term.scores[step]));
        println!("{}", feature.name.as_deref().unwrap_or_default());
        match &term.axes[0].bins {
            Bins::Intervals { thresholds, range } => {
                for (end, step) in thresholds.iter().chain(&range[1..]).zip(1..) {
                    println!("  up to {end:<5} {:+}", points(step));
                }
            }
            Bins::Levels(steps) => {
                for (level, &step) in feature.levels.iter().zip(steps) {
                    println!("  {level:<11} {:+}", points(step.into()));
                }
            }
        }
    }
    let first = model.evaluate(&table, Output::Scores)?[[0, 0]];
    println!("the first customer has {} points", card.total(first));
    Ok(())
}
