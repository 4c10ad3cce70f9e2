//! Drives a fit in short slices, between which the caller's thread reports progress.

use std::time::{Duration, Instant};

use pyo3::prelude::*;
use stumpwise::{Booster, Label, Options, Progress, Training, Warning};

use crate::arrays::Rows;
use crate::callbacks::{Learner, Link};
use crate::errors::{bad_json, to_python};
use crate::model::Model;
use crate::threads::Threads;

const SLICE: Duration = Duration::from_millis(100);

/// The model, each warning with whether it is about convergence, and the packed draws by attempt.
type Fitted = (Model, Vec<(String, bool)>, Vec<(usize, Vec<u8>)>);

#[pyfunction]
pub fn check_options(options: &str) -> PyResult<()> {
    serde_json::from_str::<Options>(options).map_err(bad_json)?.check().map_err(to_python)
}

/// `options`, `classes` and `features` are JSON, as in a model file.
#[pyfunction]
#[pyo3(signature = (options, rows, classes, *, features=None, validation=None, earlier=None, learner=None, exchange=None, n_jobs=None, report=None))]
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
    n_jobs: Option<isize>,
    report: Option<&Bound<'py, PyAny>>,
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
    let threads = Threads::new(py, n_jobs, work)?;
    let mut booster = threads.run(py, || training.start())?;
    let mut is_over = false;
    while !is_over {
        py.check_signals()?;
        let progress;
        (progress, is_over) = threads.run(py, || run_slice(&mut booster))?;
        if let (Some(report), Some(progress)) = (report, progress) {
            report.call1((progress.attempts, progress.error, progress.validation_loss))?;
        }
    }
    let fitted = threads.run(py, || booster.finish())?;
    let describe = |warning: &Warning| {
        (warning.to_string(), !matches!(warning, Warning::MostlyIgnoredColumn { .. }))
    };
    Ok((Model(fitted.model), fitted.warnings.iter().map(describe).collect(), fitted.draws))
}

/// The last progress made, and whether the fit is over.
fn run_slice(booster: &mut Booster) -> stumpwise::Result<(Option<Progress>, bool)> {
    let (start, mut last) = (Instant::now(), None);
    while let Some(progress) = booster.step()? {
        last = Some(progress);
        if start.elapsed() >= SLICE {
            return Ok((last, false));
        }
    }
    Ok((last, true))
}
