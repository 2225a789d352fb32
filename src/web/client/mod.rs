//! The polite client, which `crawl`, `check` and `archive` share.
//!
//! From the outside in: `visit` applies robots.txt and Retry-After, `exchange` waits for the host's
//! turn, and `wire` keeps the timeout. `policy` decides, and `watch` keeps this machine's faults out
//! of the results.

mod attempt;
mod contexts;
pub(crate) mod exchange;
mod exclude;
mod hosts;
mod load;
mod locate;
pub(crate) mod policy;
mod robots;
mod settings;
mod shared;
pub(crate) mod terms;
pub(crate) mod visit;
pub(crate) mod watch;
mod wire;

pub use attempt::Attempt;
pub use policy::deserves_retry;
pub use settings::{Options, Settings};
pub use shared::{Client, is_ours};
pub use visit::{Recorder, Step, Visit};
