//! New models made from a fitted one.

mod compact;
mod terms;
mod truncate;
