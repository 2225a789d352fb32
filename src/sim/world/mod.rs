//! A web that is computed from host name and path, and so takes no memory however large it is.
//!
//! `design` decides what each site is like. `serve` acts a design out, and `truth` says what a
//! correct crawler records for it; neither knows of the other, or of the crawler.

mod design;
mod dice;
mod document;
mod history;
mod hosting;
mod html;
mod lists;
mod living;
mod names;
mod odds;
mod parameters;
mod serve;
#[cfg(test)]
mod tests;
mod truth;

pub use parameters::{SimDate, World};
pub use truth::{CutOff, Truth};
