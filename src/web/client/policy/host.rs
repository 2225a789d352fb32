//! The pace of requests to one host.

use std::time::{Duration, Instant};

/// The moment from which a host may be asked.
#[derive(Debug, Clone, Copy)]
pub struct Turn {
    pub at: Instant,
    /// The part of the wait that the host asked for, which its budget bears.
    pub asked: Duration,
    /// Whether it asked by Crawl-delay, and not by Retry-After.
    pub is_crawl_delay: bool,
}

/// Keeps a host's requests one at a time, and far enough apart.
#[derive(Debug)]
pub struct HostRateLimit {
    delay: Duration,
    crawl_delay: Duration,
    /// How many shards may be asking the host. Each leaves it alone that many times as long.
    shards: u32,
    is_busy: bool,
    last_end: Option<Instant>,
    last_page_end: Option<Instant>,
    paused_until: Option<Instant>,
}

impl HostRateLimit {
    pub fn new(delay: Duration, shards: u32) -> Self {
        Self {
            delay,
            crawl_delay: Duration::ZERO,
            shards,
            is_busy: false,
            last_end: None,
            last_page_end: None,
            paused_until: None,
        }
    }

    /// Takes the Crawl-delay of one of the host's origins. The longest holds.
    pub fn obey_crawl_delay(&mut self, crawl_delay: Duration) {
        self.crawl_delay = self.crawl_delay.max(crawl_delay);
    }

    /// Stops all requests until then.
    pub fn pause(&mut self, until: Instant) {
        self.paused_until = self.paused_until.max(Some(until));
    }

    /// The next turn. Every request but one for robots.txt is for a page.
    pub fn turn(&self, now: Instant, is_page: bool) -> Turn {
        let after = |end: Option<Instant>, wait: Duration| end.map_or(now, |end| now.max(end + wait));
        let page_end = self.last_page_end.filter(|_| is_page);
        let by_delay = after(self.last_end, self.delay * self.shards);
        let by_pause = after(self.paused_until, Duration::ZERO);
        let by_crawl_delay = after(page_end, self.crawl_delay);
        Turn {
            at: by_delay.max(by_pause).max(after(page_end, self.crawl_delay * self.shards)),
            asked: by_pause.max(by_crawl_delay).saturating_duration_since(by_delay),
            is_crawl_delay: by_crawl_delay > by_pause,
        }
    }

    /// Begins an exchange if its turn has come and no other is under way, and tells whether it did.
    pub fn try_begin(&mut self, now: Instant, is_page: bool) -> bool {
        let may_begin = !self.is_busy && self.turn(now, is_page).at <= now;
        self.is_busy |= may_begin;
        may_begin
    }

    /// Notes that the exchange ended, with or without a response.
    pub fn end(&mut self, now: Instant, is_page: bool) {
        self.is_busy = false;
        self.last_end = Some(now);
        if is_page {
            self.last_page_end = Some(now);
        }
    }

    /// Whether no wait is owed to the host, so that it may be forgotten.
    pub fn is_free(&self, now: Instant) -> bool {
        !self.is_busy && self.turn(now, true).at <= now
    }
}
