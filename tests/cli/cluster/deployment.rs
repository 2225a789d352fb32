//! Spark as it is deployed: a standalone master and two workers on loopback, each with one core.
//!
//! Under root, jobs are submitted by the user `daemon` and executors run as `nobody`. Anyone else cannot change
//! users, so all then run as the same one.

use std::fs::{self, File, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::{Running, Scratch, eventually};

const SUBMITTER: u32 = 1;
pub const EXECUTOR: u32 = 65534;
/// These processes are short, so Java should spend little on compiling and on threads.
const JAVA_OPTIONS: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
const SETTINGS: &str = "spark.ui.enabled false\nspark.sql.shuffle.partitions 2\nspark.master.rest.enabled false\n";

pub struct Deployment {
    /// The master, and then the workers.
    daemons: Vec<Running>,
    master: String,
    pub has_two_users: bool,
    /// The submitter's folder, which executors may read but not write to.
    pub scratch: Scratch,
    /// Holds Spark, ldhealth and the workers' folders, where both users can reach them.
    installed: Scratch,
}

impl Deployment {
    pub fn start() -> Self {
        let scratch = Scratch::new();
        let installed = Scratch::new();
        let found = Command::new("find_spark_home.py").output().expect("pyspark is on PATH");
        install(Path::new(String::from_utf8(found.stdout).unwrap().trim()), &installed.path("spark"));
        install(Path::new(env!("CARGO_BIN_EXE_ldhealth")), &installed.path("ldhealth"));
        installed.write("conf/spark-defaults.conf", SETTINGS);
        fs::set_permissions(installed.path(""), Permissions::from_mode(0o777)).unwrap();
        fs::set_permissions(scratch.path(""), Permissions::from_mode(0o755)).unwrap();
        let has_two_users = chown(scratch.path(""), Some(SUBMITTER), Some(SUBMITTER)).is_ok();

        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let master = format!("spark://127.0.0.1:{port}");
        let mut deployment = Self { daemons: Vec::new(), master: master.clone(), has_two_users, scratch, installed };
        deployment.start_daemon("master.Master", &["--port", &port.to_string()]);
        eventually(|| {
            deployment.assert_running();
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        for folder in ["work-1", "work-2"] {
            deployment
                .start_daemon("worker.Worker", &["--cores", "1", "--memory", "2g", "--work-dir", folder, &master]);
        }
        eventually(|| {
            deployment.assert_running();
            deployment.installed.read("0.log").matches("Registering worker").count() >= 2
        });
        deployment
    }

    fn start_daemon(&mut self, class: &str, arguments: &[&str]) {
        let log = File::create(self.installed.path(format!("{}.log", self.daemons.len()))).unwrap();
        let mut command = self.program("spark/bin/spark-class", EXECUTOR);
        command.arg(format!("org.apache.spark.deploy.{class}")).args(["--host", "127.0.0.1", "--webui-port", "0"]);
        command.args(arguments).current_dir(self.installed.path("")).process_group(0);
        self.daemons.push(Running(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()));
    }

    fn assert_running(&mut self) {
        for (number, daemon) in self.daemons.iter_mut().enumerate() {
            assert!(daemon.0.try_wait().unwrap().is_none(), "{}", self.installed.read(&format!("{number}.log")));
        }
    }

    /// An installed program. The system's Python is used, since other users may not reach the one on PATH.
    fn program(&self, name: &str, user: u32) -> Command {
        let mut command = Command::new(self.installed.path(name));
        command.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("LANG", "C.UTF-8");
        command
            .envs(["JAVA_HOME", "PYSPARK_PYTHON"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("SPARK_HOME", self.installed.path("spark")).env("SPARK_CONF_DIR", self.installed.path("conf"));
        command.env("SPARK_LOCAL_IP", "127.0.0.1").env("SPARK_LOCAL_HOSTNAME", "localhost");
        command
            .env("JAVA_TOOL_OPTIONS", format!("{JAVA_OPTIONS} -Djava.io.tmpdir={}", self.installed.path("").display()));
        if self.has_two_users {
            command.uid(user).gid(user);
        }
        command
    }

    /// ldhealth, as the submitter starts it.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program("ldhealth", SUBMITTER);
        command.args(arguments).current_dir(self.scratch.path(""));
        command
    }

    /// `ldhealth cluster` on this master.
    pub fn job(&self, arguments: &[&str]) -> Command {
        self.command(&[&["cluster"], arguments, &["--master", &self.master]].concat())
    }

    /// The process of an executor that is running a task of ldhealth, if there is one.
    pub fn busy_executor(&self) -> Option<Pid> {
        let executors =
            self.daemons.iter().flat_map(|worker| descendants(worker.0.id(), "CoarseGrainedExecutorBackend"));
        let mut busy = executors.filter(|&executor| !descendants(executor, "--task=").is_empty());
        Pid::from_raw(busy.next()? as i32)
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        // Each daemon leads a group that holds its executors too.
        for daemon in &self.daemons {
            let _ = kill_process_group(Pid::from_child(&daemon.0), Signal::KILL);
        }
    }
}

/// Links a file or a folder into place, or copies it if it lies on another disk.
fn install(source: &Path, target: &Path) {
    if source.is_dir() {
        fs::create_dir(target).unwrap();
        for entry in fs::read_dir(source).unwrap().flatten() {
            install(&entry.path(), &target.join(entry.file_name()));
        }
    } else if fs::hard_link(source, target).is_err() {
        fs::copy(source, target).unwrap();
    }
}

/// The processes below `root` whose command line holds `text`.
fn descendants(root: u32, text: &str) -> Vec<u32> {
    let read = |process: u32, file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).ok();
    let parent = |&process: &u32| read(process, "stat")?.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
    let processes = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    processes
        .filter(|&process| read(process, "cmdline").is_some_and(|line| line.contains(text)))
        .filter(|process| std::iter::successors(parent(process), parent).contains(&root))
        .collect()
}
