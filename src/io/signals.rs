//! Ctrl-C and SIGTERM: work that can stop cleanly is asked to; other work is cleared away.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;

/// The exit code of a command that was interrupted.
pub const EXIT_CODE: u8 = 130;

static LISTENERS: AtomicUsize = AtomicUsize::new(0);
static REQUESTED: AtomicBool = AtomicBool::new(false);
static TO_REMOVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The error of work that stopped because it was asked to. Its text says how to go on.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; {0}")]
pub struct Interrupted(pub String);

/// Takes over the signals. A program that uses the library calls this or handles them itself.
pub fn install() -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(|| {
        if LISTENERS.load(SeqCst) > 0 && !REQUESTED.swap(true, SeqCst) {
            return;
        }
        let paths = TO_REMOVE.lock();
        for path in paths.iter() {
            // Other threads still make files there, until the folder is gone from under its name.
            let moved = path.with_added_extension("gone");
            let _ = std::fs::rename(path, &moved)
                .and_then(|()| std::fs::remove_dir_all(&moved).or_else(|_| std::fs::remove_file(&moved)));
        }
        std::process::exit(EXIT_CODE.into());
    })?)
}

/// While one lives, the first signal only asks the work to stop.
pub struct Listener(());

impl Listener {
    /// Starts to listen.
    pub fn start() -> Self {
        LISTENERS.fetch_add(1, SeqCst);
        Self(())
    }

    /// Whether the work should stop.
    pub fn requested(&self) -> bool {
        REQUESTED.load(SeqCst)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        LISTENERS.fetch_sub(1, SeqCst);
    }
}

/// While one lives, a signal that ends the process removes its path.
pub(crate) struct RemoveOnSignal(PathBuf);

impl RemoveOnSignal {
    pub(crate) fn new(path: &Path) -> Self {
        TO_REMOVE.lock().push(path.into());
        Self(path.into())
    }
}

impl Drop for RemoveOnSignal {
    fn drop(&mut self) {
        TO_REMOVE.lock().retain(|path| *path != self.0);
    }
}
