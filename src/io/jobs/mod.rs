//! A stage as a short list of steps, which one machine and a cluster run alike.
//!
//! Every such stage has the same lifecycle:
//!
//! 1. It checks its inputs and its output's place, and describes the work as a [`Job`].
//! 2. A [`Runner`] runs the job's steps in a scratch folder. Every [`Task`] of a step ends before the next step starts.
//! 3. It reads the tasks' [`notes`], and moves their files into its result, which appears whole or not at all.
//!
//! Tasks meet only in the scratch folder: bulk records pass through named [`Shuffle`]s, and small results as notes.
//! What a task leaves there replaces what an earlier attempt left, so any task can be run again.

mod results;
mod runner;
mod task;

pub use results::{gather_parts, note, notes};
pub use runner::{Job, Local, Runner, Step, run_share};
pub use task::{Part, Shuffle, Task};
