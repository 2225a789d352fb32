//! Sends requests to an archive, and tells its own answers from those that it has archived.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::HeaderMap;

use super::endpoint::ListingEndpoint;
use crate::failure::{Failure, FailureDetails};
use crate::formats::moment::Moment;
use crate::io::progress::Monitor;
use crate::iri::Iri;
use crate::response::Response;
use crate::web::client::{Client, FetchSettings};
use crate::web::dereference::WebReply;

const OWN_REDIRECTS: usize = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The archive wants no more requests for now, whatever they are for.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RateLimited(String);

/// A web archive that lists and replays its captures.
pub struct Archive {
    pub(in crate::archive) address: Iri,
    pub(in crate::archive) settings: FetchSettings,
    pub(in crate::archive) monitor: Monitor,
    client: Arc<Client>,
    /// Known after the first answer.
    pub(super) endpoint: Option<ListingEndpoint>,
    /// The replay URL that last gave a memento.
    pub(super) last_replayed: Option<Iri>,
}

impl Archive {
    /// The archive at `address`: the part of a replay URL before the date, or a CDX or TimeMap endpoint.
    pub fn new(address: &Iri, settings: &FetchSettings, monitor: &Monitor) -> Result<Self> {
        let base = address.as_str().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        let address = Iri::parse(&format!("{base}/"))?;
        let client = Arc::new(Client::new(settings, monitor)?);
        Ok(Self {
            address,
            settings: settings.clone(),
            monitor: monitor.clone(),
            client,
            endpoint: None,
            last_replayed: None,
        })
    }

    /// Runs work that asks the archive. Ctrl-C ends it with this advice.
    pub(in crate::archive) fn block_on<T>(
        &mut self,
        advice: &str,
        work: impl AsyncFnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.client.clone().block_on(advice, work(self))
    }

    /// Fails unless the archive lists captures, and still replays the last one that it gave.
    pub(in crate::archive) async fn check(&mut self) -> Result<()> {
        let own = self.address.clone();
        let was_known = self.endpoint.is_some();
        self.endpoint(&own).await?;
        self.ensure_replays()?;
        if let Some(url) = &self.last_replayed {
            let response = self.get(url.as_str()).await?.1?;
            ensure!(memento_time(&response).is_some(), "the archive no longer replays {url}; try again later");
        } else if was_known {
            self.listing(&own).await?;
        }
        Ok(())
    }

    /// Whether the archive has answered as one.
    pub(in crate::archive) fn has_answered(&self) -> bool {
        self.endpoint.is_some()
    }

    /// False for an index server, which only lists captures.
    pub(in crate::archive) fn can_replay(&self) -> bool {
        !matches!(self.endpoint, Some(ListingEndpoint::CommonCrawl { .. }))
    }

    pub(super) fn ensure_replays(&self) -> Result<()> {
        ensure!(self.can_replay(), "{} lists captures and replays none, so it serves only archive stats", self.address);
        Ok(())
    }

    /// One exchange with the live web.
    pub(in crate::archive) async fn live(&self, url: &Iri) -> Result<Result<Arc<Response>, FailureDetails>> {
        match self.client.get(url, HeaderMap::new()).await {
            Ok(reply) => Ok(Ok(reply.response)),
            Err(miss) => miss.problem().map(Err),
        }
    }

    /// Follows the archive's own redirects. The inner error is a fault of this one response.
    pub(super) async fn get(&self, address: &str) -> Result<(Iri, Result<Arc<Response>, FailureDetails>)> {
        let mut url = Iri::parse(address).with_context(|| format!("cannot ask for {address:.200}"))?;
        for _ in 0..=OWN_REDIRECTS {
            let response = self.get_with_retries(&url).await?;
            let own_redirect = response.as_ref().ok().filter(|it| it.is_redirect() && memento_time(it).is_none());
            match own_redirect.and_then(|response| url.join(response.location()?).ok()) {
                Some(next) => url = next.without_fragment(),
                None => return Ok((url, response)),
            }
        }
        bail!("the archive redirects without end, at {url}")
    }

    /// Asks again, after longer and longer pauses, while the archive itself fails.
    async fn get_with_retries(&self, url: &Iri) -> Result<Result<Arc<Response>, FailureDetails>> {
        let mut retries = 0..self.settings.retries.unwrap_or(0);
        let mut pause = self.settings.delay;
        loop {
            let what = match self.client.get(url, HeaderMap::new()).await {
                Ok(WebReply { problem: Some(problem), .. }) => {
                    let advice = "try again then, or raise --max-retry-after";
                    bail!(RateLimited(format!("the archive asks for a pause: {problem}; {advice}")))
                }
                Ok(WebReply { response, .. }) => match response.status {
                    _ if memento_time(&response).is_some() => return Ok(Ok(response)),
                    // The client has backed off already, and archives ban those who go on.
                    429 => {
                        bail!(RateLimited(format!("{url} keeps answering 429; wait some minutes, and raise --delay")))
                    }
                    status @ (408 | 500..) => format!("status {status}"),
                    _ => return Ok(Ok(response)),
                },
                Err(miss) => match miss.problem()? {
                    problem if matches!(problem.failure, Failure::TooLarge | Failure::BadEncoding) => {
                        return Ok(Err(problem));
                    }
                    problem if is_transient(problem.failure) => problem.to_string(),
                    problem if problem.failure == Failure::PrivateAddress => {
                        bail!(
                            "cannot ask {url}: {problem}; for an archive of your own, give its address with --allow-net"
                        )
                    }
                    problem => bail!("cannot ask the archive for {url}: {problem}"),
                },
            };
            if retries.next().is_none() {
                bail!("the archive is not answering: {url} gave {what}; try again later");
            }
            pause = (pause * 4).min(LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
        }
    }
}

fn is_transient(failure: Failure) -> bool {
    use Failure::{ConnectRefused, ConnectionClosed, DnsFailure, HttpMalformed, Timeout};
    matches!(failure, ConnectRefused | ConnectionClosed | DnsFailure | HttpMalformed | Timeout)
}

pub(super) fn memento_time(response: &Response) -> Option<Moment> {
    Moment::from_http_date(&response.header("memento-datetime")?)
}

/// Whether an error of the archive's own names one of these causes. Archives give them in no other form than text.
pub(super) fn says(response: &Response, causes: &[&str]) -> bool {
    let body = response.decode(1 << 20).0;
    let header = response.header("x-archive-wayback-runtime-error");
    let text = String::from_utf8_lossy(&body) + header.unwrap_or_default();
    causes.iter().any(|cause| text.contains(cause))
}

/// Whether an answer of the archive's own says that a URL is excluded. The Wayback Machine may say so with a 200.
///
/// A bare 403 may as well be meant for us as for the URL, so it does not count.
pub(super) fn is_blocked(response: &Response) -> bool {
    let marks = ["AccessControlException", "has been excluded", "Blocked Site Error", "due to robots.txt"];
    response.status == 451 || (matches!(response.status, 200 | 403) && says(response, &marks))
}
