//! Every command that writes, with a full disk, an unwritable folder, a closed pipe and Ctrl-C.
//! The crawl's own are in `resume`.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;
use rustix::process::Signal;

use crate::support::{Running, Scratch, eventually, same_as, stdout, with_fixture};
use crate::web::{Trial, alive};

/// Each ends with `-o` and a place.
const WRITERS: [&str; 11] = [
    "seeds list.txt",
    "import access.log",
    "identity links.nt",
    "fuse links.nt --identity ids",
    "extract wiki.xml",
    "archive stats --index index.cdx",
    "export btc study",
    "export graph study",
    "query study status",
    "report study",
    "compare study study",
];

fn inputs() -> Scratch {
    let scratch = with_fixture();
    scratch.write("list.txt", "http://a.test/\n");
    scratch.write("access.log", "1400000000 5 127.0.0.1 TCP_MISS/200 1 GET http://a.test/ - NONE/- null\n");
    scratch.write("links.nt", same_as("a=b"));
    scratch.write("index.cdx", "test,a)/ 20200101000000 http://a.test/ text/html 200 X 1\n");
    scratch.write("wiki.xml", include_str!("../../fixtures/wiki.xml"));
    scratch.run(&["identity", "links.nt", "-o", "ids"]);
    scratch
}

/// Every file but the locks.
fn files(scratch: &Scratch) -> String {
    let mut find = Command::new("find");
    find.args([".", "-type", "f", "!", "-name", "*.lock"]).current_dir(scratch.path(""));
    stdout(find).lines().sorted().join("\n")
}

#[test]
fn a_full_disk_or_an_unwritable_folder_is_named_and_leaves_nothing() {
    let scratch = inputs();
    let before = files(&scratch);
    let writers = WRITERS.iter().flat_map(|command| {
        [("ulimit -f 0", format!("{command} -o out")), (":", format!("{command} -o list.txt/out"))]
    });
    for (limit, command) in writers.chain([("ulimit -f 0", "reparse study".into())]) {
        let script = format!("trap '' XFSZ; {limit}; exec \"$0\" {command}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_ldhealth")]).current_dir(scratch.path(""));
        let message = Running::start(&mut shell).exits(1);
        assert!(message.contains("cannot ") && message.contains("os error"), "{command}: {message}");
        assert_eq!(files(&scratch), before, "{command}");
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let scratch = inputs();
    let printers = ["parse links.nt", "extract wiki.xml", "query study status", "archive stats --index index.cdx"];
    let writers = WRITERS.iter().zip(1..).map(|(command, number)| format!("{command} -o out{number}"));
    for command in writers.chain(printers.map(String::from)) {
        let (_, closed) = std::io::pipe().unwrap();
        let output = scratch.command(&command.split(' ').collect_vec()).stdout(closed).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !message.contains("pipe"), "{command}: {message}");
    }
}

#[test]
fn ctrl_c_leaves_nothing() {
    let scratch = inputs();
    let before = files(&scratch);
    let is_at_work =
        || scratch.path("").read_dir().unwrap().any(|it| it.unwrap().file_name().to_string_lossy().starts_with('.'));
    for writer in &WRITERS[..6] {
        let file = writer.split(' ').find(|word| word.contains('.')).unwrap();
        let command = writer.replace(file, "-") + " -o out";
        let mut process = Running::start(scratch.command(&command.split(' ').collect_vec()).stdin(Stdio::piped()));
        process.0.stdin.as_mut().unwrap().write_all(scratch.read(file).as_bytes()).unwrap();
        eventually(is_at_work);
        process.signal(Signal::INT);
        process.exits(130);
        assert!(!is_at_work() && files(&scratch) == before, "{command}");
    }
}

#[test]
fn ctrl_c_leaves_nothing_while_temporary_folders_are_being_made() {
    let scratch = Scratch::new();
    let entries = || scratch.path("").read_dir().unwrap().count();
    for _ in 0..100 {
        let process = Running::start(scratch.command(&["seeds", "-", "-o", "out"]).stdin(Stdio::piped()));
        // The moment lasts less than a millisecond, so this does not sleep.
        let deadline = Instant::now() + Duration::from_secs(60);
        while entries() == 0 {
            assert!(Instant::now() < deadline);
        }
        process.signal(Signal::INT);
        process.exits(130);
        assert_eq!(entries(), 0);
    }
}

