//! Hosts that went down in the same study, and that share an address or a pay-level domain.

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use itertools::Itertools;
use parking_lot::Mutex;

use super::counts::DownHost;
use super::dated::DatedStudy;
use crate::analysis::Snapshot;
use crate::analysis::scan::BatchColumn;
use crate::analysis::steps::{VerdictCode, hash_of};
use crate::io::spill;

/// An outage names this many of its hosts.
const EXAMPLES: usize = 3;

/// Two or more hosts that went down together, and at least half of those that worked in their place.
#[derive(Clone, Debug)]
pub struct Outage {
    /// The position of the study in which they went down.
    pub study: usize,
    /// What they share: `address` or `domain`.
    pub kind: &'static str,
    /// The address or the pay-level domain.
    pub name: String,
    /// The hosts that went down.
    pub hosts: i64,
    /// The hosts that worked there in the last whole study before.
    pub hosts_before: i64,
    /// The hosts that worked again in a later study.
    pub came_back: i64,
    /// The first few hosts by name.
    pub examples: Vec<String>,
}

/// Where a study records something that hosts can share.
struct SharedColumn {
    kind: &'static str,
    table: &'static str,
    /// The host, what it shares, and the column that `worked` reads.
    columns: [&'static str; 3],
    worked: fn(&BatchColumn, usize) -> bool,
}

const SHARED: [SharedColumn; 2] = [
    SharedColumn {
        kind: "address",
        table: "hops",
        columns: ["host", "ip", "status"],
        worked: |status, row| matches!(status.integer(row), Some(200..400)),
    },
    SharedColumn {
        kind: "domain",
        table: "requests",
        columns: ["host", "pld", "verdict"],
        worked: |verdict, row| VerdictCode::of(verdict, row).get().is_working(),
    },
];

impl SharedColumn {
    /// The hashes of the working hosts that `wanted` accepts, by what they share.
    fn hosts(
        &self,
        study: &Snapshot,
        wanted: impl Fn(u64, &str) -> bool + Sync,
    ) -> Result<HashMap<String, HashSet<u64>>> {
        let groups = Mutex::new(HashMap::<String, HashSet<u64>>::new());
        study.parts(self.table)?.scan(&self.columns, &|rows, columns| {
            let working = (0..rows).filter(|&row| (self.worked)(&columns[2], row));
            let pairs = working.filter_map(|row| Some((hash_of(&columns[0], row), columns[1].text(row)?)));
            let pairs = pairs.dedup().filter(|&(host, name)| wanted(host, name)).collect_vec();
            let mut groups = groups.lock();
            for (host, name) in pairs {
                groups.entry(name.to_owned()).or_default().insert(host);
            }
            Ok(())
        })?;
        Ok(groups.into_inner())
    }
}

/// Every outage, the largest first.
pub fn find(studies: &[DatedStudy], down: &[DownHost]) -> Result<Vec<Outage>> {
    let events = down.iter().flat_map(|host| host.went_down.iter().map(move |&study| (usize::from(study), host)));
    let mut outages = Vec::new();
    for (study, hosts) in events.into_group_map().into_iter().filter(|(_, hosts)| hosts.len() > 1) {
        let hosts: HashMap<_, _> = hosts.into_iter().map(|host| (spill::hash(host.host.as_bytes()), host)).collect();
        let before = &studies[studies[..study].iter().rposition(|study| !study.is_partial()).unwrap_or(0)].study;
        for shared in &SHARED {
            let mut groups = shared.hosts(before, |host, _| hosts.contains_key(&host))?;
            groups.retain(|_, hosts| hosts.len() > 1);
            if groups.is_empty() {
                continue;
            }
            for (name, working) in shared.hosts(before, |_, name| groups.contains_key(name))? {
                let members = working.iter().filter_map(|host| hosts.get(host)).collect_vec();
                if members.len() * 2 >= working.len() {
                    outages.push(Outage {
                        study,
                        kind: shared.kind,
                        name,
                        hosts: members.len() as i64,
                        hosts_before: working.len() as i64,
                        came_back: members.iter().filter(|host| usize::from(host.last_working) > study).count() as i64,
                        examples: members
                            .iter()
                            .map(|host| &*host.host)
                            .k_smallest(EXAMPLES)
                            .map(String::from)
                            .collect(),
                    });
                }
            }
        }
    }
    outages.sort_unstable_by(|a, b| (b.hosts, a.study, a.kind, &a.name).cmp(&(a.hosts, b.study, b.kind, &b.name)));
    Ok(outages)
}
