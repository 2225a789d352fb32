//! The look-up of one name: its addresses, or a failure that is certainly the name's own.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::probe::Prober;
use super::query::{NameRequest, QuerySender, QuerySeries};
use crate::failure::{Failure, FailureDetails, Phase};
use crate::web::client::link::{LinkMeter, MAX_LOST_TO_LINK};
use crate::web::client::watchdog::{MAX_LOST_TO_PAUSES, Watchdog};
use crate::web::fetch::dns::{DnsAnswer, DnsQuery, Family, Resolver};

/// For each of the three queries that make a `dns_failure`: its earliest time after the first, and its timeout.
/// Resolvers remember a SERVFAIL for some seconds, so the last comes late.
const SCHEDULE: [(Duration, Duration); 3] = [
    (Duration::ZERO, Duration::from_secs(3)),
    (Duration::from_secs(3), Duration::from_secs(7)),
    (Duration::from_millis(10_050), Duration::from_secs(5)),
];

/// What a look-up found.
pub struct NameLookUp {
    pub addresses: Result<Vec<IpAddr>, FailureDetails>,
    /// The time spent waiting for answers.
    pub took: Duration,
}

/// Looks up names.
pub struct Names {
    sender: QuerySender,
    watchdog: Arc<Watchdog>,
}

impl Names {
    pub fn new(resolver: Resolver, most_open: usize, watchdog: Arc<Watchdog>) -> Self {
        Self { sender: QuerySender::new(resolver, most_open, watchdog.clone()), watchdog }
    }

    pub fn prober(&self) -> &Prober {
        &self.sender.prober
    }

    /// The limit on open queries, if look-ups are waiting for it.
    pub fn limit_reached(&self) -> Option<usize> {
        self.sender.open.reached()
    }

    /// Looks up a host. A failure during a pause, or while the link was full, is tried again.
    pub async fn look_up(&self, name: NameRequest<'_>, family: Family, link: &LinkMeter) -> Result<NameLookUp> {
        let at_once = |addresses| Ok(NameLookUp { addresses, took: Duration::ZERO });
        let Some(query) = DnsQuery::new(name.host, family) else {
            return at_once(Err(Failure::DnsNxdomain.at(Phase::Dns, "no such name can exist")));
        };
        if let Some(addresses) = self.prober().resolver.in_hosts_file(&query) {
            return at_once(Ok(addresses));
        }
        self.prober().check_once().await?;
        let mut series = QuerySeries::new(name, &query);
        let mut lost = 0;
        loop {
            let start = self.watchdog.mark();
            series.took = Duration::ZERO;
            let addresses = self.ask_by_schedule(&mut series).await?;
            let has_failed = addresses.as_ref().is_err_and(|problem| problem.failure == Failure::DnsFailure);
            let may_be_ours = (lost < MAX_LOST_TO_PAUSES && self.watchdog.was_paused_since(start))
                || (lost < MAX_LOST_TO_LINK && link.was_full_since(start.at));
            if !(has_failed && may_be_ours) {
                return Ok(NameLookUp { addresses, took: series.took });
            }
            lost += 1;
        }
    }

    /// One query for the IPv6 addresses of a host that has others. Any failure means none.
    pub async fn more_addresses(&self, name: NameRequest<'_>) -> Vec<IpAddr> {
        let Some(query) = DnsQuery::new(name.host, Family::V6) else { return Vec::new() };
        if let Some(addresses) = self.prober().resolver.in_hosts_file(&query) {
            return addresses;
        }
        let answer = self.sender.ask_once(&mut QuerySeries::new(name, &query), 0, SCHEDULE[0].1).await;
        if let DnsAnswer::Addresses(addresses) = answer { addresses } else { Vec::new() }
    }

    async fn ask_by_schedule(&self, series: &mut QuerySeries<'_>) -> Result<Result<Vec<IpAddr>, FailureDetails>> {
        let failed = |failure: Failure, detail: &str| Ok(Err(failure.at(Phase::Dns, detail)));
        let mut first_sent = None::<Instant>;
        let mut detail = String::new();
        for (index, (after, timeout)) in SCHEDULE.into_iter().enumerate() {
            let is_last = index + 1 == SCHEDULE.len();
            if is_last {
                // With a probe passing before the last query and after it, no one outage explains all three.
                series.permit = None;
                self.prober().passed_since(series.last_sent).await;
            }
            if let Some(first_sent) = first_sent {
                tokio::time::sleep_until((first_sent + after).into()).await;
            }
            match self.sender.ask(series, index, timeout).await? {
                DnsAnswer::Addresses(addresses) => return Ok(Ok(addresses)),
                DnsAnswer::NxDomain => return failed(Failure::DnsNxdomain, "the name does not exist"),
                DnsAnswer::NoData => return failed(Failure::DnsNoAddress, "the name has no address"),
                DnsAnswer::Refused => return failed(Failure::NotScheduled, "the name server refuses to look it up"),
                DnsAnswer::Error(code) => {
                    series.permit = None;
                    detail = format!("three look-ups failed; the last answer was \"{code}\"");
                }
                DnsAnswer::Silence | DnsAnswer::Shortage(_) => {
                    detail = "three look-ups failed; the last got no answer".into()
                }
            }
            first_sent.get_or_insert(series.last_sent);
            (series.name.on_slow)();
            self.prober().request(series.last_sent);
        }
        series.permit = None;
        self.prober().passed_since(series.last_sent).await;
        failed(Failure::DnsFailure, &detail)
    }
}
