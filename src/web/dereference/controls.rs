//! The controls that each host's seeds share.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::cache::SizedCache;
use crate::verdict::url_parts::UrlParts;
use crate::verdict::{Control, ControlNeeded};

/// One of them is kept for the control in the root, which any seed can use.
const MAX_PER_HOST: usize = 5;
/// Enough for the hosts that are in progress. Most controls are 404s, which keep no text.
const CACHE_BYTES: u64 = 64 << 20;

/// A control that has been asked for. It holds `None` if no answer came.
type ControlSlot = Arc<OnceCell<Option<Arc<Control>>>>;

/// A host's controls, by their URLs without the scheme.
type HostControls = Arc<Mutex<Vec<(String, ControlSlot)>>>;

/// The controls of a crawl, or of a study that is read again.
pub struct Controls {
    hosts: SizedCache<HostControls>,
    is_live: bool,
}

impl Controls {
    /// Controls that are made when they are first needed, at most five for a host.
    pub fn live() -> Self {
        Self { hosts: SizedCache::new(CACHE_BYTES), is_live: true }
    }

    /// Controls that are read from storage, which decides how many there are.
    pub fn stored() -> Self {
        Self { is_live: false, ..Self::live() }
    }

    pub(super) fn is_live(&self) -> bool {
        self.is_live
    }

    /// The control, from `make` if nobody has made it yet. None if it got no answer, or the host has had five.
    pub(super) async fn get(
        &self,
        needed: &ControlNeeded,
        make: impl Future<Output = Result<Option<Arc<Control>>>>,
    ) -> Result<Option<Arc<Control>>> {
        let place = UrlParts::new(needed.url.as_str());
        let host = self.hosts.get_or_default(place.host);
        let slot = slot(&host, place.address, MAX_PER_HOST - usize::from(!needed.is_fallback));
        if let Some(known) = slot.as_ref().and_then(|slot| slot.get()) {
            return Ok(known.clone());
        }
        let control = match slot {
            Some(slot) if self.is_live => slot.get_or_try_init(|| make).await?.clone(),
            None if self.is_live => return Ok(None),
            // A replay has no event loop to wait on, so two threads may both read one control.
            slot => {
                let control = make.await?;
                let _is_first = slot.is_some_and(|slot| slot.set(control.clone()).is_ok());
                control
            }
        };
        let bytes = host.lock().iter().filter_map(|(_, slot)| Some(slot.get()?.as_ref()?.bytes())).sum();
        self.hosts.insert(place.host, host, bytes);
        Ok(control)
    }
}

/// The slot for an address. A new one is given only while the host has fewer than `limit`.
fn slot(host: &HostControls, address: &str, limit: usize) -> Option<ControlSlot> {
    let mut slots = host.lock();
    if let Some((_, slot)) = slots.iter().find(|(known, _)| known == address) {
        return Some(slot.clone());
    }
    let slot = (slots.len() < limit).then(ControlSlot::default)?;
    slots.push((address.to_owned(), slot.clone()));
    Some(slot)
}
