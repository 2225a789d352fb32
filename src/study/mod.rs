//! A study: a folder of Parquet tables, payloads, a manifest and an inventory. Only this module knows its layout.
//!
//! [`Study::open`] opens one, and its [`Manifest`] says how it was made.

// A study changes in three ways, each of which survives a crash at any point: a `Draft` makes it, a `commit::Commit`
// appends to its tables, and a `Replacement` swaps whole tables.
//
// The hidden items are public only for the tests and the benchmarks.
pub(crate) mod commit;
mod compact;
mod contents;
mod derived;
mod draft;
mod folder;
pub(crate) mod inventory;
mod layout;
mod lock;
#[doc(hidden)]
pub mod manifest;
#[doc(hidden)]
pub mod mementos;
#[doc(hidden)]
pub mod origins;
mod purpose;
pub(crate) mod ranking;
mod replace;
#[doc(hidden)]
pub mod rows;
pub mod stage_settings;
#[doc(hidden)]
pub mod table;
mod upgrade;
pub(crate) mod warc;

pub(crate) use contents::Damage;
#[doc(hidden)]
pub use draft::Draft;
pub use folder::Study;
pub(crate) use layout::{EMPTY, ORIGINS, fixed_tables};
#[doc(hidden)]
pub use layout::{TABLES, part_path};
pub(crate) use lock::Lock;
pub use manifest::Manifest;
