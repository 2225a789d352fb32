//! What the tests of several commands share.

mod files;
mod process;
mod scratch;
pub mod studies;
mod tables;

pub use files::{SAME, fixture, gzip, same_as, with_fixture, with_format, zipped};
pub use process::{InShares, Running, chromium, eventually, stdout};
pub use scratch::{Printed, Scratch};
pub use tables::{or_dash, rows, rows_in_order};
