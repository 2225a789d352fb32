//! Applies the hosts' budgets to one attempt. Each exchange counts for the host that it is made with.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

use super::hosts::Host;
use super::policy::{HostBudget, Turn};
use super::visit::{HostStay, Visit};
use crate::failure::{Failure, FailureDetails, Phase};
use crate::study::rows::Purpose;

/// The longest wait that a host may ask of an exchange that has no budget.
const UNBUDGETED_WAIT: Duration = Duration::from_secs(60);

impl<'a> Visit<'a> {
    /// The budget for the host's own IRIs, or else the one for its visitors. Outside a crawl there is none.
    fn budget<'h>(&self, host: &'h Host) -> Option<&'h Mutex<HostBudget>>
    where
        'a: 'h,
    {
        let own = self.seed_host?;
        Some(if self.is_visitor_at(host) { &host.visitors } else { &own.budget })
    }

    fn stay(&mut self, host: &Host) -> Option<&mut HostStay> {
        let is_counted = self.purpose.is_own();
        self.stays.iter_mut().find(|stay| is_counted && std::ptr::eq(&*stay.host, host))
    }

    /// Notes that the chain has come to a host.
    pub(super) fn arrive_at(&mut self, host: &Arc<Host>) {
        if !self.purpose.is_own() || self.stay(host).is_some() {
            return;
        }
        if self.is_visitor_at(host) && !self.was_resumed_at(&host.queue) {
            host.visitors.lock().arrive();
        }
        self.stays.push(HostStay { host: host.clone(), has_begun: false, has_answered: false, has_failed: false });
    }

    /// Resets the count of failures in a row on each host that has answered the chain, except the one it `stays_at`.
    pub(super) fn leave_hosts(&mut self, stays_at: Option<&Host>) {
        for index in 0..self.stays.len() {
            let stay = &self.stays[index];
            if stay.has_answered && !stay.has_failed && !stays_at.is_some_and(|host| std::ptr::eq(&*stay.host, host)) {
                if let Some(budget) = self.budget(&stay.host) {
                    budget.lock().count_result(false, &self.client.settings);
                }
                self.stays[index].has_answered = false;
            }
        }
    }

    /// Why the host is not asked, if it is given up or the wait before its turn is too long.
    pub(super) fn check_budget(&mut self, host: &Host, turn: Turn) -> Result<(), FailureDetails> {
        let settings = &self.client.settings;
        let budget = self.budget(host);
        // The budget is checked only before a chain's first exchange with the host, so that no chain is cut off halfway.
        if let Some(budget) = budget.filter(|_| !self.stay(host).is_some_and(|stay| stay.has_begun)) {
            budget.lock().check(settings)?;
        }
        if let Some(budget) = budget.filter(|_| self.purpose.is_own()) {
            return budget.lock().afford(turn, settings);
        }
        if budget.is_some() && host.side_failures.load(Relaxed) > settings.max_failures {
            return Err(Failure::TooManyFailures.at(Phase::Schedule, "such requests keep failing on the host"));
        }
        if turn.asked <= UNBUDGETED_WAIT.max(settings.max_retry_after) {
            return Ok(());
        }
        let failure = if turn.is_crawl_delay { Failure::CrawlDelay } else { Failure::DomainTooSlow };
        Err(failure.at(Phase::Schedule, format!("the host asks for a wait of {} s", turn.asked.as_secs())))
    }

    /// Counts the time of an exchange, or of a wait that the host asked for.
    pub(super) fn charge(&mut self, host: &Host, time: Duration, is_crawl_delay: bool) {
        let Some((budget, stay)) = self.budget(host).zip(self.stay(host)) else { return };
        let is_first = !std::mem::replace(&mut stay.has_begun, true);
        let mut budget = budget.lock();
        budget.charge(time, is_crawl_delay);
        if !self.is_visitor_at(host) {
            self.journal.cost += time;
        } else if is_first {
            budget.serve();
        }
    }

    /// Notes that the host gave a response.
    pub(super) fn count_answer(&mut self, host: &Host) {
        match self.stay(host) {
            Some(stay) => stay.has_answered = true,
            None => host.side_failures.store(0, Relaxed),
        }
    }

    /// Counts a failure towards `--max-failures`.
    pub(super) fn count_failure(&mut self, host: &Host) {
        let settings = &self.client.settings;
        // The page that links to RDF is an answer, whatever becomes of the link.
        if self.purpose == Purpose::Alternate && !self.is_visitor_at(host) {
            return;
        }
        let Some((budget, stay)) = self.budget(host).zip(self.stay(host)) else {
            host.side_failures.fetch_add(1, Relaxed);
            return;
        };
        if !std::mem::replace(&mut stay.has_failed, true) {
            budget.lock().count_result(true, settings);
        }
    }
}
