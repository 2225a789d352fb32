//! The polite client, which `crawl`, `check` and `archive` share.
//!
//! From the outside in: `get` applies opt-outs and robots.txt, `exchange` repeats a request that was throttled or
//! lost, `clearance` waits for every shared limit, and `wire` keeps the timeout. `policy` decides, without I/O.
//! `limit` and `workers` hand out what hosts share, in the lanes of `policy::lanes`.
//! `names`, `link`, `uplink` and `watchdog` keep this machine's faults out of the results.

mod accounting;
mod attempt;
mod cached;
mod clearance;
mod contexts;
mod dial;
mod documents;
mod exchange;
mod exclude;
mod files;
mod get;
mod hosts;
mod issuer;
mod journal;
mod limit;
mod link;
mod locate;
mod memory;
mod names;
mod obey;
mod overflow;
mod policy;
mod registry;
mod request;
mod restore;
mod robots;
mod runtime;
mod settings;
mod shared;
pub(crate) mod terms;
mod uplink;
mod visit;
mod waiting;
mod watchdog;
mod wire;
mod witness;
mod workers;

pub use attempt::Attempt;
pub use journal::JournalStep;
pub use policy::deserves_retry;
pub use settings::{CrawlOptions, FetchSettings};
pub use shared::Client;
pub(crate) use {
    hosts::ActiveHost,
    journal::Journal,
    limit::{Limit, Permit},
    memory::Reservation,
    overflow::{Extent, OverflowFile},
    policy::{HostBudget, Lane, counts_towards_giving_up},
    request::millis,
    shared::is_in_shard,
    visit::Recorder,
    waiting::{Deferred, WaitQueue},
    watchdog::TICK,
};
