//! Files and folders that appear whole or not at all, and text that is safe to show.

mod file;
mod paths;
mod scratch;
mod staged;
mod terminal_text;

pub use file::{gzip_member, start_sync, write, write_csv, write_unsynced, write_with};
pub use paths::{create_folder, ensure_free, ensure_local, files, parent, remove, rename, sync_folder};
pub use scratch::{Scratch, remove_abandoned};
pub use staged::{Staged, commit_update, finish_update, lock_updates};
pub use terminal_text::printable;
