//! A simulated web on loopback, for the demo, the tests and the benchmarks.
//!
//! A [`SimServer`] speaks DNS, HTTP and TLS for any [`SimWeb`]. There are two: [`World`] is computed from
//! host name and path and knows each IRI's true outcome, and [`Scripted`] serves a test's own sites.

mod audit;
pub mod demo;
mod reply;
mod scripted;
mod server;
mod web;
mod world;

pub use audit::Audit;
pub use reply::Reply;
pub use scripted::{Exchange, Scripted, ScriptedSite as Site};
pub use server::SimServer;
pub use web::{Address, Certificate, Dns, PORT, SimRequest, SimWeb, http, https};
pub use world::{CutOff, SimDate, Truth, World};
