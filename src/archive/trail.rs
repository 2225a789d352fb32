//! Follows archived redirects inside the archive (policy two), and keeps a record of each step.

use std::fmt;

use anyhow::Result;

use super::remote::{Archive, Playback, ReplayedCapture};
use super::surt;
use crate::formats::capture::Capture;
use crate::formats::moment::Moment;
use crate::iri::Iri;

/// How a look-up ended, from the least to the most useful.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LookupResult {
    /// The archive has no capture of the URL, or of one that it redirected to.
    #[default]
    NotArchived,
    /// The archive withholds it.
    Blocked,
    /// The archive has a capture, but cannot give it.
    Unplayable,
    /// Archived redirects go round, or on for too long.
    RedirectLoop,
    /// The memento is neither a 200 nor a redirect that can be followed, or a rescue judges its page to be dead.
    ArchivedError,
    /// The memento is a 200.
    Rescued,
}

/// One thing that was learnt about a URL.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum TrailEvent {
    /// The archive's own redirect, from the date that was asked for to a capture.
    ArchiveRedirect { memento_url: String },
    /// An archived response. With a target it is a redirect.
    Memento { status: u16, memento_at: String, memento_url: String, target: Option<String> },
    /// The archive has no capture.
    NotArchived,
    /// The archive withholds the URL.
    Blocked,
    /// The capture cannot be had.
    Unplayable { reason: String },
    /// Redirects go round, or on for too long.
    RedirectLoop,
    /// A response of the live web.
    Live { status: u16, target: Option<String> },
    /// The live web gave none.
    LiveFailure { reason: String },
}

/// An event, and the policy under which it came about.
#[derive(Clone, Debug, serde::Serialize)]
pub struct TrailStep {
    /// 1 for the IRI and its live targets, 2 for the targets of archived redirects.
    pub policy: u8,
    /// The URL that it is about.
    pub url: String,
    /// What happened.
    #[serde(flatten)]
    pub event: TrailEvent,
}

impl fmt::Display for TrailStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let to = |target: &Option<String>| target.as_ref().map(|target| format!(" to {target}")).unwrap_or_default();
        write!(f, "policy {}  {}  ", self.policy, self.url)?;
        match &self.event {
            TrailEvent::ArchiveRedirect { memento_url } => write!(f, "the archive itself redirects to {memento_url}"),
            TrailEvent::Memento { status, memento_at, target, .. } => {
                write!(f, "archived {status}{} on {memento_at}", to(target))
            }
            TrailEvent::NotArchived => write!(f, "not archived"),
            TrailEvent::Blocked => write!(f, "withheld by the archive"),
            TrailEvent::Unplayable { reason } => write!(f, "cannot be replayed: {reason}"),
            TrailEvent::RedirectLoop => write!(f, "its archived redirects do not end"),
            TrailEvent::Live { status, target } => write!(f, "live {status}{}", to(target)),
            TrailEvent::LiveFailure { reason } => write!(f, "no live answer: {reason}"),
        }
    }
}

/// A redirect's status and target.
pub type RedirectStep = (u16, Iri);

/// The way from a URL to its last memento.
#[derive(Debug, Default)]
pub struct Trail {
    pub steps: Vec<TrailStep>,
    /// The archived redirects that were followed.
    pub redirects: Vec<RedirectStep>,
    pub end: LookupResult,
    /// The last memento that was reached.
    pub memento: Option<Box<ReplayedCapture>>,
}

impl Trail {
    /// Starts at the memento of `url` that is nearest to `at`.
    pub async fn from_date(archive: &mut Archive, url: &Iri, at: Moment) -> Result<Self> {
        let replay = archive.nearest(url, at).await?;
        Self::default().follow(archive, url.clone(), replay).await
    }

    /// Starts at one of the listed captures of `url`.
    pub async fn from_capture(archive: &mut Archive, url: &Iri, capture: &Capture<'_>) -> Result<Self> {
        let mut trail = Self::default();
        let replay = archive.replay(capture).await?;
        // The archive has followed a redirect to the same key by itself.
        if let (Playback::Memento(memento), Some(status)) = (&replay, capture.status)
            && capture.redirects()
            && !memento.is(capture)
            && memento.url != *url
        {
            trail.redirects.push((status, memento.url.clone()));
        }
        trail.follow(archive, url.clone(), replay).await
    }

