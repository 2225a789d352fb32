//! `ldhealth demo`

use std::path::PathBuf;

use anyhow::Result;
use indicatif::HumanCount;
use itertools::Itertools;

use super::crawl;
use crate::io::progress::Monitor;
use crate::sim::demo::Demo;
use crate::sim::{Audit, SimDate, World};

/// Try it all on a simulated web, with no network
#[derive(clap::Args)]
#[group(id = "demo")]
#[command(mut_args = |arg| if WEBS_OWN.contains(&arg.get_id().as_str()) { arg.hide(true) } else { arg })]
pub struct Args {
    /// The study to make; its report goes into STUDY/report
    #[arg(short, long, value_name = "STUDY", required_unless_present = "serve")]
    output: Option<PathBuf>,
    /// When to see the web: from 1 to 12, a year apart
    #[arg(long, value_name = "N", default_value = "1", value_parser = date)]
    date: SimDate,
    /// The size of the web
    #[arg(long, value_name = "N", default_value_t = 2500, value_parser = clap::value_parser!(u32).range(HOSTS))]
    hosts: u32,
    /// Only serve the web, until Ctrl-C; prints its seed lists, then the flags that a crawl of it needs
    #[arg(long, conflicts_with = "output")]
    serve: bool,
    #[command(flatten)]
    crawl: crawl::Flags,
}

const HOSTS: std::ops::RangeInclusive<i64> = World::FEWEST_HOSTS as i64..=10_000_000;
/// The flags that the simulated web sets.
const WEBS_OWN: [&str; 3] = ["dns", "ca_file", "allow_net"];

fn date(text: &str) -> Result<SimDate, &'static str> {
    text.parse().ok().and_then(SimDate::from_repr).ok_or("expected a number from 1 to 12")
}

pub fn run(args: Args) -> Result<()> {
    let mut flags = args.crawl;
    let settings = &flags.settings;
    if settings.dns.is_some() || settings.ca_file.is_some() || !settings.allow_net.is_empty() {
        super::misuse("the demo sets --dns, --ca-file and --allow-net itself");
    }
    let demo = Demo::start(World::new(args.hosts, args.date))?;
    let Some(study) = args.output else { return serve(&demo) };
    flags.resume(&study)?;
    // These are new each time that the web starts, and the check would look for the old ones.
    flags.settings.dns = Some(demo.server.dns());
    flags.settings.ca_file = Some(demo.server.ca_file());
    flags.check()?;
    Monitor::stderr()
        .note(format_args!("Crawling a simulated web of {} hosts on loopback.", HumanCount(args.hosts.into())));
    tell(&demo.crawl(&study, flags.settings, flags.options, &Monitor::stderr())?);
    super::run::write_report(&study)
}

fn serve(demo: &Demo) -> Result<()> {
    let mut lists = demo.lists.iter().map(|(set, path)| format!("{set}={}", path.display()));
    super::print(format!("{}\n{}\n", lists.join(" "), demo.server.flags().join(" ")))?;
    Monitor::stderr().note("Serving a simulated web on loopback, until Ctrl-C.");
    loop {
        std::thread::park();
    }
}

fn tell(audit: &Audit) {
    let rows = HumanCount(audit.rows);
    match audit.faults {
        0 => Monitor::stderr().note(format_args!("All {rows} outcomes and verdicts match the simulation's truth.")),
        faults => Monitor::stderr().note(format_args!(
            "{faults} of {rows} outcomes differ from the simulation's truth, which assumes the default limits:\n  {}",
            audit.examples.join("\n  ")
        )),
    }
}
