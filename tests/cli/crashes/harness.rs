//! Runs a command once for each of its writes, syncs, renames and removals, and makes that call fail or kills there.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use itertools::Itertools;
use rayon::prelude::*;

use crate::support::{Scratch, stdout};

/// A command, and how to tell that it has done its work.
pub struct Scenario<'a> {
    /// The files that the command starts from. Every run gets a copy.
    pub before: &'a Scratch,
    pub arguments: Vec<String>,
    /// The folder that the command makes, if it refuses to make it a second time.
    pub makes: Option<&'a str>,
    /// Lists the result, without what differs from run to run.
    pub result: fn(&Scratch) -> Vec<String>,
}

/// A call that changed a file, as the shim lists it.
struct Call {
    name: String,
    path: PathBuf,
    target: PathBuf,
}

struct Run {
    files: Scratch,
    output: Output,
    calls: Vec<Call>,
}

impl Scenario<'_> {
    /// Tries every fault point, and returns the result of a run with no fault.
    pub fn survives_every_fault(&self, name: &str) -> Vec<String> {
        let tools = Scratch::new();
        let shim = tools.path("shim.so");
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-o"]).arg(&shim).arg(tools.write("shim.c", include_str!("shim.c")));
        assert!(compiler.arg("-ldl").status().unwrap().success());

        let clean = self.run(&shim, "none", 0);
        assert!(clean.output.status.success(), "{:?}", clean.output);
        assert_survives_power_cuts(&clean.calls);
        let expected = (self.result)(&clean.files);
        assert_eq!((self.result)(&self.run(&shim, "short", 0).files), expected, "with short writes");

        let points = (1..=clean.calls.len()).cartesian_product(["kill", "error"]).collect_vec();
        let hit =
            points.par_iter().filter(|&&(at, fault)| self.recovers(self.run(&shim, fault, at), at, &expected)).count();
        // The length of a compressed file, and so the number of its writes, can differ a little between runs.
        assert!(hit > 20 && hit + 10 > points.len(), "only {hit} of {} faults happened", points.len());
        println!("{name}: {hit} fault points");
        expected
    }

    fn run(&self, shim: &Path, fault: &str, at: usize) -> Run {
        let files = Scratch::new();
        let root = files.path("").canonicalize().unwrap();
        assert!(Command::new("cp").arg("-R").arg(self.before.path(".")).arg(&root).status().unwrap().success());
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.command(&files);
        command.env("LD_PRELOAD", shim).env("FAULT_ROOT", root).env("FAULT_LOG", log.path());
        let output = command.env("FAULT", fault).env("FAULT_AT", at.to_string()).output().unwrap();
        let call = |line: &str| {
            let (name, path, target) = line.split('\t').collect_tuple().unwrap();
            Call { name: name.into(), path: path.into(), target: target.into() }
        };
        Run { files, output, calls: std::fs::read_to_string(log.path()).unwrap().lines().map(call).collect() }
    }

    /// With one thread, the calls come in the same order in every run.
    fn command(&self, files: &Scratch) -> Command {
        let mut command = files.command(&[]);
        command.args(&self.arguments).env("RAYON_NUM_THREADS", "1");
        command
    }

    /// Asserts that the same command then gives the right result. False if the run ended before the fault point.
    fn recovers(&self, Run { files, output, calls }: Run, at: usize, expected: &[String]) -> bool {
        let Some(call) = calls.get(at - 1) else { return false };
        let stderr = String::from_utf8_lossy(&output.stderr);
        let place = format!("after {} at call {at}, {} {}\n{stderr}", output.status, call.name, call.path.display());
        let was_killed = output.status.signal() == Some(libc::SIGKILL);
        let has_failed = output.status.code() == Some(1) && stderr.contains("cannot ") && stderr.contains("os error");
        assert!(was_killed || has_failed || output.status.success(), "{place}");
        // A kill can come after the result is in place.
        let is_done = output.status.success() || was_killed && self.makes.is_some_and(|made| files.path(made).exists());
        if !is_done {
            let again = self.command(&files).output().unwrap();
            assert!(again.status.success(), "{place}{}", String::from_utf8_lossy(&again.stderr));
            assert_eq!(leftovers(&files), "", "{place}");
        }
        assert_eq!((self.result)(&files), expected, "{place}");
        true
    }
}

fn leftovers(files: &Scratch) -> String {
    let names = [".ldhealth-*", ".replac*", "*.unfinished", "*.open"].map(|name| vec!["-name", name]).join(&"-o");
    let mut find = Command::new("find");
    find.arg(files.path("")).args(names);
    stdout(find)
}

/// What gets a lasting name was synced before, and the folder that holds the name is synced afterwards.
fn assert_survives_power_cuts(calls: &[Call]) {
    let syncs = |calls: &[Call], path: &Path| calls.iter().any(|call| call.name == "sync" && call.path == path);
    let is_lasting = |call: &Call| call.name == "rename" && !call.target.to_string_lossy().contains("/.ldhealth-");
    for (index, rename) in calls.iter().enumerate().filter(|(_, call)| is_lasting(call)) {
        assert!(syncs(&calls[index..], rename.target.parent().unwrap()), "{}", rename.target.display());
        for (written, write) in calls[..index].iter().enumerate().filter(|(_, call)| call.name == "write") {
            let is_renamed =
                write.path.starts_with(&rename.path) && !write.path.to_string_lossy().ends_with("(deleted)");
            let has_moved =
                || calls[written..index].iter().any(|call| call.name == "rename" && call.path == write.path);
            assert!(
                !is_renamed || syncs(&calls[written..index], &write.path) || has_moved(),
                "{}",
                write.path.display()
            );
        }
    }
}
