//! What every workload needs: a scratch folder, generated files, and a meter for one process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::mem::MaybeUninit;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ldhealth::study::table;
use rayon::prelude::*;
use tempfile::TempDir;

/// Arguments of mixed types: `&[&"seeds", &path]`.
pub type Arguments<'a> = &'a [&'a dyn AsRef<OsStr>];

/// One workload's binary, scale and scratch folder, which is removed on drop.
pub struct Bench {
    name: &'static str,
    binary: PathBuf,
    scale: f64,
    threads: Option<usize>,
    folder: TempDir,
}

/// What one run of the binary took.
pub struct Usage {
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_mb: f64,
}

impl Bench {
    /// Makes the scratch folder.
    pub fn new(name: &'static str, binary: &Path, scale: f64, threads: Option<usize>) -> Result<Self> {
        Ok(Self {
            name,
            binary: fs::canonicalize(binary).with_context(|| binary.display().to_string())?,
            scale,
            threads,
            folder: TempDir::with_prefix("ldhealth-bench-")?,
        })
    }

    /// A full-size count under `--scale`; at least 1.
    pub fn scaled(&self, count: u64) -> u64 {
        ((count as f64 * self.scale) as u64).max(1)
    }

    /// A path in the scratch folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes a scratch file on all cores. `record(i, text)` appends record `i`, newline included.
    pub fn generate(&self, name: &str, records: u64, record: impl Fn(u64, &mut String) + Sync) -> Result<PathBuf> {
        const BLOCK: u64 = 4096;
        let path = self.path(name);
        let mut file = File::create(&path)?;
        let starts: Vec<u64> = (0..records).step_by(BLOCK as usize).collect();
        for batch in starts.chunks(2 * rayon::current_num_threads()) {
            let blocks = batch.par_iter().map(|&start| {
                let mut text = String::new();
                (start..records.min(start + BLOCK)).for_each(|i| record(i, &mut text));
                text
            });
            for block in blocks.collect::<Vec<_>>() {
                file.write_all(block.as_bytes())?;
            }
        }
        Ok(path)
    }

    /// The binary with these arguments, working in the scratch folder.
    pub fn command(&self, arguments: Arguments) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(self.folder.path());
        command.envs(self.threads.map(|threads| ("RAYON_NUM_THREADS", threads.to_string())));
        command
    }

    /// Runs the binary untimed, to prepare or to check, and returns its stdout.
    pub fn run(&self, arguments: Arguments) -> Result<String> {
        let output = self.command(arguments).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {stderr}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The one number that `sql` gives on a study.
    pub fn number(&self, study: &Path, sql: &str) -> Result<u64> {
        let csv = self.run(&[&"query", &study, &sql, &"--format", &"csv"])?;
        let cell = csv.lines().nth(1).unwrap_or_default();
        cell.parse().with_context(|| format!("{sql} gave {csv}"))
    }

    /// Times the binary and prints a row. The floor is the time to read `inputs`, files or folders.
    /// Returns the file that holds its stdout.
    pub fn measure(&self, size: &str, inputs: &[&Path], arguments: Arguments) -> Result<PathBuf> {
        self.measure_while(size, inputs, arguments, |_| ())?;
        Ok(self.path("stdout"))
    }

    /// As [`Self::measure`] with no inputs, and returns the figures.
    pub fn measure_usage(&self, size: &str, arguments: Arguments) -> Result<Usage> {
        Ok(self.measure_while(size, &[], arguments, |_| ())?.0)
    }

    /// As [`Self::measure`], with `watch` on a thread of its own, given the process's ID.
    /// Returns the figures and what `watch` returned.
    pub fn measure_while<T: Send>(
        &self,
        size: &str,
        inputs: &[&Path],
        arguments: Arguments,
        watch: impl FnOnce(u32) -> T + Send,
    ) -> Result<(Usage, T)> {
        let start = Instant::now();
        let mut buffer = vec![0; 1 << 20];
        for input in inputs {
            read_through(input, &mut buffer)?;
        }
        let floor = match inputs {
            [] => "-".to_owned(),
            _ => format!("{:.2}", start.elapsed().as_secs_f64()),
        };

        // Linux starts a child's peak memory at its parent's, so ours is reset where it can be.
        let _ = fs::write("/proc/self/clear_refs", "5");
        let mut command = self.command(arguments);
        command.stdout(File::create(self.path("stdout"))?);
        command.stderr(File::create(self.path("stderr"))?);
        let start = Instant::now();
        let pid = command.spawn()?.id();
        let (ended, wall, watched, serial) = std::thread::scope(|scope| {
            let watcher = scope.spawn(move || watch(pid));
            let serial = self.threads.map(|_| scope.spawn(move || crate::serial::time(pid)));
            (wait(pid), start.elapsed(), watcher.join(), serial.and_then(|thread| thread.join().ok()))
        });
        let (status, usage) = ended?;
        let stderr = fs::read_to_string(self.path("stderr"))?;
        ensure!(status == 0, "wait status {status}: {stderr}");

        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let unit = if cfg!(target_os = "macos") { 1e6 } else { 1e6 / 1024.0 };
        let cpu = Duration::from_secs_f64(seconds(usage.ru_utime) + seconds(usage.ru_stime));
        let peak_mb = usage.ru_maxrss as f64 / unit;
        println!(
            "{:<16}{size:<40}{:>9.2}{:>9.2}{:>9.0}{floor:>9}",
            self.name,
            wall.as_secs_f64(),
            cpu.as_secs_f64(),
            peak_mb,
        );
        if let Some(serial) = serial {
            let percent = 100.0 * serial.div_duration_f64(cpu);
            println!("  {:.2} s on one thread, which is {percent:.1}% of the CPU time", serial.as_secs_f64());
        }
        Ok((Usage { wall, cpu, peak_mb }, watched.expect("the watcher panicked")))
    }
}

/// Prints the heading of the rows that [`Bench::measure`] prints.
pub fn print_heading() {
    println!("{:<16}{:<40}{:>9}{:>9}{:>9}{:>9}", "workload", "input", "wall s", "CPU s", "peak MB", "floor s");
}

/// The number of rows in a folder of Parquet files.
pub fn parquet_rows(folder: &Path) -> Result<u64> {
    table::files(folder)?.iter().map(|part| table::count(part)).sum()
}

/// The number of lines in a stream.
pub fn lines(mut stream: impl Read) -> Result<u64> {
    let mut buffer = vec![0; 1 << 20];
    let mut count = 0;
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(count),
            read => count += memchr::memchr_iter(b'\n', &buffer[..read]).count() as u64,
        }
    }
}

/// Fails the workload unless its output holds the right number of `what`.
pub fn expect(what: &str, found: u64, expected: u64) -> Result<()> {
    ensure!(found == expected, "{what}: {found}, not {expected}");
    Ok(())
}

fn read_through(path: &Path, buffer: &mut [u8]) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| read_through(&entry?.path(), buffer));
    }
    let mut file = File::open(path)?;
    while file.read(buffer)? > 0 {}
    Ok(())
}

/// Waits for a child, for its status and its own use of resources, which `std` does not give.
fn wait(pid: u32) -> io::Result<(i32, libc::rusage)> {
    let mut status = 0;
    let mut usage = MaybeUninit::zeroed();
    // SAFETY: both pointers are valid for writes.
    if unsafe { libc::wait4(pid as libc::pid_t, &mut status, 0, usage.as_mut_ptr()) } < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: `rusage` holds only integers, and was zeroed.
    Ok((status, unsafe { usage.assume_init() }))
}