fn scratch_folders(scratch: &Scratch) -> usize {
    let entries = scratch.path("").read_dir().unwrap().map(Result::unwrap);
    entries.filter(|entry| entry.path().is_dir() && entry.file_name().to_string_lossy().starts_with('.')).count()
}

#[test]
fn a_later_run_removes_what_a_kill_left_but_not_what_a_running_command_needs() {
    let scratch = inputs();
    let waiting = Running::start(scratch.command(&["seeds", "-", "-o", "never"]).stdin(Stdio::piped()));
    eventually(|| scratch_folders(&scratch) > 0);
    scratch.run(&["seeds", "list.txt", "-o", "first"]);
    assert!(scratch_folders(&scratch) > 0);
    drop(waiting);
    assert!(scratch_folders(&scratch) > 0);
    scratch.run(&["seeds", "list.txt", "-o", "second"]);
    assert_eq!(scratch_folders(&scratch), 0);
}

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    for (trap, code) in [("trap '' HUP", 0), (":", 130)] {
        let scratch = Scratch::new();
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{trap}; exec \"$0\" seeds - -o study"), env!("CARGO_BIN_EXE_ldhealth")]);
        let mut process = Running::start(shell.current_dir(scratch.path("")).stdin(Stdio::piped()));
        let mut stdin = process.0.stdin.take().unwrap();
        stdin.write_all(b"http://a.test/\n").unwrap();
        eventually(|| scratch_folders(&scratch) > 0);
        process.signal(Signal::HUP);
        // If the signal must end the process, the input stays open, so that a late handler cannot lose a race.
        if code == 0 {
            std::thread::sleep(std::time::Duration::from_secs(1));
            drop(stdin);
        }
        process.exits(code);
    }
}

#[test]
fn a_closed_pipe_stops_no_stage_of_a_run() {
    let trial = Trial::uniform(1, 2, alive);
    let (_, closed) = std::io::pipe().unwrap();
    let mut run = trial.scratch.command(&["run", "a.txt", "-o", "piped"]);
    assert!(run.args(trial.web.flags()).stdout(closed).output().unwrap().status.success());
    assert!(trial.scratch.path("piped/report/index.html").exists());
}

#[test]
fn output_goes_through_links_and_into_a_fifo() {
    let scratch = inputs();
    for (number, writer) in WRITERS.iter().enumerate() {
        let link = format!("link{number}");
        let real = format!("real{number}");
        std::os::unix::fs::symlink(&real, scratch.path(&link)).unwrap();
        scratch.run(&writer.split(' ').chain(["-o", &link]).collect_vec());
        assert!(scratch.path(link).is_symlink() && scratch.path(real).exists(), "{writer}");
    }
    assert!(Command::new("mkfifo").arg(scratch.path("fifo")).status().unwrap().success());
    for writer in ["query study status", "extract wiki.xml"] {
        let private = scratch.write("private", "");
        std::fs::set_permissions(&private, Permissions::from_mode(0o600)).unwrap();
        scratch.run(&writer.split(' ').chain(["-o", "private"]).collect_vec());
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        let fifo = scratch.path("fifo");
        let reader = std::thread::spawn(move || std::fs::read_to_string(fifo).unwrap());
        scratch.run(&writer.split(' ').chain(["-o", "fifo"]).collect_vec());
        assert!(scratch.path("fifo").metadata().unwrap().file_type().is_fifo());
        assert_eq!(reader.join().unwrap(), scratch.read("private"));
    }
}

#[test]
fn a_path_with_a_scheme_is_refused() {
    let scratch = inputs();
    let before = files(&scratch);
    let writers = WRITERS.iter().map(|command| format!("{command} -o s3://bucket.test/out"));
    let readers = ["seeds a=hdfs:/list -o out", "query gs://bucket.test/study status", "verify file:///study"];
    for command in writers.chain(readers.map(String::from)) {
        assert!(scratch.exits(1, &command.split(' ').collect_vec()).stderr.contains("is a URL"), "{command}");
    }
    assert!(files(&scratch) == before && !scratch.path("s3:").exists());
}

#[test]
fn a_run_can_make_its_study_in_the_working_folder() {
    let trial = Trial::uniform(1, 2, alive);
    std::fs::create_dir(trial.scratch.path("here")).unwrap();
    let mut run = trial.scratch.command(&["run", "../a.txt", "-o", "."]);
    let output = run.args(trial.web.flags()).current_dir(trial.scratch.path("here")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(trial.scratch.path("here/report/index.html").exists());
}
