//! `ldhealth run` with default settings on 200,000 unreliable hosts, checked against the expected outcomes.
//! The servers run in this process, so they share the cores but are not in the figures.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use ldhealth::sim::{Address, Audit, Certificate, Dns, Reply, SimDate, SimRequest, SimServer, SimWeb, World};
use ldhealth::study::Study;
use parking_lot::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use crate::harness::Bench;

/// The defaults of `--delay`, `--timeout` and `--per-ip`.
const DELAY: Duration = Duration::from_millis(100);
const TIMEOUT: Duration = Duration::from_secs(10);
const PER_IP: u32 = 8;

/// The simulated web, with a record of the waiting time that no polite crawler can avoid.
struct Metered {
    world: World,
    ledger: Mutex<Ledger>,
}

/// A URL counts once, so that a crawler cannot raise the forced wait by asking again.
#[derive(Default)]
struct Ledger {
    urls: HashSet<u64>,
    hosts: HashMap<String, Load>,
    addresses: HashMap<Address, Load>,
}

#[derive(Default)]
struct Load {
    requests: u32,
    /// How long the server made its clients wait.
    latency: Duration,
}

impl Load {
    fn add(&mut self, latency: Duration) {
        self.requests += 1;
        self.latency += latency;
    }
}

impl SimWeb for Metered {
    fn addresses(&self) -> u32 {
        self.world.addresses()
    }

    fn resolve(&self, host: &str) -> Dns {
        self.world.resolve(host)
    }

    fn certificate(&self, host: &str) -> Certificate {
        self.world.certificate(host)
    }

    fn rate_limit(&self, address: Address) -> Option<usize> {
        self.world.rate_limit(address)
    }

    fn answer(&self, request: SimRequest) -> Reply {
        let host = request.host.clone();
        let url = xxh3_64(format!("{} {host} {}", request.secure, request.target).as_bytes());
        let reply = self.world.answer(request);
        let latency = reply.delay().min(TIMEOUT);
        let Dns::At(addresses) = self.world.resolve(&host) else { return reply };
        let mut ledger = self.ledger.lock();
        if ledger.urls.insert(url) {
            ledger.hosts.entry(host).or_default().add(latency);
            ledger.addresses.entry(addresses[0]).or_default().add(latency);
        }
        reply
    }
}

impl Metered {
    /// The time that the busiest host or address needs, and its name.
    fn forced_wait(&self) -> (Duration, String) {
        let ledger = self.ledger.lock();
        let hosts = ledger.hosts.iter().map(|(host, load)| (load.latency + DELAY * (load.requests - 1), host.clone()));
        let addresses = ledger.addresses.iter().map(|(address, load)| {
            let by_rate = self.rate_limit(*address).map_or(0, |limit| u64::from(load.requests) / limit as u64);
            ((load.latency / PER_IP).max(Duration::from_secs(by_rate)), format!("the address {address:?}"))
        });
        hosts.chain(addresses).max().unwrap_or_default()
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let world = World::new(bench.scaled(200_000).try_into()?, SimDate::First);
    let web = Arc::new(Metered { world, ledger: Mutex::default() });
    let server = SimServer::start(web.clone())?;
    let lists = world.write_seeds(server.folder())?;
    let study = bench.path("study");

    let [a, b, c, d, e, f] = &server.flags();
    let size = format!("{} hosts", bench.scaled(200_000));
    let usage = bench.measure_usage(&size, &[&"run", &lists[0].1, &lists[1].1, &"-o", &study, a, b, c, d, e, f])?;
    let (forced, bottleneck) = web.forced_wait();
    let [wall, cpu, forced] = [usage.wall, usage.cpu, forced].map(|time| time.as_secs_f64());
    println!("  wall time {wall:.0} s, CPU time {cpu:.0} s, peak memory {:.0} MB", usage.peak_mb);
    println!("  politeness forces a wait of {forced:.0} s, at {bottleneck}");
    println!("  the wall time is {:.2} times the longer of that and the CPU time", wall / cpu.max(forced));
    let controls = bench.number(&study, "select count(*) from hops where purpose = 'control'")?;
    println!("  {controls} of {} exchanges are controls", bench.number(&study, "select count(*) from hops")?);

    let study = Study::open(&study)?;
    let audit = Audit::outcomes(&study, &world)?;
    println!("  {} of {} outcomes and verdicts differ from the truth", audit.faults, audit.rows);
    audit.ensure_clean()?;
    anyhow::ensure!(server.trespasses() == 0, "a private address was dialled");
    Audit::bookkeeping(&study)?.ensure_clean()
}
