//! Keeps a panic in a parser library from ending the program.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use super::Problem;
use super::sink::{Flow, Sink};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// What a caught panic's problem starts with.
pub(super) const PANICKED: &str = "the parser failed";

/// Whether a panic on this thread would be caught and counted as a parse error. A program's panic hook
/// can ask this, to print nothing for those.
pub fn catches_panics() -> bool {
    GUARDED.get()
}

/// Runs `read`, and counts a panic in it as one error.
pub(super) fn guarded<'a>(sink: &mut Sink<'a>, read: impl FnOnce(&mut Sink<'a>) -> Flow) -> Flow {
    let outer = GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| read(sink)));
    GUARDED.set(outer);
    outcome.unwrap_or_else(|payload| count_panic(&*payload, sink))
}

#[cold]
fn count_panic(payload: &(dyn Any + Send), sink: &mut Sink<'_>) -> Flow {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let cause = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no cause given");
    // This drops the text of a statement that was half written.
    sink.batch.truncate(sink.batch.len());
    sink.error(|| Problem::new(None, format_args!("{PANICKED}: {cause}")))
}
