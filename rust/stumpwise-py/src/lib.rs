//! The Python extension: arrays in and out, errors, the GIL and threads. It learns nothing itself.

mod arrays;
mod callbacks;
mod errors;
mod explain;
mod fit;
mod flat;
mod model;
#[cfg(target_os = "linux")]
mod pages;
mod pools;
mod signals;
mod terms;
mod threads;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        explain::{contributions, margins, shape_functions},
        fit::{check_options, fit},
        model::{Model, Stages},
        terms::{drop_terms, points, replace_term_scores, term_scores, terms},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::errors::record_panics();
        Ok(())
    }
}
