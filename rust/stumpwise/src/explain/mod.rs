//! What a fitted model has learned: margins, shape functions and Shapley values.

mod contributions;
mod cover;
mod importance;
mod margins;
mod quadrature;
pub mod shapes;
mod shapley;
#[cfg(test)]
mod tests;
