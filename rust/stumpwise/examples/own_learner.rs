//! Boosts a weak learner of one's own: a line through the plane, at one of twelve angles.
//!
//!     cargo run --example own_learner

use std::f64::consts::TAU;

use stumpwise::{Examples, Lesson, Options, Output, Rows, Stages, Target, Training, WeakLearner};

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Copy)]
struct Line {
    angle: f64,
    offset: f64,
}

impl Line {
    fn class(self, [x, y]: [f64; 2]) -> u32 {
        u32::from(x * self.angle.cos() + y * self.angle.sin() > self.offset)
    }

    fn predict(self, points: &[[f64; 2]]) -> Vec<f64> {
        points.iter().map(|&point| self.class(point).into()).collect()
    }
}

/// A learner holds the training rows itself, and keeps what it fits in each round.
struct Lines<'a> {
    points: &'a [[f64; 2]],
    classes: &'a [u32],
    fitted: Vec<Line>,
}

impl WeakLearner for Lines<'_> {
    fn fit(&mut self, lesson: Lesson) -> Result<(), Failure> {
        let rows = lesson.rows.unwrap_or_else(|| (0..self.points.len() as u32).collect());
        let weights = lesson.weights.unwrap_or_else(|| vec![1.0; rows.len()]);
        let error = |line: Line| -> f64 {
            let is_wrong = |row: usize| line.class(self.points[row]) != self.classes[row];
            rows.iter().zip(&weights).map(|(&row, w)| f64::from(is_wrong(row as usize)) * w).sum()
        };
        let lines = (0..12).flat_map(|turn| {
            let angle = f64::from(turn) * TAU / 12.0;
            (-6..=6).map(move |step| Line { angle, offset: f64::from(step) / 4.0 })
        });
        let best = lines.map(|line| (error(line), line)).min_by(|a, b| a.0.total_cmp(&b.0));
        self.fitted.push(best.ok_or("there is no line to try")?.1);
        Ok(())
    }

    fn predict(&mut self, attempt: usize, rows: Rows) -> Result<Vec<f64>, Failure> {
        match rows {
            Rows::Training => Ok(self.fitted[attempt].predict(self.points)),
            Rows::Validation => Err("this learner has no validation rows".into()),
        }
    }
}

fn main() -> stumpwise::Result<()> {
    // Points spread evenly over a square. Class 1 is a diamond in its middle.
    let point = |row: u32| [2f64, 3.0].map(|n| (f64::from(row) * n.sqrt()).fract() * 2.0 - 1.0);
    let points: Vec<[f64; 2]> = (0..600).map(point).collect();
    let classes: Vec<u32> =
        points.iter().map(|[x, y]| u32::from(x.abs() + y.abs() < 1.0)).collect();

    let mut learner = Lines { points: &points, classes: &classes, fitted: Vec::new() };
    let examples = Examples::without_table(Target::Classes(&classes));
    let model = Training::new(&Options::default(), examples).learner(&mut learner).fit()?;

    // The model holds each round's weight, and the learner its line.
    let new_points = [[0.1, 0.2], [0.8, -0.8]];
    let mut stages = Stages::new(&model, new_points.len())?;
    for round in &model.rounds {
        stages.add_predictions(&model, &learner.fitted[round.attempt].predict(&new_points))?;
    }
    for (point, class) in new_points.iter().zip(stages.evaluate(&model, Output::Prediction)?) {
        println!("{point:?} is in class {class}");
    }
    Ok(())
}
