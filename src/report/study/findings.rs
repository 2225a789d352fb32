//! A whole study's results in sentences. Each IRI and host counts once, whatever its seed sets.

use itertools::Itertools;
use strum::IntoEnumIterator;

use super::layout::STEP_STATES;
use super::power_law::SetFit;
use super::set_findings::{self, last_step};
use crate::analysis::{Measure, Rate, Results, SeedScope, State};
use crate::report::page::{Finding, Tile};
use crate::report::text::{count, counted, list, out_of, percent_of};
use crate::verdict::Verdict;

/// The days on which IRIs were asked.
pub fn dates(results: &Results) -> Option<String> {
    let hours = results.rows("timeline");
    let [first, last] = [hours.first()?, hours.last()?].map(|hour| hour.text("utc_date"));
    let earlier = results.first_exchange.map(|time| time.date_naive().to_string()).filter(|day| *day < first);
    Some([earlier.unwrap_or(first), last].iter().dedup().join(" to "))
}

fn overall(results: &Results, measure: Measure) -> Option<Rate> {
    results.distinct_rate(measure, &SeedScope::ALL)
}

/// A rate, unless no IRI counts towards it.
fn occurring(results: &Results, measure: Measure) -> Option<Rate> {
    overall(results, measure).filter(|rate| rate.count > 0)
}

pub fn tiles(results: &Results) -> Vec<Tile> {
    if occurring(results, Measure::Total).is_none() {
        return seed_tiles(results);
    }
    let tile = |(measure, label): (Measure, &str)| {
        let rate = overall(results, measure);
        Tile {
            value: percent_of(rate).unwrap_or("unknown".into()),
            label: label.into(),
            detail: rate.map_or("not in the source".into(), |rate| out_of(rate, "IRI")),
        }
    };
    let rot = results.frame("rot").map(|_| (Measure::Rotten, "are rotten"));
    let labels = ["got an HTTP status", "got a 200", "gave RDF", "have a CDIRI"];
    rot.into_iter().chain(STEP_STATES.map(Measure::Reached).into_iter().zip(labels)).map(tile).collect()
}

/// The IRIs before sampling are not kept, so those of several seed sets cannot be counted once.
fn seed_tiles(results: &Results) -> Vec<Tile> {
    let iris = results.sum("seeds", "iris", &SeedScope::ALL).filter(|_| results.sets().len() == 1);
    let tiles = [
        (iris, "IRIs", "before sampling"),
        (results.distinct.map(|distinct| distinct.hosts), "hosts", "each counted once"),
        (results.distinct.map(|distinct| distinct.seeds), "seeds", "to fetch"),
    ];
    let tile = |(number, label, detail): (Option<i64>, &str, &str)| {
        Some(Tile { value: count(number?), label: label.into(), detail: detail.into() })
    };
    tiles.into_iter().filter_map(tile).collect()
}

pub fn findings(results: &Results, fits: &[SetFit]) -> Vec<Finding> {
    let first = [rot(results), reach(results)].into_iter().flatten();
    let later = [obstacle(results), bounds(results), robots(results), by_host(results), archived(results)];
    let sets = set_findings::rates(results);
    first.chain(sets).chain(later.into_iter().flatten()).chain(set_findings::seeds(results, fits)).collect()
}

pub fn rot(results: &Results) -> Option<Finding> {
    let [rotten, least, most] =
        [Measure::Rotten, Measure::RottenAtLeast, Measure::RottenAtMost].map(|measure| overall(results, measure));
    let rotten = rotten?;
    let least = least?;
    let most = most?;
    let mut claim = format!("{} of the links are rotten", percent_of(rotten)?);
    if least != most {
        claim += &format!(" (at least {}, at most {})", percent_of(least)?, percent_of(most)?);
    }
    let kinds = Verdict::iter().filter(|verdict| verdict.is_rotten());
    let kinds = kinds.filter_map(|verdict| Some((occurring(results, Measure::Verdict(verdict))?.count, verdict)));
    let kinds = kinds.sorted_by_key(|kind| -kind.0).map(|(iris, verdict)| match verdict {
        Verdict::Soft404 => counted(iris, "soft 404"),
        _ => format!("{} {verdict}", count(iris)),
    });
    let kinds = if rotten.count > 0 { format!(": {}", list(kinds)) } else { String::new() };
    let mut detail = format!("That is {}{kinds}.", out_of(rotten, "seed IRI"));
    if least != rotten {
        let iris = count(rotten.count - least.count);
        let failed = if occurring(results, Measure::PhaseUnknown).is_some() { "may have failed" } else { "failed" };
        detail += &format!(" The lower bound leaves out {iris} that {failed} at robots.txt, before being asked.");
    }
    if most != rotten {
        let iris = count(most.count - rotten.count);
        detail += &format!(" The upper bound adds {iris} whose verdict is blocked or unknown.");
    }
    if results.was_sampled() {
        detail += " Hosts above the cap were sampled, so they weigh less here than among all IRIs.";
        if let Some(estimate) = percent_of(results.rot_before_sampling(&SeedScope::ALL)) {
            detail += &format!(" With each host at its full size, an estimated {estimate} are rotten.");
        }
    }
    Some(Finding::new(claim + ".", detail))
}

