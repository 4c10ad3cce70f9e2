//! Progress, cancelling, stepping, and a weak learner that fails.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use stumpwise::{
    Error, Examples, Lesson, Method, Model, Options, Output, Rows, Target, Training, WeakLearner,
    interruptible,
};

use crate::data::{Layout, Recipe, options};

#[test]
fn progress_reports_each_round() {
    let (data, mut reports) = (Recipe::mixed(300, 2).make(), Vec::new());
    let model = data.training(&options(Method::Samme, 6, 1), Layout::Dense).fit_with(|progress| {
        reports.push((progress.attempts, progress.error.unwrap()));
        ControlFlow::Continue(())
    });
    let errors = model.unwrap().into_ensemble().rounds.into_iter().map(|round| round.error);
    assert_eq!(reports, (1..=6).zip(errors).collect::<Vec<_>>());
}

#[test]
fn breaking_cancels_the_fit_at_once() {
    let (data, mut calls) = (Recipe::mixed(300, 2).make(), 0);
    let result = data.training(&options(Method::Samme, 100, 1), Layout::Dense).fit_with(|_| {
        calls += 1;
        if calls == 3 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(matches!(result, Err(Error::Cancelled)));
    assert_eq!(calls, 3);
}

#[test]
fn stepping_gives_the_model_of_one_fit() {
    let (data, whole) = (Recipe::mixed(300, 3).make(), options(Method::Samme, 8, 2));
    let mut booster = data.training(&whole, Layout::Dense).start().unwrap();
    assert_eq!(booster.step().unwrap().unwrap().attempts, 1);
    assert_eq!(*booster.finish().unwrap().model, *data.fit(&whole));
}

#[test]
fn a_warm_start_gives_the_model_of_one_fit_to_rounding() {
    let (data, whole) = (Recipe::mixed(300, 3).make(), options(Method::Samme, 8, 2));
    let half = data.fit(&options(Method::Samme, 4, 2));
    let resumed = data.training(&whole, Layout::Dense).warm_start(&half).fit().unwrap();
    let scores =
        |model: &Model| model.evaluate(&data.table(Layout::Dense), Output::Scores).unwrap();
    assert_eq!(resumed.rounds.len(), 8);
    assert!((scores(&resumed) - scores(&data.fit(&whole))).iter().all(|gap| gap.abs() < 1e-12));
}

#[test]
fn a_fit_can_be_interrupted_at_any_checkpoint() {
    let (data, whole) = (Recipe::mixed(20_000, 3).make(), options(Method::Samme, 2, 3));
    let stop_after = |n_checks: usize| {
        let seen = AtomicUsize::new(0);
        let should_stop = move || seen.fetch_add(1, Relaxed) >= n_checks;
        interruptible(should_stop, || data.training(&whole, Layout::Dense).fit())
    };
    let mut limits = std::iter::successors(Some(0), |n_checks| Some(2 * n_checks + 1)).enumerate();
    let finish = |(index, n_checks)| match stop_after(n_checks) {
        Err(Error::Cancelled) => None,
        result => Some((index, result.unwrap())),
    };
    let (n_stopped, model) = limits.find_map(finish).unwrap();
    assert!(n_stopped > 5);
    assert_eq!(*model, *data.fit(&whole));
}

#[test]
fn an_interrupted_save_leaves_the_earlier_file() {
    let model = Recipe::mixed(300, 2).make().fit(&options(Method::Samme, 2, 1));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model.json");
    std::fs::write(&path, "earlier").unwrap();
    assert!(matches!(interruptible(|| true, || model.save(&path)), Err(Error::Cancelled)));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "earlier");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Always gives this answer, or fails if it has none.
struct Fixed(Option<Vec<f64>>);

impl WeakLearner for Fixed {
    fn fit(&mut self, _: Lesson) -> Result<(), Failure> {
        Ok(())
    }

    fn predict(&mut self, _: usize, _: Rows) -> Result<Vec<f64>, Failure> {
        self.0.clone().ok_or("out of ideas".into())
    }
}

#[test]
fn a_faulty_weak_learner_gives_an_error() {
    let message = |answer| {
        let examples = Examples::without_table(Target::Classes(&[0, 1, 1]));
        let mut learner = Fixed(answer);
        let training = Training::new(&Options::default(), examples).learner(&mut learner);
        training.fit().unwrap_err().to_string()
    };
    assert_eq!(message(None), "out of ideas");
    assert!(message(Some(vec![0.0])).contains("1 predictions for 3 rows"));
    for wrong in [2.0, -1.0, 0.5, f64::NAN] {
        assert!(message(Some(vec![0.0, 1.0, wrong])).contains("not one of the classes"));
    }
}
