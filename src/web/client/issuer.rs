//! Fetches an intermediate certificate that a server left out, as browsers do.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::BoxFuture;

use super::cached::Cached;
use super::hosts::Host;
use super::visit::Visit;
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::study::rows::Purpose;
use crate::web::dereference::Chain;
use crate::web::fetch::tls::Issuer;

const MAX_REDIRECTS: u32 = 5;
const MAX_BYTES: u64 = 64 << 10;
const LASTS: Duration = Duration::from_secs(24 * 3600);
const FAILURE_LASTS: Duration = Duration::from_secs(60);

impl Visit<'_> {
    /// Gives the host what `url` holds, which may be nothing. The URL is checked like any other.
    pub(super) fn fetch_issuer<'b>(&'b mut self, host: &'b Host, url: &'b str) -> BoxFuture<'b, Result<()>> {
        Box::pin(async move {
            let slot = self.client.issuers.slot(url);
            self.release_slot();
            let mut known = slot.lock().await;
            let fresh = known.as_ref().filter(|known| known.is_fresh(None)).and_then(|known| known.value.clone().ok());
            let issuer = match fresh {
                Some(issuer) => issuer,
                None => {
                    let purpose = self.purpose;
                    let issuer = Arc::new(Issuer::parse(url, &self.download_issuer(url).await?));
                    self.purpose = purpose;
                    self.unprocessed = None;
                    *known =
                        Some(Cached::new(Ok(issuer.clone()), if issuer.is_empty() { FAILURE_LASTS } else { LASTS }));
                    issuer
                }
            };
            let mut issuers = host.issuers.lock();
            issuers.retain(|earlier| earlier.url != url);
            issuers.push(issuer);
            Ok(())
        })
    }

    async fn download_issuer(&mut self, url: &str) -> Result<Vec<u8>> {
        let Ok(url) = Iri::parse(url) else { return Ok(Vec::new()) };
        let landing = Chain::new(Purpose::Issuer, MAX_REDIRECTS).follow(self, &url, Via::Seed).await?;
        let response = landing.reply.map(|reply| reply.response).filter(|response| response.status == 200);
        Ok(response.and_then(|response| Some(response.decoded(MAX_BYTES).ok()?.into_owned())).unwrap_or_default())
    }
}
