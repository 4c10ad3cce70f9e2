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
mod threads;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        explain::{contributions, margins, shape_functions},
        fit::{check_options, fit},
        model::{Model, Stages},
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals, reason = "it is Python's name")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
