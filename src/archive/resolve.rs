//! Finds the memento that answers for an IRI at a date, by both retrieval policies.

use std::fmt;

use anyhow::Result;
use serde_json::{Value, json};

use super::remote::Archive;
use super::trail::{LookupResult, Trail, TrailEvent, TrailStep};
use crate::formats::moment::Moment;
use crate::iri::Iri;

/// Every step that was taken, and where the best of them led.
pub struct ResolvedIri {
    iri: Iri,
    steps: Vec<TrailStep>,
    best: Trail,
    after_live_redirect: bool,
}

/// Looks up `iri`. With no usable memento, and if `live` allows, looks up each URL that it now redirects to.
pub fn resolve(archive: &mut Archive, iri: &Iri, at: Moment, live: bool) -> Result<ResolvedIri> {
    archive.block_on("there is no answer yet", async |archive| apply_policies(archive, iri, at, live).await)
}

async fn apply_policies(archive: &mut Archive, iri: &Iri, at: Moment, live: bool) -> Result<ResolvedIri> {
    let mut chain = vec![iri.clone().without_fragment()];
    let mut found =
        ResolvedIri { iri: iri.clone(), steps: Vec::new(), best: Trail::default(), after_live_redirect: false };
    while let Some(url) = chain.last() {
        let mut trail = Trail::from_date(archive, url, at).await?;
        found.steps.append(&mut trail.steps);
        if chain.len() == 1 || trail.end > found.best.end {
            found.best = trail;
            found.after_live_redirect = chain.len() > 1;
        }
        if found.best.end == LookupResult::Rescued || !live || chain.len() > archive.settings.max_redirects as usize {
            break;
        }
        let (event, target) = match archive.live(url).await? {
            Ok(response) => {
                let location = response.location().filter(|_| response.is_redirect());
                let target = location.and_then(|location| url.join(location).ok()).map(Iri::without_fragment);
                (TrailEvent::Live { status: response.status, target: target.as_ref().map(Iri::to_string) }, target)
            }
            Err(problem) => (TrailEvent::LiveFailure { reason: problem.to_string() }, None),
        };
        found.steps.push(TrailStep { policy: 1, url: url.to_string(), event });
        let Some(target) = target.filter(|target| !chain.contains(target)) else { break };
        chain.push(target);
    }
    Ok(found)
}

impl ResolvedIri {
    /// One object: the columns of the `mementos` table that apply, and the steps.
    pub fn json(&self) -> Value {
        let memento = self.best.memento.as_deref();
        json!({
            "iri": self.iri.as_str(),
            "result": <&str>::from(self.best.end),
            "policy": self.best.policy(self.after_live_redirect),
            "memento_url": memento.map(|memento| memento.replay_url.as_str()),
            "memento_at": memento.map(|memento| memento.time.to_string()),
            "status": memento.map(|memento| memento.response.status),
            "final_url": memento.map(|memento| memento.url.as_str()),
            "steps": self.steps,
        })
    }
}

impl fmt::Display for ResolvedIri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (step, number) in self.steps.iter().zip(1..) {
            writeln!(f, "{number:>2}. {}", crate::io::output::printable(&step.to_string()))?;
        }
        match self.best.answer() {
            Some(memento) => {
                write!(f, "Answer: the memento of {} from {}\n{}", memento.url, memento.time, memento.replay_url)
            }
            None => write!(f, "No usable memento: {}", <&str>::from(self.best.end)),
        }
    }
}
