//! Gathers from a running archive what the measures need: listings, and the statuses and targets that those leave out.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, ensure};

use super::targets::LONGEST_CHAIN;
use crate::archive::remote::{Archive, Playback};
use crate::archive::surt;
use crate::formats::capture::Capture;
use crate::formats::moment::Moment;
use crate::io::progress::Progress;
use crate::iri::Iri;

/// Captures by key, oldest first. An empty list means that the archive has none.
type Listings = BTreeMap<String, Vec<Capture<'static>>>;

struct ListingQuery<'a> {
    archive: &'a mut Archive,
    listings: Listings,
    blocked: HashSet<String>,
    /// The captures that were asked about, by key and position.
    asked: HashSet<(String, usize)>,
    max_replays: u64,
    progress: Progress,
}

/// The listings of the IRIs, and of the targets that their redirects lead to. An IRI that the archive withholds has none.
pub async fn listings(archive: &mut Archive, iris: Vec<Iri>, max_replays: u64) -> Result<Listings> {
    let progress = archive.monitor.items("asking the archive", "requests", None);
    let mut query = ListingQuery {
        archive,
        listings: Listings::new(),
        blocked: HashSet::new(),
        asked: HashSet::new(),
        max_replays,
        progress,
    };
    let mut withheld = 0;
    for iri in &iris {
        let key = query.list(iri).await?;
        if query.blocked.contains(&key) {
            withheld += 1;
            ensure!(withheld < iris.len(), "the archive withholds the captures of {iri}; try another archive");
            query.archive.monitor.warn(format_args!("the archive withholds the captures of {iri}, which gets no row"));
        } else {
            query.complete(&key).await?;
        }
    }
    if let Some(left @ 1..) = (query.asked.len() as u64).checked_sub(max_replays) {
        query
            .archive
            .monitor
            .warn(format_args!("{left} mementos were not replayed and stay unknown; raise --max-replays"));
    }
    Ok(query.listings)
}

impl ListingQuery<'_> {
    /// Fetches a listing unless that was done, and returns its key.
    async fn list(&mut self, url: &Iri) -> Result<String> {
        let key = surt::key_of(url);
        if !self.listings.contains_key(&key) && !self.blocked.contains(&key) {
            let listing = self.archive.listing(url).await?;
            self.progress.add(1);
            if listing.blocked {
                self.blocked.insert(key.clone());
            } else {
                self.listings.insert(key.clone(), listing.captures);
            }
        }
        Ok(key)
    }

    /// Learns the status and target of every capture of a key, and follows each redirect.
    async fn complete(&mut self, key: &str) -> Result<()> {
        let mut target_by_digest = HashMap::new();
        for index in 0..self.listings[key].len() {
            let Capture { time, digest, revisit, status, .. } = self.listings[key][index];
            let revisited =
                digest.filter(|_| revisit && status.is_none()).and_then(|digest| target_by_digest.get(&digest));
            let target = match revisited.cloned() {
                Some(target) => target,
                None => self.target(key, index).await?,
            };
            target_by_digest.extend(digest.map(|digest| (digest, target.clone())));
            self.follow(key, target, time).await?;
        }
        Ok(())
    }

    /// Of a target, only the mementos that the chain passes through are replayed.
    async fn follow(&mut self, own_key: &str, mut target: Option<Iri>, mut time: Moment) -> Result<()> {
        target.take_if(|target| surt::key_of(target) == own_key);
        for _ in 0..LONGEST_CHAIN {
            let Some(url) = target.take() else { break };
            let key = self.list(&url).await?;
            let mut passed = HashSet::new();
            while let Some((index, found_at)) = self.nearest(&key, time, &passed) {
                target = self.target(&key, index).await?;
                let to_itself = target.take_if(|target| surt::key_of(target) == key).is_some();
                if passed.is_empty() || !to_itself {
                    time = found_at;
                }
                if !to_itself {
                    break;
                }
                passed.insert(index);
            }
        }
        Ok(())
    }

    fn nearest(&self, key: &str, at: Moment, passed: &HashSet<usize>) -> Option<(usize, Moment)> {
        let captures = self.listings.get(key)?;
        let after = captures.partition_point(|capture| capture.time < at);
        let open = |index: &usize| !passed.contains(index);
        let neighbours = (0..after).rev().find(open).into_iter().chain((after..captures.len()).find(open));
        let time = neighbours.map(|index| captures[index].time).min_by_key(|&time| at.nearness(time))?;
        let first = captures.partition_point(|capture| capture.time < time);
        Some(((first..captures.len()).find(open)?, time))
    }

    /// A capture's target. It is replayed, once, if the listing lacks its status or its target.
    async fn target(&mut self, key: &str, index: usize) -> Result<Option<Iri>> {
        let Some(capture) = self.listings.get_mut(key).map(|captures| &mut captures[index]) else { return Ok(None) };
        let is_open = capture.status.is_none() || (capture.redirects() && capture.location.is_none());
        if is_open
            && self.archive.can_replay()
            && self.asked.insert((key.into(), index))
            && self.asked.len() as u64 <= self.max_replays
        {
            self.progress.add(1);
            match self.archive.replay(capture).await? {
                Playback::Memento(memento) if memento.is(capture) => {
                    capture.status = Some(memento.response.status);
                    // A redirect that names no usable target is known to lead nowhere.
                    capture.location =
                        Some(memento.target.map_or("about:invalid".into(), |to| String::from(to).into()));
                }
                // Archives pass over a redirect to its own key.
                Playback::Memento(_) | Playback::OnlySelfRedirects if capture.redirects() => {
                    capture.location = Some(capture.url.clone());
                }
                _ => {}
            }
        }
        Ok(capture.target().and_then(|target| Iri::parse(&target).ok()))
    }
}
