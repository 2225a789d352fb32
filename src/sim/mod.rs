//! A simulated web on loopback, for the demo, the tests and the benchmarks.
//!
//! A [`Server`] speaks DNS, HTTP and TLS for any [`Web`]. There are two: [`World`] is computed from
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
pub use scripted::{Exchange, Scripted, Site};
pub use server::Server;
pub use web::{Address, Certificate, Dns, PORT, Request, Web, http, https};
pub use world::{CutOff, Date, Truth, World};
