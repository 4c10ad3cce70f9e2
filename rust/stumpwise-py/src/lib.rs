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

use pyo3::prelude::*;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<model::Model>()?;
    module.add_class::<model::Stages>()?;
    module.add_function(wrap_pyfunction!(explain::margins, module)?)?;
    module.add_function(wrap_pyfunction!(explain::contributions, module)?)?;
    module.add_function(wrap_pyfunction!(explain::shape_functions, module)?)?;
    module.add_function(wrap_pyfunction!(fit::check_options, module)?)?;
    module.add_function(wrap_pyfunction!(fit::fit, module)?)
}
