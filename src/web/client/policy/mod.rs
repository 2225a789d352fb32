//! When a request may be sent, and when a host or address is given up. Pure: the caller brings the clock.
//!
//! The invariants, which the tests hold on a simulated clock:
//! - no request comes before the delay, the Crawl-delay or a Retry-After has passed;
//! - a host is given up only once its budget is spent, or by failures in a row;
//! - a limit that hosts share grows slowly, and is cut on a sign of overload.

mod budget;
mod host;
mod lanes;
mod link;
mod platform;
mod queue;
mod resolver;
#[cfg(test)]
mod tests;
mod throttle;

pub use budget::{HostBudget, counts_towards_giving_up, deserves_retry};
pub use host::{HostRateLimit, Turn};
pub use lanes::{Lane, Lanes};
pub use link::{BodyTransfer, Congestion, LinkControl, LinkSample};
pub use platform::{AddressBreaker, SharedRateLimit};
pub use resolver::ResolverControl;
pub use throttle::{Next, Repeats, Throttle};
