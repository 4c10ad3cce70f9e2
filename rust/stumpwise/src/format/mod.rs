//! The model file, and the checks on any model that comes from outside.

mod disk;
mod file;
mod validate;
mod wire;
