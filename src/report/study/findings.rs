//! A study's results in sentences.

use itertools::Itertools;

use super::power_law::{SetFit, verdict};
use crate::analysis::{Counts, Rate, Record, Results, Scope, Unknown};
use crate::report::text::{count, counted, interval, percent};
use crate::report::{Finding, Tile};

/// Findings go through the seed sets one by one only up to this many; the tables have them all.
const SETS_IN_WORDS: usize = 4;

/// The days on which IRIs were asked.
pub fn dates(results: &Results) -> Option<String> {
    let hours = results.rows("timeline");
    Some([hours.first()?, hours.last()?].iter().map(|hour| hour.text("utc_date")).dedup().join(" to "))
}

/// What a study's source cannot tell, in a sentence.
pub fn gaps(unknown: &Unknown) -> Option<String> {
    let mut gaps = Vec::new();
    gaps.extend(unknown.bodies.then(|| "bodies (so nothing on RDF or CDIRIs)".to_owned()));
    gaps.extend(unknown.redirects.then(|| "where redirects led".to_owned()));
    let mut missing = "";
    if !unknown.classes.is_empty() {
        gaps.push(format!("failures of the classes {}", unknown.classes.join(", ")));
        missing = " IRIs that failed so may be missing from the totals, which makes rates of success too high.";
    }
    let unrecorded = (!gaps.is_empty()).then(|| {
        format!("comes from a log that does not record {}. These show as unknown.{missing}", gaps.join(", or "))
    });
    let unread = (unknown.documents > 0 && !unknown.bodies).then(|| {
        format!(
            "lacks {} that a crawl would have read (originals of revisits, JSON-LD contexts, alternates, CDIRI \
             candidates), so its rates of RDF and CDIRIs are lower bounds.",
            crate::io::units::counted(unknown.documents, "document")
        )
    });
    unread.into_iter().chain(unrecorded).reduce(|first, second| format!("{first} It {second}"))
}

pub fn notices(results: &Results) -> Vec<String> {
    let seeds = results.sum("seeds", "seeds", &Scope::ALL).unwrap_or(0);
    let done = results.counts("linked_data", "step").total(&Scope::ALL);
    let progress = match results.frame("linked_data") {
        None => Some("This study has not been crawled, so the report covers only its seeds.".into()),
        Some(_) => (done < seeds).then(|| {
            format!(
                "The crawl is not finished: {} of {} have a result. Rates and estimates are of those, and hosts \
                 that fail fast finish first, so expect them to change.",
                count(done),
                counted(seeds, "seed IRI")
            )
        }),
    };
    progress.into_iter().chain(gaps(&results.unknown).map(|gaps| format!("This study {gaps}"))).collect()
}

/// The rates that the page leads with, from the paper's tables alone: any status, a 200, RDF and a CDIRI.
pub fn headline(results: &Results, scope: &Scope) -> [Option<Rate>; 4] {
    let (status, steps) = (results.counts("status", "status"), results.counts("linked_data", "step"));
    [Some(status.any(scope)), status.rate("200", scope), steps.rate("parsed", scope), steps.rate("cdiri", scope)]
}

pub fn tiles(results: &Results) -> Vec<Tile> {
    let rates = headline(results, &Scope::ALL);
    if rates[0].and_then(Rate::percent).is_none() {
        let tile = |(column, label, detail): (&str, &str, &str)| Tile {
            value: count(results.sum("seeds", column, &Scope::ALL).unwrap_or(0)),
            label: label.into(),
            detail: detail.into(),
        };
        return [
            ("iris", "IRIs", "before sampling"),
            ("hosts", "hosts", "over all seed sets"),
            ("seeds", "seeds", "to fetch"),
        ]
        .map(tile)
        .into();
    }
    let tile = |(rate, label): (Option<Rate>, &str)| Tile {
        value: rate.and_then(Rate::percent).map_or("unknown".into(), percent),
        label: label.into(),
        detail: rate.map_or("not in the source".into(), |rate| {
            format!("{} of {}", count(rate.count), counted(rate.total, "IRI"))
        }),
    };
    rates.into_iter().zip(["got an HTTP status", "got a 200", "gave RDF", "have a CDIRI"]).map(tile).collect()
}

pub fn findings(results: &Results, fits: &[SetFit]) -> Vec<Finding> {
    let sets: Vec<_> = results.sets().into_iter().take(SETS_IN_WORDS).collect();
    let mut findings = vec![reach(results)];
    findings.extend(sets.iter().map(|set| head_and_tail(results, set)));
    findings.extend([obstacle(results), skipped(results), by_host(results), suspects(results), archived(results)]);
    findings.extend(sets.iter().map(|set| concentration(results, set, fits)));
    findings.into_iter().flatten().map(|(claim, detail)| Finding { claim, detail }).collect()
}

/// A claim and its detail, if the study has the numbers for them.
type Sentences = Option<(String, String)>;

fn share(rate: impl Into<Option<Rate>>) -> Option<String> {
    rate.into()?.percent().map(percent)
}

fn reach(results: &Results) -> Sentences {
    let [answered, ok, parsed, cdiri] = headline(results, &Scope::ALL);
    let start = format!(
        "Of {}{}, {} got an HTTP status and {} a 200",
        counted(ok?.total, "seed IRI"),
        if results.sets().len() > 1 { " (one in several seed sets counts in each)" } else { "" },
        count(answered?.count),
        count(ok?.count)
    );
    let Some((parsed, cdiri)) = parsed.zip(cdiri) else {
        return Some((format!("{} of the IRIs can be fetched.", share(ok)?), format!("{start}.")));
    };
    let detail = format!(
        "{start}; {} gave RDF, and for {} that RDF names the thing that was asked for by a consistently \
         dereferenceable IRI (a CDIRI).",
        count(parsed.count),
        count(cdiri.count)
    );
    Some((format!("{} of the IRIs lead to Linked Data about them.", share(cdiri)?), detail))
}

