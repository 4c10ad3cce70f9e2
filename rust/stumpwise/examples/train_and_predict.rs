//! Fits boosted stumps, then predicts a batch and a single row.
//!
//!     cargo run --example train_and_predict

use stumpwise::ndarray::{Array2, s};
use stumpwise::{Method, Options, Output, Table, Target};

fn main() -> stumpwise::Result<()> {
    // Points spread evenly over a square. Class 1 is a disc in its middle.
    let points = Array2::from_shape_fn((3000, 2), |(row, column)| {
        (row as f64 * [2f64, 3.0][column].sqrt()).fract() * 2.0 - 1.0
    });
    let in_disc: Vec<u32> = points.outer_iter().map(|at| u32::from(at.dot(&at) < 0.6)).collect();
    let train = Table::from_array(points.slice(s![..2000, ..]))?;
    let test = Table::from_array(points.slice(s![2000.., ..]))?;

    let options = Options { n_estimators: 200, ..Options::new(Method::Samme) };
    let model = stumpwise::fit(&options, &train, Target::Classes(&in_disc[..2000]))?;

    let answers = model.predict(&test)?.into_iter().zip(&in_disc[2000..]);
    let right = answers.filter(|&(predicted, &class)| predicted as u32 == class).count();
    println!("{right} of {} test rows are right", test.n_rows());

    let mut predictor = model.row_predictor();
    let probabilities = predictor.evaluate(&[0.1, -0.2], Output::Probabilities)?;
    println!("(0.1, -0.2) is in the disc with probability {:.3}", probabilities[1]);
    Ok(())
}
