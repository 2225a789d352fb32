//! A study: a folder of Parquet tables, payloads, a manifest and an inventory. Only this module knows its layout.
//!
//! A study changes in three ways, each of which survives a crash at any point: a [`Draft`] makes it, a
//! [`commit::Commit`] appends to its tables, and a [`Replacement`] swaps whole tables.

pub mod commit;
mod compact;
mod contents;
mod draft;
mod folder;
pub(crate) mod inventory;
mod layout;
mod lock;
pub mod manifest;
pub mod mementos;
pub mod origins;
pub mod ranking;
mod replace;
pub mod rows;
mod stage_settings;
pub mod table;
mod upgrade;
pub mod warc;

pub use contents::Damage;
pub use draft::Draft;
pub use folder::Study;
pub use layout::{EMPTY, ORIGINS, TABLES, part_path};
pub use lock::Lock;
pub use manifest::Manifest;
pub use replace::Replacement;
