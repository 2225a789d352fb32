//! Counts for each seed set and host: the view `hosts`, and the named queries on it.
//!
//! One pass brings the rows of `requests` and `domains` together by host. Its rows are either written as files for
//! users' SQL, or summed straight into the results of the named queries. Tests hold both to their plain SQL.

mod pass;
mod population;
mod row;
mod step_counts;
mod summary;
mod sums;
mod varint;
mod view;

pub use pass::HostPass;
pub use row::HostRow;
pub use summary::HostSummary;
pub use view::HostView;
