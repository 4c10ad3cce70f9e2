//! Runs a fit, and tells Python how it goes.

use std::time::{Duration, Instant};

use numpy::IntoPyArray;
use pyo3::prelude::*;
use stumpwise::{Booster, Error, Label, Options, Output, Progress, Training, Warning};

use crate::arrays::Rows;
use crate::callbacks::{Learner, Link, Loss, score};
use crate::errors::{bad_json, to_python};
use crate::model::Model;
use crate::threads::Threads;

const BETWEEN_REPORTS: Duration = Duration::from_millis(100);

/// The model, each warning with whether it is about convergence, and the packed draws by attempt.
type Fitted = (Model, Vec<(String, bool)>, Vec<(usize, Vec<u8>)>);

#[pyfunction]
pub fn check_options(options: &str) -> PyResult<()> {
    serde_json::from_str::<Options>(options).map_err(bad_json)?.check().map_err(to_python)
}

/// `options`, `classes` and `features` are JSON, as in a model file.
#[pyfunction]
#[pyo3(signature = (options, rows, classes, *, features=None, validation=None, earlier=None, learner=None, exchange=None, loss=None, scorer=None, n_jobs=None, report=None, callback=None))]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn fit<'py>(
    py: Python<'py>,
    options: &str,
    rows: &Bound<'py, PyAny>,
    classes: Option<&str>,
    features: Option<&str>,
    validation: Option<&Bound<'py, PyAny>>,
    earlier: Option<&Model>,
    learner: Option<Py<PyAny>>,
    exchange: Option<Bound<'py, PyAny>>,
    loss: Option<Py<PyAny>>,
    scorer: Option<Py<PyAny>>,
    n_jobs: Option<isize>,
    report: Option<Py<PyAny>>,
    callback: Option<Py<PyAny>>,
) -> PyResult<Fitted> {
    let options: Options = serde_json::from_str(options).map_err(bad_json)?;
    let (rows, validation) = (Rows::borrow(rows)?, validation.map(Rows::borrow).transpose()?);
    let (mut learner, mut link) = (learner.map(Learner), exchange.map(Link::new).transpose()?);
    let mut table = rows.table()?;
    if let Some(features) = features {
        let features = serde_json::from_str(features).map_err(bad_json)?;
        table = table.map(|table| table.with_features(features)).transpose().map_err(to_python)?;
    }
    let n_stored = table.as_ref().map_or(0, stumpwise::Table::n_stored);
    let work = n_stored.saturating_mul(options.n_estimators.min(8));

    let mut training = Training::new(&options, rows.examples(table)?);
    if let Some(classes) = classes {
        training = training.classes(serde_json::from_str::<Vec<Label>>(classes).map_err(bad_json)?);
    }
    if let Some(validation) = &validation {
        training = training.validation(validation.examples(validation.table()?)?);
    }
    if let Some(earlier) = earlier {
        training = training.warm_start(&earlier.0);
    }
    if let Some(learner) = &mut learner {
        training = training.learner(learner);
    }
    if let Some(link) = &mut link {
        training = training.exchange(link);
    }
    if let Some(loss) = loss {
        training = training.objective(Loss(loss));
    }
    if let Some(scorer) = &scorer {
        training = training.scorer(|rows| score(scorer, rows));
    }
    let fitted = Threads::new(py, n_jobs, work)?.run(py, || {
        let mut reporter = Reporter { report, last: Instant::now(), unreported: None };
        let fitted = match &callback {
            Some(callback) => run_with_callback(training.start()?, &mut reporter, callback)?,
            None => training.run(|progress| reporter.note(progress))?,
        };
        reporter.flush().map(|()| fitted)
    })?;
    let describe = |warning: &Warning| {
        (
            warning.to_string(),
            !matches!(
                warning,
                Warning::MostlyIgnoredColumn { .. } | Warning::TooRareForCard { .. }
            ),
        )
    };
    Ok((Model(fitted.model), fitted.warnings.iter().map(describe).collect(), fitted.draws))
}

fn failed(raised: PyErr) -> Error {
    Error::Callback(raised.into())
}

/// Calls `report` now and then.
struct Reporter {
    report: Option<Py<PyAny>>,
    last: Instant,
    unreported: Option<Progress>,
}

impl Reporter {
    fn note(&mut self, progress: Progress) -> stumpwise::Result<()> {
        self.unreported = Some(progress);
        if self.last.elapsed() >= BETWEEN_REPORTS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> stumpwise::Result<()> {
        if let (Some(report), Some(progress)) = (&self.report, self.unreported.take()) {
            let figures = (progress.attempts, progress.error, progress.validation_loss);
            Python::attach(|py| report.call1(py, figures).map(drop)).map_err(failed)?;
        }
        self.last = Instant::now();
        Ok(())
    }
}

fn run_with_callback(
    mut booster: Booster,
    reporter: &mut Reporter,
    callback: &Py<PyAny>,
) -> stumpwise::Result<stumpwise::Fitted> {
    while let Some(progress) = booster.step()? {
        if progress.is_new_round {
            let scores =
                booster.validated().map(|rows| rows.evaluate(Output::Scores)).transpose()?;
            let call = |py: Python<'_>| {
                let scores = scores.map(|scores| scores.into_pyarray(py));
                let figures = (
                    progress.n_rounds,
                    progress.loss,
                    progress.error,
                    progress.validation_loss,
                    scores,
                );
                callback.bind(py).call1(figures)?.is_truthy()
            };
            if Python::attach(call).map_err(failed)? {
                booster.stop()?;
            }
        }
        reporter.note(progress)?;
    }
    booster.finish()
}
