//! Tests through the public API, in one binary so that they link once.

mod additive;
mod bad_input;
mod cluster;
mod control;
mod data;
mod files;
mod full_scan;
mod levels;
mod losses;
mod prediction;
mod search;
mod service;
mod threads;
