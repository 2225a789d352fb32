//! How the library tells its caller of progress and warnings. The library itself prints nothing.

use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

/// Receives a stage's messages. Implement it to show them in your own way.
pub trait Observer: Send + Sync {
    /// Takes a warning or another message for people. It may hold text from the web.
    fn note(&self, message: &str);

    /// Work has begun, and `activity` keeps counting it. The returned value is dropped when the work ends.
    fn begin(&self, _activity: Arc<Activity>) -> Box<dyn Send + Sync> {
        Box::new(())
    }
}

/// Where a stage sends its progress and warnings. Clones share one [`Observer`].
#[derive(Clone)]
pub struct Monitor(Arc<dyn Observer>);

/// What an [`Activity`] counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Bytes.
    Bytes,
    /// Things, under their plural name.
    Items(&'static str),
}

/// A piece of work that is under way.
#[derive(Debug)]
pub struct Activity {
    /// What is being done, such as "reading seeds".
    pub name: String,
    /// What `total` and [`Activity::done`] count.
    pub unit: Unit,
    /// The whole amount, if it is known.
    pub total: Option<u64>,
    done: AtomicU64,
    status: Mutex<Status>,
}

/// What a stage knows about its progress, beyond a count.
#[derive(Debug, Clone, Default)]
pub struct Status {
    /// The amount that earlier runs did. It is not part of [`Activity::done`].
    pub done_before: u64,
    /// A few words to show beside the count.
    pub detail: Option<String>,
    /// The stage's own estimate, where the rate so far would mislead.
    pub time_left: Option<Duration>,
}

/// The stage's end of an [`Activity`], which lasts until this is dropped. Threads share it by reference.
pub struct Progress {
    activity: Arc<Activity>,
    _display: Box<dyn Send + Sync>,
}

struct Silent;

impl Observer for Silent {
    fn note(&self, _: &str) {}
}

impl Monitor {
    /// Sends everything to `observer`.
    pub fn new(observer: impl Observer + 'static) -> Self {
        Self(Arc::new(observer))
    }

    /// Discards everything.
    pub fn silent() -> Self {
        Self::new(Silent)
    }

    /// Passes on a message.
    pub fn note(&self, message: impl Display) {
        self.0.note(&message.to_string());
    }

    /// Passes on a message, marked as a warning.
    pub fn warn(&self, message: impl Display) {
        self.note(format_args!("warning: {message}"));
    }

    /// Starts to count bytes.
    pub fn bytes(&self, name: &str, total: Option<u64>) -> Progress {
        self.begin(name, Unit::Bytes, total)
    }

    /// Starts to count things, such as "IRIs".
    pub fn items(&self, name: &str, unit: &'static str, total: Option<u64>) -> Progress {
        self.begin(name, Unit::Items(unit), total)
    }

    fn begin(&self, name: &str, unit: Unit, total: Option<u64>) -> Progress {
        let activity = Activity { name: name.into(), unit, total, done: AtomicU64::new(0), status: Mutex::default() };
        let activity = Arc::new(activity);
        Progress { _display: self.0.begin(activity.clone()), activity }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("Monitor")
    }
}

impl Activity {
    /// The amount that this run has done.
    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// The latest status.
    pub fn status(&self) -> Status {
        self.status.lock().clone()
    }
}

impl Progress {
    /// Counts work that was done.
    pub fn add(&self, amount: u64) {
        self.activity.done.fetch_add(amount, Relaxed);
    }

    /// Replaces the status.
    pub fn set_status(&self, status: Status) {
        *self.activity.status.lock() = status;
    }

    /// Turns this into a callback with which readers count their bytes.
    pub fn into_meter(self) -> Arc<dyn Fn(u64) + Send + Sync> {
        Arc::new(move |amount| self.add(amount))
    }
}
