//! Ctrl-C, SIGTERM and SIGHUP. Work that can stop cleanly is asked to; otherwise the process removes its
//! temporary files and ends.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{fs, io, mem, ptr, thread};

use parking_lot::Mutex;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// The exit code of a command that was interrupted.
pub const EXIT_CODE: u8 = 130;

static LISTENERS: AtomicUsize = AtomicUsize::new(0);
static REQUESTED: AtomicBool = AtomicBool::new(false);
static TO_REMOVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// The error of work that stopped because it was asked to. Its text says how to go on.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; {0}")]
pub struct Interrupted(pub String);

/// Takes over the signals, except those that are ignored, as SIGHUP is under `nohup`.
/// A program that uses the library calls this or handles them itself.
pub fn install() -> anyhow::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal)))?;
    thread::Builder::new().name("signals".into()).spawn(move || {
        for signal in signals.forever() {
            // A terminal that closes sends SIGHUP twice, so a repeat of that one does not mean "stop at once".
            let may_stop_cleanly = LISTENERS.load(SeqCst) > 0 && (!REQUESTED.swap(true, SeqCst) || signal == SIGHUP);
            if !may_stop_cleanly {
                remove_temporary_files_and_exit();
            }
        }
    })?;
    Ok(())
}

fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only reports the current one.
    unsafe {
        let mut current: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

fn remove_temporary_files_and_exit() -> ! {
    // The lock is held to the end, so that no other thread starts a new temporary path.
    let paths = TO_REMOVE.lock();
    for path in paths.iter() {
        // Other threads keep making files in a folder for as long as it has its name.
        let moved = path.with_extension("gone");
        let _ = fs::rename(path, &moved).and_then(|()| fs::remove_dir_all(&moved).or_else(|_| fs::remove_file(&moved)));
    }
    std::process::exit(EXIT_CODE.into());
}

/// Makes a folder and those above it, but never brings back a temporary folder that a signal has just removed.
pub(crate) fn create_dir_all(folder: &Path) -> io::Result<()> {
    let _not_exiting = TO_REMOVE.lock();
    fs::create_dir_all(folder)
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

/// While one lives, a signal that ends the process removes its paths, in their order.
pub(crate) struct RemoveOnSignal(Vec<PathBuf>);

impl RemoveOnSignal {
    /// Calls `make`, which creates the paths. A signal that comes meanwhile waits for it.
    pub(crate) fn create<T>(paths: Vec<PathBuf>, make: impl FnOnce() -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut to_remove = TO_REMOVE.lock();
        let made = make()?;
        to_remove.extend_from_slice(&paths);
        Ok((Self(paths), made))
    }
}

impl Drop for RemoveOnSignal {
    fn drop(&mut self) {
        TO_REMOVE.lock().retain(|path| !self.0.contains(path));
    }
}