fn reach(results: &Results) -> Option<Finding> {
    let [answered, ok, parsed, cdiri] = STEP_STATES.map(|state| overall(results, Measure::Reached(state)));
    let start = format!(
        "Of {}, {} got an HTTP status and {} a 200",
        counted(ok?.total, "seed IRI"),
        count(answered?.count),
        count(ok?.count)
    );
    let Some((parsed, cdiri)) = parsed.zip(cdiri) else {
        return Some(Finding::new(format!("{} of the IRIs gave a 200.", percent_of(ok)?), format!("{start}.")));
    };
    let detail = format!(
        "{start}; {} gave RDF, and for {} that RDF names the thing that was asked for by a consistently \
         dereferenceable IRI (a CDIRI).",
        count(parsed.count),
        count(cdiri.count)
    );
    Some(Finding::new(format!("{} of the IRIs lead to Linked Data about them.", percent_of(cdiri)?), detail))
}

fn obstacle(results: &Results) -> Option<Finding> {
    let rates = results.statuses_and_classes().into_iter().filter_map(|kind| Some((kind, overall(results, kind)?)));
    let ranked = rates.sorted_by_key(|(_, rate)| -rate.count).collect_vec();
    let (class, rate) = ranked.iter().find_map(|&(kind, rate)| match kind {
        Measure::Class(class) => Some((class, rate)),
        _ => None,
    })?;
    let meaning = match class {
        "ConnectException" => "no address or no server",
        "RequestTimeout" => "no answer in time",
        "IOException" => "the connection was closed",
        "InvalidRedirectIRI" => "a redirect to something that is no IRI",
        "Other" => "broken TLS, HTTP, compression or robots.txt",
        "UnreliableDomain" => "the crawler gave up on the host",
        _ => "stopped by a rule of the crawler",
    };
    let mut detail = format!("The largest class is {class} ({meaning}), at {} of all IRIs.", percent_of(rate)?);
    if let Some((Measure::Status(status), rate)) =
        ranked.iter().find(|(kind, _)| matches!(kind, Measure::Status(status) if *status != 200))
    {
        detail += &format!(" The most frequent status other than 200 is {status}, at {}.", percent_of(*rate)?);
    }
    Some(Finding::new(format!("{} got no status at all.", percent_of(overall(results, Measure::NoStatus))?), detail))
}

pub fn bounds(results: &Results) -> Option<Finding> {
    let (state, _, goal) = last_step(results);
    let [reached, at_most] = [Measure::Reached(state), Measure::AtMost(state)].map(|measure| overall(results, measure));
    (at_most?.count > reached?.count).then_some(())?;
    let iris = |measure| overall(results, measure).map_or(0, |rate| rate.count);
    let skipped = iris(Measure::In(State::Skipped));
    let unphased = iris(Measure::PhaseUnknown);
    let reasons = [
        (skipped, "that the crawler's own rules skipped"),
        (iris(Measure::Undecided) - skipped - unphased, "that failed at robots.txt"),
        (unphased, "that may have failed at robots.txt"),
        (iris(Measure::LacksContext), "whose JSON-LD context could not be had"),
    ];
    let reasons = reasons.into_iter().filter(|reason| reason.0 > 0);
    let detail = format!(
        "The measured share is {}. The bound adds {}. It does not allow for a timeout that was too short, or for a \
         host that was down only during the crawl.",
        percent_of(reached)?,
        list(reasons.map(|(iris, reason)| format!("{} {reason}", counted(iris, "IRI"))))
    );
    Some(Finding::new(
        format!("Up to {} could have {goal}, with the IRIs that were not tested.", percent_of(at_most)?),
        detail,
    ))
}

pub fn robots(results: &Results) -> Option<Finding> {
    let hidden = occurring(results, Measure::HiddenByRobots)?;
    let hosts = results.rows("hidden_hosts").iter().map(|row| row.text("host")).unique().take(3).collect_vec();
    let detail = format!(
        "For {}, it forbade the request, asked for too long a delay or could not be fetched. The largest {} {}.",
        counted(hidden.count, "IRI"),
        if hosts.len() == 1 { "such host is" } else { "such hosts are" },
        list(&hosts)
    );
    Some(Finding::new(format!("{} of the IRIs lie behind robots.txt.", percent_of(hidden)?), detail))
}

pub fn by_host(results: &Results) -> Option<Finding> {
    let (state, step, goal) = last_step(results);
    let reached = results.host_rate(state, step, &SeedScope::ALL)?;
    let answered = results.host_rate(State::OtherStatus, "answered", &SeedScope::ALL);
    let detail = format!("That is {}; {} gave any status at all.", out_of(reached, "host"), percent_of(answered)?);
    Some(Finding::new(format!("{} of hosts have at least one IRI with {goal}.", percent_of(reached)?), detail))
}

fn archived(results: &Results) -> Option<Finding> {
    let [held, cdiri] = results.archived?;
    let detail = format!(
        "That is {} of {} that were looked up; {} of them have a CDIRI there.",
        count(held.count),
        count(held.total),
        count(cdiri.count)
    );
    Some(Finding::new(format!("The archive still holds {} of the dead IRIs.", percent_of(held)?), detail))
}
