//! Starts processes and waits for them, and runs a job's steps as a cluster does.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ldhealth::io::input::Share;
use ldhealth::io::jobs::{self, Job, Runner};
use ldhealth::io::progress::Monitor;
use rustix::process::{Pid, Signal, kill_process};

use super::Scratch;

/// Waits for a condition, for longer than the slowest machine needs.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(600), "the condition did not hold within 600 s");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A process, which is killed when this is dropped.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
    }

    /// Waits for this exit code, and returns stderr.
    #[track_caller]
    pub fn exits(mut self, code: i32) -> String {
        eventually(|| self.0.try_wait().unwrap().is_some());
        let stderr = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        assert_eq!(self.0.wait().unwrap().code(), Some(code), "{stderr}");
        stderr
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// What a command that must succeed prints.
#[track_caller]
pub fn stdout(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Opens a file or a loopback URL in headless Chromium, and returns what that printed.
pub fn chromium(scratch: &Scratch, action: &str, page: impl AsRef<OsStr>) -> String {
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]);
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.args(["--allow-file-access-from-files", "--user-data-dir=profile", action]).arg(page);
    String::from_utf8(chromium.current_dir(scratch.path("")).output().unwrap().stdout).unwrap()
}

/// Runs every step in three shares, as a cluster does, and each task twice, as after a lost executor.
pub struct InShares;

impl Runner for InShares {
    fn run_steps<J: Job>(&self, job: &J, folder: &Path, monitor: &Monitor) -> anyhow::Result<()> {
        let job: J = serde_json::from_value(serde_json::to_value(job)?)?;
        for step in J::STEPS {
            let count = if step.spread { 3 } else { 1 };
            for share in Share::all(count).chain(Share::all(count)) {
                jobs::run_share(&job, step.name, share, folder, 10 << 20, monitor)?;
            }
        }
        Ok(())
    }
}