/// The step that findings speak of, as an index into [`headline`], its column, and its wording.
fn last_step(results: &Results) -> (usize, &'static str, &'static str) {
    if results.unknown.bodies { (1, "ok", "a 200") } else { (3, "cdiri", "a CDIRI") }
}

fn head_and_tail(results: &Results, set: &str) -> Sentences {
    let (index, step, goal) = last_step(results);
    let [head, tail] = ["head", "tail"].map(|partition| headline(results, &Scope::part(set, partition))[index]);
    let claim = format!("In {set}, {} of head IRIs have {goal}, and {} of tail IRIs.", share(head)?, share(tail)?);
    let mut detail = format!(
        "That is {} of {}, and {} of {}.",
        count(head?.count),
        count(head?.total),
        count(tail?.count),
        count(tail?.total)
    );
    let sampled = |row: &&Record| row.float("low") < row.float("high");
    let wanted = |row: &&Record| row.text("seed_set") == set && row.text("step") == step;
    if let Some(row) = results.rows("population").iter().find(wanted).filter(sampled) {
        detail += &format!(
            " Before sampling, the hosts that were crawled have {}; for those, the estimate is {} (95% interval {}).",
            counted(row.integer("total")?, "IRI"),
            percent(row.float("percent")?),
            interval(row.float("low")?, row.float("high")?)
        );
    }
    Some((claim, detail))
}

fn obstacle(results: &Results) -> Sentences {
    let (classes, statuses) = (results.counts("exceptions", "exception_class"), results.counts("status", "status"));
    let top = |counts: &Counts| {
        let key = counts.keys_by_count().into_iter().find(|key| key != "200")?;
        Some((share(counts.rate(&key, &Scope::ALL))?, key))
    };
    let (class_share, class) = top(&classes)?;
    let meaning = match class.as_str() {
        "ConnectException" => "no address or no server",
        "RequestTimeout" => "no answer in time",
        "IOException" => "the connection was closed",
        "InvalidRedirectIRI" => "a redirect to something that is no IRI",
        "Other" => "broken TLS, HTTP or compression",
        "UnreliableDomain" => "the crawler gave up on the host",
        _ => "stopped by a rule of the crawler",
    };
    let mut detail = format!("The largest class is {class} ({meaning}), at {class_share} of all IRIs.");
    if let Some((share, status)) = top(&statuses) {
        detail += &format!(" The most frequent status other than 200 is {status}, at {share}.");
    }
    Some((format!("{} got no status at all.", share(classes.any(&Scope::ALL))?), detail))
}

fn skipped(results: &Results) -> Sentences {
    let skipped = results.counts("states", "state").rate("skipped", &Scope::ALL).filter(|rate| rate.count > 0)?;
    let ((_, step, goal), funnel) = (last_step(results), results.counts("funnel", "step"));
    let detail = format!(
        "The fate of {} is not known, so the true share with {goal} lies between {} and {}.",
        counted(skipped.count, "IRI"),
        share(funnel.rate(step, &Scope::ALL))?,
        share(funnel.at_most(step, &Scope::ALL))?
    );
    Some((format!("The crawler's own rules skipped {}.", share(skipped)?), detail))
}

fn by_host(results: &Results) -> Sentences {
    let (_, step, goal) = last_step(results);
    let [reached, answered] = [step, "answered"].map(|column| results.rate("by_host", column, &Scope::ALL));
    let detail = format!(
        "That is {} of {}; {} gave any status at all.",
        count(reached?.count),
        counted(reached?.total, "host"),
        share(answered)?
    );
    Some((format!("{} of hosts have at least one IRI with {goal}.", share(reached)?), detail))
}

fn suspects(results: &Results) -> Sentences {
    let counts = results.counts("suspects", "suspicion");
    let any = Some(counts.any(&Scope::ALL)).filter(|rate| rate.count > 0)?;
    let kinds = counts
        .keys_by_count()
        .into_iter()
        .filter_map(|kind| Some(format!("a {kind} for {}", counted(counts.rate(&kind, &Scope::ALL)?.count, "IRI"))))
        .join(", ");
    Some((
        format!("{} got an answer that may mislead.", share(any)?),
        format!("Suspected: {kinds}. These guesses change no other number."),
    ))
}

fn archived(results: &Results) -> Sentences {
    let [held, cdiri] = ["held", "with_cdiri"].map(|column| results.rate("archived", column, &Scope::ALL));
    let detail = format!(
        "That is {} of {} that were looked up; {} of them have a CDIRI there.",
        count(held?.count),
        count(held?.total),
        count(cdiri?.count)
    );
    Some((format!("The archive still holds {} of the dead IRIs.", share(held)?), detail))
}

fn concentration(results: &Results, set: &str, fits: &[SetFit]) -> Sentences {
    let [hosts, iris] = ["hosts", "iris"].map(|column| results.in_head(set, column));
    let claim = match hosts?.count {
        0 => format!("No host in {set} is above the cap, so nothing was sampled."),
        head => format!(
            "In {set}, {} of the IRIs lie on {} out of {}.",
            share(iris)?,
            counted(head, "head host"),
            count(hosts?.total)
        ),
    };
    let detail = fits.iter().find(|fit| fit.0 == set).and_then(|fit| fit.1).map(|fit| {
        format!(
            "A power law of host sizes (exponent {:.2}, from {} up) is {}.",
            fit.law.alpha,
            counted(fit.law.xmin as i64, "IRI"),
            verdict(Some(&fit))
        )
    });
    Some((claim, detail.unwrap_or_default()))
}
