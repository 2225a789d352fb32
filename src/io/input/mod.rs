//! Opens any input: a file or stdin, plain or compressed, and hands its lines to all cores.
//!
//! [`open`] gives the decompressed bytes and [`Input::text`] makes them UTF-8. [`Input::par_blocks`]
//! and [`Input::ordered_blocks`] spread one input over rayon's threads; [`pieces`] and
//! [`par_blocks`] do so for a [`Share`] of many files. Every read error names the file.

mod block;
mod blocks;
mod bzip;
mod dictionary;
mod file_cutter;
mod open;
mod share;
mod stream_cutter;
#[cfg(test)]
mod tests;
mod turns;

pub use block::{Block, LINE_LIMIT, lines};
pub use blocks::par_blocks;
pub use open::{Input, Meter, check, is_seekable, is_stdin, name, open, open_metered, open_range, size};
pub use share::{Piece, Share, pieces};
