//! The model file, and the checks on any model that comes from outside.

mod file;
mod validate;
mod wire;
