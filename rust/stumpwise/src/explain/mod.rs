//! What a model has learned: its history, importances, margins, shape functions and SHAP values.

mod contributions;
mod cover;
mod history;
mod importance;
mod margins;
mod quadrature;
mod shape_functions;
mod terms;
#[cfg(test)]
mod tests;
mod tree_shap;

pub use shape_functions::{Shape, ShapeFunctions};
