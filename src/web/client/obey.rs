//! Fetches an origin's robots.txt once for all chains, and holds every URL to it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::cached::Cached;
use super::hosts::{Host, RobotsSlot, SchemeAndPort};
use super::robots::{self, Rules};
use super::visit::Visit;
use crate::failure::{Failure, FailureDetails, Outcome, Phase};
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::study::rows::Purpose;
use crate::web::dereference::{Chain, Landing, Miss};

const MAX_REDIRECTS: u32 = 5;
const RULES_LAST: Duration = Duration::from_secs(24 * 3600);
/// One 5xx must not fail all of a host's IRIs, so a failure is remembered only when it comes this often in a row.
const FAILURES_BEFORE_REMEMBERING: u32 = 3;
const FAILURE_LASTS: Duration = Duration::from_secs(60);

impl Visit<'_> {
    /// Fails if robots.txt forbids the URL, or cannot be had.
    pub(super) async fn obey_robots(&mut self, host: &Host, url: &Iri) -> Result<(), Miss> {
        let slot = host.robots(SchemeAndPort::of(url));
        let rules = match self.known_rules(&slot) {
            Some(known) => known?,
            None => self.obtain_rules(host, &slot, url).await?,
        };
        if rules.allows(url.target(), &self.client.overflow)? {
            return Ok(());
        }
        Err(Failure::RobotsDenied.at(Phase::Robots, "robots.txt disallows it").into())
    }

    fn known_rules(&self, slot: &RobotsSlot) -> Option<Result<Rules, FailureDetails>> {
        slot.rules.lock().as_ref().filter(|known| known.is_fresh(self.retrying_since)).map(|known| known.value.clone())
    }

    fn obtain_rules<'b>(
        &'b mut self,
        host: &'b Host,
        slot: &'b RobotsSlot,
        url: &'b Iri,
    ) -> BoxFuture<'b, Result<Rules, Miss>> {
        Box::pin(async move {
            // The chain that is fetching this robots.txt may itself be waiting for the issuer.
            let _fetching = match self.purpose {
                Purpose::Issuer => slot.fetching.try_lock().ok(),
                _ => Some(self.wait_in(&host.queue, slot.fetching.lock()).await?),
            };
            if let Some(known) = self.known_rules(slot) {
                return Ok(known?);
            }
            // Only a host name that is too long for DNS leaves no room for the path.
            let Ok(robots_url) = url.robots_txt() else { return Ok(Rules::default()) };
            let landing = Chain::new(Purpose::Robots, MAX_REDIRECTS).follow(self, &robots_url, Via::Seed).await?;
            let rules = self.interpret(&robots_url, &landing)?;
            self.unprocessed = None;
            remember(host, slot, &rules);
            let landed = landing.url();
            if landing.members.len() > 1 && landed.target() == robots_url.target() && landing.problem.is_none() {
                let host = self.client.host(landed.host());
                let landed_slot = host.robots(SchemeAndPort::of(landed));
                if !std::ptr::eq(&*landed_slot, slot) {
                    remember(&host, &landed_slot, &rules);
                }
            }
            Ok(rules?)
        })
    }

    /// The rules, or a failure that may be remembered. The outer error is one after which the next IRI tries again.
    fn interpret(&self, robots_url: &Iri, landing: &Landing) -> Result<Result<Rules, FailureDetails>, Miss> {
        let failed = |failure: Failure, detail: String| Ok(Err(failure.at(Phase::Robots, detail)));
        if let Some(reply) = &landing.reply {
            return match reply.response.status {
                200..=299 => Ok(Ok(Rules::parse(&reply.response.decode(robots::MAX_BYTES).0, &self.client.overflow)?)),
                429 => failed(Failure::RobotsUnavailable, "robots.txt answers 429".into()),
                status @ 500..=599 => failed(Failure::RobotsServerError, format!("robots.txt answers {status}")),
                _ => Ok(Ok(Rules::default())),
            };
        }
        let Some(problem) = landing.problem.clone() else { return Ok(Ok(Rules::default())) };
        let is_given_up =
            matches!(problem.failure, Failure::DomainTooSlow | Failure::CrawlDelay | Failure::TooManyFailures);
        let last_host = landing.url().host();
        if last_host == robots_url.host()
            && (landing.members.len() == 1 || is_given_up || problem.failure.outcome() == Outcome::Failed)
        {
            let was_taken = matches!(problem.phase, Phase::Request | Phase::Body);
            return Err(
                FailureDetails { phase: if was_taken { Phase::Robots } else { problem.phase }, ..problem }.into()
            );
        }
        // A host that was given up is judged by how it failed.
        let failure = match problem.failure {
            Failure::TooManyFailures => self.client.host(last_host).last_failure.lock().unwrap_or(Failure::Timeout),
            _ if is_given_up => Failure::Timeout,
            failure => failure,
        };
        match failure {
            Failure::Timeout | Failure::ConnectionClosed => {
                failed(Failure::RobotsUnavailable, format!("robots.txt leads to {last_host:.255}: {problem}"))
            }
            // A redirect to what is not there is a broken chain.
            _ => Ok(Ok(Rules::default())),
        }
    }
}

fn remember(host: &Host, slot: &RobotsSlot, rules: &Result<Rules, FailureDetails>) {
    let lasts = match rules {
        Ok(rules) => {
            host.rate_limit.lock().obey_crawl_delay(rules.crawl_delay);
            slot.failed_fetches.store(0, Relaxed);
            RULES_LAST
        }
        Err(_) if slot.failed_fetches.fetch_add(1, Relaxed) + 1 < FAILURES_BEFORE_REMEMBERING => return,
        Err(_) => FAILURE_LASTS,
    };
    *slot.rules.lock() = Some(Cached::new(rules.clone(), lasts));
}
