//! A simulated web on loopback, for the demo, the tests and the benchmarks.
//!
//! A [`Server`] speaks DNS, HTTP and TLS for any [`Web`]. There are two: [`World`] is computed from
//! host name and path and knows each IRI's true outcome, and [`Scripted`] serves a test's own sites.

mod audit;
pub mod demo;
mod reply;
mod scripted;
mod server;
mod world;

pub use audit::Audit;
pub use reply::Reply;
pub use scripted::{Exchange, Scripted, Site};
pub use server::{Address, Certificate, Dns, PORT, Request, Server, Web};
pub use world::{Date, Truth, World};

/// `http://HOST:PORT/PATH`, for a host of the simulated web.
pub fn http(host: &str, path: &str) -> String {
    format!("http://{host}:{PORT}{path}")
}

/// `https://HOST:PORT/PATH`, for a host of the simulated web.
pub fn https(host: &str, path: &str) -> String {
    format!("https://{host}:{PORT}{path}")
}