    async fn follow(mut self, archive: &mut Archive, mut url: Iri, mut replay: Playback) -> Result<Self> {
        let mut seen: Vec<(Iri, Moment, u16)> = Vec::new();
        loop {
            if let Playback::Memento(memento) = &replay
                && memento.response.status == 304
                && let Some(earlier) = capture_before(archive, memento).await?
            {
                replay = archive.replay(&earlier).await?;
            }
            let memento = match replay {
                Playback::Memento(memento) => memento,
                Playback::NotArchived => {
                    return Ok(self.ended(&url, LookupResult::NotArchived, TrailEvent::NotArchived));
                }
                Playback::Blocked => return Ok(self.ended(&url, LookupResult::Blocked, TrailEvent::Blocked)),
                Playback::OnlySelfRedirects => return Ok(self.looped(&url)),
                Playback::Unplayable(reason) => {
                    return Ok(self.ended(&url, LookupResult::Unplayable, TrailEvent::Unplayable { reason }));
                }
            };
            let status = memento.response.status;
            let time = memento.time;
            let target = memento.target.clone();
            let visit = (memento.url.clone(), time, status);
            if seen.contains(&visit) {
                return Ok(self.looped(&url));
            }
            let unreadable =
                (status == 200).then(|| memento.response.decoded(archive.settings.max_body).err()).flatten();
            self.reach(&url, memento);
            if let Some(problem) = unreadable {
                return Ok(self.ended(
                    &url,
                    LookupResult::Unplayable,
                    TrailEvent::Unplayable { reason: problem.to_string() },
                ));
            }
            let Some(target) = target else {
                self.end = if status == 200 { LookupResult::Rescued } else { LookupResult::ArchivedError };
                return Ok(self);
            };
            if seen.len() >= archive.settings.max_redirects as usize {
                return Ok(self.looped(&url));
            }
            seen.push(visit);
            self.redirects.push((status, target.clone()));
            replay = if surt::key_of(&target) == surt::key_of(&url) {
                past_self_redirects(archive, &target, time, &seen).await?
            } else {
                archive.nearest(&target, time).await?
            };
            url = target;
        }
    }

    fn note(&mut self, url: &Iri, event: TrailEvent) {
        self.steps.push(TrailStep {
            policy: if self.redirects.is_empty() { 1 } else { 2 },
            url: url.to_string(),
            event,
        });
    }

    fn reach(&mut self, asked: &Iri, memento: Box<ReplayedCapture>) {
        let memento_url = memento.replay_url.to_string();
        if memento.redirected_to {
            self.note(asked, TrailEvent::ArchiveRedirect { memento_url: memento_url.clone() });
        }
        let status = memento.response.status;
        let target = memento.target.as_ref().map(Iri::to_string);
        self.note(
            &memento.url,
            TrailEvent::Memento { status, memento_at: memento.time.to_string(), memento_url, target },
        );
        self.memento = Some(memento);
    }

    fn ended(mut self, url: &Iri, end: LookupResult, event: TrailEvent) -> Self {
        self.note(url, event);
        Self { end, ..self }
    }

    fn looped(self, url: &Iri) -> Self {
        self.ended(url, LookupResult::RedirectLoop, TrailEvent::RedirectLoop)
    }

    /// The 200 that it ends in.
    pub fn answer(&self) -> Option<&ReplayedCapture> {
        self.memento.as_deref().filter(|_| self.end == LookupResult::Rescued)
    }

    /// The policy that found the 200, given whether the trail starts at the target of a live redirect.
    pub fn policy(&self, after_live_redirect: bool) -> Option<&'static str> {
        self.answer().map(|_| match (after_live_redirect, self.redirects.is_empty()) {
            (true, _) => "live_redirect",
            (false, true) => "direct",
            (false, false) => "archived_redirect",
        })
    }
}

/// The capture that an archived 304 stands for.
async fn capture_before(archive: &mut Archive, not_modified: &ReplayedCapture) -> Result<Option<Capture<'static>>> {
    let captures = archive.listing(&not_modified.url).await?.captures;
    Ok(captures.into_iter().rfind(|capture| capture.time < not_modified.time && capture.status != Some(304)))
}

/// Asking for the target of a redirect to its own key would give that redirect again, so the listing decides.
async fn past_self_redirects(
    archive: &mut Archive,
    url: &Iri,
    at: Moment,
    seen: &[(Iri, Moment, u16)],
) -> Result<Playback> {
    let was_seen = |capture: &Capture| {
        seen.iter().any(|(url, time, status)| match capture.status {
            // The same status at the same spelling is taken for the same redirect.
            Some(listed) => listed == *status && Iri::parse(&capture.url).as_ref() == Ok(url),
            None => capture.time == *time,
        })
    };
    let listing = archive.listing(url).await?;
    match listing.captures.iter().filter(|capture| !was_seen(capture)).min_by_key(|capture| at.nearness(capture.time)) {
        Some(capture) => archive.replay(capture).await,
        None => Ok(Playback::OnlySelfRedirects),
    }
}
