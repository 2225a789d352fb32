//! Publishes what a study fetched: as a dataset in the Billion Triples Challenge's layout, as one merged graph,
//! or as a deposit for a data repository.

mod access;
pub mod btc;
pub mod deposit;
pub mod graph;
mod gzip;
mod quads;
mod stats;
mod terms;
