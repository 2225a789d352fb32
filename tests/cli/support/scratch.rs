//! A scratch folder in which the binary runs.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::{Running, eventually};

/// A temporary folder, which is removed when this is dropped.
pub struct Scratch(tempfile::TempDir);

/// What a run printed.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The text of a file that may be compressed.
    pub fn read_unpacked(&self, name: &str) -> String {
        std::io::read_to_string(ldhealth::io::input::open(&self.path(name)).unwrap()).unwrap()
    }

    /// The binary, ready to start in this folder.
    pub fn command(&self, args: &[&str]) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_ldhealth"));
        command.current_dir(self.0.path()).args(args);
        command
    }

    /// Runs the binary, which must exit with this code.
    #[track_caller]
    pub fn exits(&self, code: i32, args: &[&str]) -> Printed {
        let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let [stdout, stderr] = files.each_ref().map(|file| file.reopen().unwrap());
        let mut process =
            Running(self.command(args).stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn().unwrap());
        eventually(|| process.0.try_wait().unwrap().is_some());
        let [stdout, stderr] = files.map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
        assert_eq!(process.0.wait().unwrap().code(), Some(code), "ldhealth {args:?}\n{stderr}");
        assert!(!stderr.contains("panicked"), "{stderr}");
        Printed { stdout, stderr }
    }

    /// Runs the binary, which must succeed.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Printed {
        self.exits(0, args)
    }

    /// Runs the binary on this many threads. It must succeed.
    #[track_caller]
    pub fn run_on_threads(&self, threads: &str, args: &[&str]) {
        let output = self.command(args).env("RAYON_NUM_THREADS", threads).output().unwrap();
        assert!(output.status.success(), "ldhealth {args:?}\n{}", String::from_utf8_lossy(&output.stderr));
    }
}
