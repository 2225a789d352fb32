//! `serve` on a fused folder: the time to start, the memory, and the latency of random descriptions.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::harness::Bench;
use crate::iris::hash;

const REQUESTS: u64 = 2_000;

/// Serves what the workload `fuse` writes.
pub fn run(bench: &Bench) -> Result<()> {
    let subjects = crate::identity::fuse_sources(bench)?;
    let start = Instant::now();
    let mut command = bench.command(&[&"serve", &"out", &"--identity", &"ids", &"--listen", &"127.0.0.1:0"]);
    let mut server = command.stdout(Stdio::piped()).spawn()?;
    let measured = measure(&mut server, start, subjects);
    server.kill()?;
    server.wait()?;
    measured
}

fn measure(server: &mut Child, start: Instant, subjects: u64) -> Result<()> {
    let url = BufReader::new(server.stdout.take().context("no stdout")?).lines().next().context("no address")??;
    println!("{:<16}started in {:.2} s", "serve", start.elapsed().as_secs_f64());
    let address = url["http://".len()..].trim_end_matches('/');
    let mut latencies = [const { Vec::new() }; 3];
    for request in 0..REQUESTS {
        let entity = hash(hash(request, 7) % subjects, 0);
        let accept = if request % 2 == 0 { "text/html" } else { "text/turtle" };
        let mut path = format!("/lookup?iri=http://de.test/resource/{entity:x}");
        let mut answer = String::new();
        for latencies in &mut latencies {
            let sent = Instant::now();
            let mut stream = TcpStream::connect(address)?;
            stream.write_all(format!("GET {path} HTTP/1.0\r\nAccept: {accept}\r\n\r\n").as_bytes())?;
            answer.clear();
            stream.read_to_string(&mut answer)?;
            latencies.push(sent.elapsed());
            path = answer.lines().find_map(|line| line.strip_prefix("location: ")).unwrap_or_default().into();
        }
        ensure!(answer.contains("The thing with number") && answer.contains(&format!("{entity:x}")), "{answer}");
    }
    for (name, mut latencies) in ["/lookup", "/id", "/doc"].into_iter().zip(latencies) {
        latencies.sort_unstable();
        let percentile = |percent: usize| Duration::as_secs_f64(&latencies[latencies.len() * percent / 100]) * 1e3;
        println!("{:<16}{name}: median {:.1} ms, 99th percentile {:.1} ms", "serve", percentile(50), percentile(99));
    }
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no peak memory")?;
    println!("{:<16}peak memory {}", "serve", peak.trim());
    Ok(())
}
