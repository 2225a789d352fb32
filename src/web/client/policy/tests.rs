//! Holds the policies to their invariants, on a simulated clock.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::budget::MAX_WAITING;
use super::platform::SEVERAL_HOSTS;
use super::throttle::FOREVER;
use super::*;
use crate::failure::Failure;
use crate::response::Response;
use crate::web::client::FetchSettings;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(10);
const BARE_429: Throttle = Throttle { is_429: true, retry_after: None };

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn retry_after(status: u16, headers: &[(&'static str, &str)]) -> Option<Option<Duration>> {
    let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
    let response = Response { status, headers, ..Response::default() };
    Throttle::of(&response, SystemTime::UNIX_EPOCH).map(|throttle| throttle.retry_after)
}

#[test]
fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
    assert_eq!(retry_after(503, &[("retry-after", "2")]), Some(Some(ms(2000))));
    assert_eq!(retry_after(429, &[("retry-after", "99999999999999999999999")]), Some(Some(FOREVER)));
    let dates = [("retry-after", "Mon, 01 Jan 2030 00:00:05 GMT"), ("date", "Tue, 01 Jan 2030 00:00:00 GMT")];
    assert_eq!(retry_after(503, &dates), Some(Some(ms(5000))));
    assert_eq!(retry_after(429, &[("retry-after", "soon")]), Some(None));
    assert_eq!(retry_after(503, &[]), None);
    assert_eq!(retry_after(200, &[("retry-after", "2")]), None);
}

#[test]
fn a_429_is_repeated_three_times_unless_it_is_the_platforms() {
    let mut repeats = Repeats::default();
    let mut meet = || (repeats.wait(BARE_429).as_secs(), repeats.next(BARE_429, None, MAX_RETRY_AFTER));
    assert_eq!([meet(), meet(), meet()], [1, 2, 4].map(|seconds| (seconds, Next::Repeat)));
    assert_eq!(meet(), (4, Next::Lasting429));

    let mut repeats = Repeats::default();
    assert!((0..100).all(|_| repeats.next(BARE_429, Some(7), MAX_RETRY_AFTER) == Next::Repeat));
    // A URL that is always refused while the platform serves others comes to an end.
    assert!((8..30).any(|served| repeats.next(BARE_429, Some(served), MAX_RETRY_AFTER) == Next::Lasting429));
}

#[test]
fn a_wait_beyond_the_budget_is_named_after_what_took_most_of_it() {
    let settings = FetchSettings::default();
    for (is_crawl_delay, expected) in [(true, Failure::CrawlDelay), (false, Failure::DomainTooSlow)] {
        let mut budget = HostBudget::for_iris(2);
        budget.charge(ms(1000), false);
        let turn = |asked| Turn { at: Instant::now(), asked, is_crawl_delay };
        assert!(budget.afford(turn(ms(15_999)), &settings).is_ok());
        assert_eq!(budget.afford(turn(ms(16_000)), &settings).unwrap_err().failure, expected);
        assert_eq!(budget.check(&settings).unwrap_err().failure, expected);
    }
}

#[test]
fn a_full_forwarder_halves_the_open_queries_and_a_refused_name_does_not() {
    let now = Instant::now();
    let mut control = ResolverControl::new(4096);
    for _ in 0..100 {
        control.refused(now, 150);
        control.accepted();
    }
    assert_eq!(control.limit, 4096);
    (0..100).for_each(|_| control.refused(now, 150));
    assert_eq!(control.limit, 75);
    (0..400).for_each(|_| control.accepted());
    assert_eq!(control.limit, 175);
}

#[test]
fn a_platforms_pace_recovers_within_a_minute_of_its_last_429() {
    let mut now = Instant::now();
    let mut limit = SharedRateLimit::default();
    for host in 0..30 {
        now += ms(2000);
        limit.refused(now, host, ms(1000), MAX_RETRY_AFTER, 50);
    }
    let end = now + ms(60_000);
    let mut served = 0;
    while now < end && served < 1000 {
        match limit.try_start(now) {
            Ok(()) => {
                limit.served(now);
                served += 1;
            }
            Err(wait) => now += wait,
        }
        assert!(served <= 9 || now + ms(45_000) >= end, "the pace stays slow at first");
    }
    assert_eq!(served, 1000);
}

#[test]
fn a_host_is_not_expected_to_be_asked_beyond_its_limits() {
    let settings = FetchSettings::default();
    let after_ten = |cost, has_failed| {
        let mut budget = HostBudget::for_iris(1000);
        for _ in 0..10 {
            budget.charge(ms(cost), false);
            budget.count_result(has_failed, &settings);
        }
        budget.iris_to_ask(990, &settings)
    };
    assert_eq!([after_ten(0, false), after_ten(8000, false), after_ten(10_000, true)], [990, 241, 41]);
}

/// Runs the link's control for five minutes, with bodies of `body` bytes that each arrive at `rate(at_once)` bytes a
/// second. Returns the limits of the last two.
fn link_limits(body: f64, rate: impl Fn(f64) -> f64) -> Vec<usize> {
    let step = ms(500);
    let start = Instant::now();
    let mut control = LinkControl::new(4096, TIMEOUT);
    let limits = (1..=600).map(|tick| {
        let at_once = control.limit;
        let each = rate(at_once as f64);
        let bytes = each * at_once as f64 * step.as_secs_f64();
        let slow_part = (1.0 - TIMEOUT.as_secs_f64() / 4.0 / (body / each)).max(0.0);
        let sample = LinkSample {
            bytes: bytes as u64,
            slow_bytes: (bytes * slow_part) as u64,
            slow_transfers: (at_once as f64 * slow_part) as u32,
            finished: (bytes / body) as u32,
            ..LinkSample::default()
        };
        control.update(start + step * tick, step, sample, at_once);
        control.limit
    });
    limits.skip(360).collect()
}

/// Runs the link's control for five minutes with small pages, of which no transfer is slow. Each exchange takes
/// 50 ms on a free link, which carries `bears` at once. `distance(tick, n)` is the nth server's, in milliseconds.
/// Returns the limit and the link's state in the last two minutes.
fn limits_with_small_pages(bears: usize, distance: impl Fn(u32, u32) -> u64) -> Vec<(usize, Congestion)> {
    let start = Instant::now();
    let mut control = LinkControl::new(4096, TIMEOUT);
    let states = (1..=600).map(|tick| {
        let at_once = control.limit.min(20 * tick as usize);
        let queue = ms(50 * at_once.saturating_sub(bears) as u64 / bears as u64);
        for n in 0..64 {
            control.connected(std::net::Ipv4Addr::from(tick * 64 + n).into(), ms(distance(tick, n)) + queue);
        }
        let sample = LinkSample { bytes: 50_000 * at_once.min(bears) as u64, ..LinkSample::default() };
        let congestion = control.update(start + ms(500) * tick, ms(500), sample, at_once);
        (control.limit, congestion)
    });
    states.skip(360).collect()
}

#[test]
fn a_standing_queue_keeps_the_limit_near_what_the_link_bears() {
    for bears in [60, 200, 1000] {
        let states = limits_with_small_pages(bears, |_, n| 5 + u64::from(n % 16) * 3);
        assert!(states.iter().all(|(limit, _)| (bears..bears * 5 / 2).contains(limit)), "{states:?}");
        assert!(states.iter().all(|(_, congestion)| *congestion == Congestion::Busy));
    }
}

#[test]
fn distant_servers_are_not_taken_for_a_queue() {
    let mixed = limits_with_small_pages(10_000, |_, n| 5 + u64::from(n % 16) * 20);
    let near_then_far = limits_with_small_pages(10_000, |tick, _| if tick < 20 { 5 } else { 300 });
    assert!(mixed.into_iter().chain(near_then_far).all(|state| state == (4096, Congestion::Free)));
}

#[test]
fn one_slow_address_is_not_taken_for_a_queue() {
    let mut times = queue::ConnectTimes::default();
    let mut batch = |took| (0..32).filter_map(|n| times.add([127, 0, 0, n].into(), ms(took))).collect::<Vec<_>>();
    assert_eq!([batch(10), batch(30), batch(40)], [[false], [false], [true]]);
    assert!((0..100).all(|_| times.add([127, 0, 0, 1].into(), ms(500)).is_none()));
}

#[test]
fn slow_servers_cannot_drive_the_limit_down_to_nothing() {
    let limits = link_limits(1e6, |_| 1e5);
    // They look like a full link, so the limit is cut now and then, but it comes back.
    assert!(limits.iter().all(|limit| *limit >= 400), "{limits:?}");
    assert!(limits.iter().sum::<usize>() / limits.len() >= 650, "{limits:?}");
}

#[test]
fn a_body_has_starved_only_if_it_kept_arriving_beside_others_that_were_as_slow() {
    let start = Instant::now();
    let end = start + TIMEOUT;
    let body = BodyTransfer { start, last_received: end, bytes: 1_000_000, bytes_of_others: 60_000_000 };
    let beside = |took| BodyTransfer { start, last_received: start + ms(took), bytes: 100_000, bytes_of_others: 0 };
    let mut control = LinkControl::new(4096, TIMEOUT);
    (0..10).for_each(|_| control.completed(beside(800)));
    assert!(control.may_have_starved(end, body));
    let stalled = BodyTransfer { last_received: start + ms(1000), ..body };
    let dripping = BodyTransfer { bytes: 100, ..body };
    let alone = BodyTransfer { bytes_of_others: 1000, ..body };
    assert!(![stalled, dripping, alone].into_iter().any(|body| control.may_have_starved(end, body)));
    assert!(control.may_have_lagged(end, alone, ms(500)));
    assert!(!control.may_have_lagged(end, alone, ms(100)) && !control.may_have_lagged(end, stalled, ms(500)));
    (0..32).for_each(|_| control.completed(beside(50)));
    assert!(!control.may_have_starved(end, body));

    control.make_room(end, start, 100);
    control.make_room(end, start, 100);
    assert!(control.limit == 25 && control.is_keeping_room(end + TIMEOUT));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_host_is_asked_neither_early_nor_late(
        delay in 0..2000u64,
        crawl_delay in 0..15_000u64,
        shards in 1..4u64,
        requests in prop::collection::vec((0..3000u64, any::<bool>(), 0..500u64, prop::option::of(0..20_000u64)), 1..60),
    ) {
        let mut limit = HostRateLimit::new(ms(delay), shards as u32);
        limit.obey_crawl_delay(ms(crawl_delay));
        let mut now = Instant::now();
        let mut any_from = now;
        let mut pages_from = now;
        for (gap, is_page, takes, pause) in requests {
            now += ms(gap);
            let due = now.max(if is_page { any_from.max(pages_from) } else { any_from });
            let turn = limit.turn(now, is_page);
            prop_assert_eq!(turn.at, due);
            prop_assert!(turn.asked <= due - now);
            prop_assert_eq!(limit.is_free(now), now >= any_from.max(pages_from));
            prop_assert!(due == now || !limit.try_begin(due - ms(1), is_page));
            prop_assert!(limit.try_begin(due, is_page));
            prop_assert!(!limit.try_begin(due + ms(60_000), false), "two exchanges at once");
            now = due + ms(takes);
            limit.end(now, is_page);
            limit.pause(now + ms(pause.unwrap_or(0)));
            any_from = now + ms((delay * shards).max(pause.unwrap_or(0)));
            if is_page {
                pages_from = now + ms(crawl_delay * shards);
            }
        }
    }

    #[test]
    fn a_host_is_given_up_exactly_when_a_limit_is_passed(iris in prop::collection::vec((0..5000u64, any::<bool>()), 1..60)) {
        let settings = FetchSettings { max_failures: 3, ..FetchSettings::default() };
        let mut budget = HostBudget::for_iris(iris.len());
        for (asked, &(cost, has_failed)) in iris.iter().enumerate() {
            let spent: u64 = iris[..asked].iter().map(|(cost, _)| cost).sum();
            let expected = match iris[..asked].iter().rev().take_while(|(_, has_failed)| *has_failed).count() {
                4.. => Some(Failure::TooManyFailures),
                _ => (spent >= 2000 * iris.len() as u64 + 13_000).then_some(Failure::DomainTooSlow),
            };
            prop_assert_eq!(budget.check(&settings).err().map(|problem| problem.failure), expected);
            if expected.is_some() {
                break;
            }
            budget.charge(ms(cost), false);
            budget.count_result(has_failed, &settings);
        }
    }

    #[test]
    fn a_slow_target_gets_a_bounded_time_and_a_quick_one_serves_all(chains in 1..10_000u64, cost in 0..10_000u64) {
        let settings = FetchSettings::default();
        let mut budget = HostBudget::default();
        (0..chains).for_each(|_| budget.arrive());
        let mut served = 0;
        while served < chains && budget.check(&settings).is_ok() {
            budget.serve();
            budget.charge(ms(cost), false);
            served += 1;
        }
        prop_assert!(cost > 2000 || served == chains);
        prop_assert!((served - 1) * cost < 13_000 + 2000 * chains.min(served + MAX_WAITING));
    }

    #[test]
    fn the_pace_follows_a_platforms_limit(per_second in 1..200usize, wait in 1..4u64) {
        let start = Instant::now();
        let mut now = start;
        let mut limit = SharedRateLimit::default();
        let mut window = VecDeque::new();
        let mut served = 0;
        let mut refused = 0;
        let mut paused_until = now;
        while served < 3000 {
            if let Err(wait) = limit.try_start(now) {
                now += wait;
                continue;
            }
            prop_assert!(now >= paused_until);
            window.retain(|earlier| now < *earlier + ms(1000));
            if window.len() < per_second {
                window.push_back(now);
                limit.served(now);
                served += 1;
            } else {
                refused += 1;
                let is_shared = limit.refused(now, refused, ms(1000 * wait), MAX_RETRY_AFTER, 50).is_some();
                prop_assert!(!is_shared || refused >= SEVERAL_HOSTS as u64);
                paused_until = if is_shared { now + ms(1000 * wait) } else { now };
            }
            now += ms(1);
        }
        prop_assert!(!limit.is_given_up() && refused < 60, "{} refusals", refused);
        prop_assert!((now - start).as_secs_f64() < 30.0 + 3.0 * 3000.0 / per_second as f64);
    }

    #[test]
    fn a_platform_is_given_up_only_by_many_hosts_in_a_row(events in prop::collection::vec(prop::option::weighted(0.9, 0..8u64), 1..80)) {
        let now = Instant::now();
        let mut breaker = AddressBreaker::default();
        let mut one_host = SharedRateLimit::default();
        let mut silent = std::collections::HashSet::new();
        for event in events {
            match event {
                Some(host) => {
                    breaker.timed_out(host, 4);
                    silent.insert(host);
                }
                None => {
                    breaker.answered();
                    silent.clear();
                }
            }
            prop_assert_eq!(breaker.is_given_up(), silent.len() > 4);
            prop_assert!(one_host.refused(now, 1, ms(1000), MAX_RETRY_AFTER, 4).is_none());
        }
        prop_assert!(!one_host.is_given_up() && one_host.pause_left(now).is_zero());
    }

    #[test]
    fn the_limit_settles_where_the_link_carries_bodies_in_time(megabits in 5..500u32, kilobytes in 100..1000u32) {
        let link = f64::from(megabits) * 125_000.0;
        let body = f64::from(kilobytes) * 1000.0;
        for limit in link_limits(body, |at_once| link / at_once) {
            prop_assert!(body * limit as f64 / link < TIMEOUT.as_secs_f64(), "{} at once", limit);
        }
    }
}
