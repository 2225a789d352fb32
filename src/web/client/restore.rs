//! What a client takes from earlier runs, and how it shows that the network works before any seed has answered.

use std::time::{Duration, Instant};

use anyhow::Result;
use http::HeaderMap;

use super::shared::Client;
use super::witness::WitnessResult;
use crate::iri::{self, Iri};
use crate::study::Study;
use crate::study::table::{Text, Timestamp};

crate::table! {
    name = "hops", unique = [];
    /// The columns of `hops` that tell which hosts answered, and which asked for a pause.
    pub struct EarlierHop<'a> {
        /// As in `hops`.
        url: Text<'a>,
        /// As in `hops`.
        ip: Option<Text<'a>>,
        /// As in `hops`.
        started_at: Option<Timestamp>,
        /// As in `hops`.
        duration_ms: Option<i64>,
        /// As in `hops`.
        status: Option<i32>,
        /// As in `hops`.
        retry_after_ms: Option<i64>,
    }
}

impl Client {
    /// Takes in what earlier runs on a study learnt: contexts, hosts that answered, and the pauses they asked for.
    pub(crate) fn restore_from_study(&self, study: &Study) -> Result<()> {
        let now = self.now();
        study.for_each::<EarlierHop>(|hop| {
            let took = hop.duration_ms.unwrap_or(0);
            if let (Some(Timestamp(start)), Some(wait)) = (hop.started_at, hop.retry_after_ms)
                && let Ok(left) = u64::try_from(start + took + wait - now.0)
            {
                self.restore_pause(&hop, Duration::from_millis(left));
            }
            let mut uplink = self.uplink.lock();
            if hop.status.is_some()
                && !uplink.has_all_witnesses()
                && let (Ok(url), Some(Ok(ip))) = (Iri::parse(&hop.url), hop.ip.map(|ip| ip.parse()))
                && self.check_url(&url).is_ok()
                && self.check_addresses(&[ip]).is_ok_and(|allowed| allowed.is_ok())
            {
                uplink.add_witness(&url, ip, Duration::from_millis(took.unsigned_abs()));
            }
            Ok(())
        })?;
        self.contexts.load(study)
    }

    /// Pauses a hop's host for the time that is `left`, and its platforms if several of their hosts answered 429.
    fn restore_pause(&self, hop: &EarlierHop, left: Duration) {
        let now = Instant::now();
        let host = self.host(iri::host(&hop.url));
        host.rate_limit.lock().pause(now + left);
        let ip = hop.ip.as_ref().and_then(|ip| ip.parse().ok());
        let Some(ip) = ip.filter(|_| hop.status == Some(429)) else { return };
        for platform in [&*host.domain, &self.address(ip).platform] {
            // The hops are not read in the order of their times, so they cannot show failures in a row.
            platform.rate_limit.lock().refused(now, host.id, left, self.settings.max_retry_after, u32::MAX);
        }
    }

    /// Whether any host has answered, in this run or an earlier one.
    pub(crate) fn knows_live_hosts(&self) -> bool {
        self.uplink.lock().has_witnesses()
    }

    /// Asks for each `--known-good` URL.
    pub(crate) async fn ask_known_good(&self) -> Result<()> {
        for url in &self.settings.known_good {
            let url = Iri::parse(url)?.without_fragment();
            match self.get(&url, HeaderMap::new()).await {
                Ok(_) => self.uplink.lock().has_known_good = true,
                Err(miss) => {
                    let problem = miss.problem()?;
                    tracing::warn!(%url, %problem, "a --known-good URL gave no answer");
                }
            }
        }
        Ok(())
    }

    /// Whether the network works, by the `--known-good` URLs or by hosts that answered in earlier runs.
    pub(crate) async fn reaches_any_host(&self) -> Result<bool> {
        self.ask_known_good().await?;
        if !self.has_answered() && self.ask_witnesses().await == WitnessResult::Answered {
            self.uplink.lock().has_answered = true;
        }
        Ok(self.has_answered())
    }
}
