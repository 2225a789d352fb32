//! A running archive, asked through the crawler's guarded and polite client.
//!
//! Whatever might mean that the archive is down or misnamed is an error, and never "not archived".

mod endpoint;
mod list;
mod replay;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http::HeaderMap;

use super::Moment;
use crate::failure::{Failure, Problem};
use crate::iri::Iri;
use crate::response::Response;
use crate::web::client::{Client, Settings};
use crate::web::dereference::Reply;
use endpoint::Endpoint;
pub use replay::{Memento, Replay};

const OWN_REDIRECTS: usize = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The archive kept failing on one request. Others may still succeed.
#[derive(Debug, thiserror::Error)]
#[error("the archive is not answering: {url} gave {what}; try again later")]
pub struct Unavailable {
    url: Iri,
    what: String,
}

/// A web archive that lists and replays its captures.
pub struct Archive {
    pub(super) address: Iri,
    pub(super) settings: Settings,
    client: Arc<Client>,
    /// Known after the first answer.
    endpoint: Option<Endpoint>,
}

impl Archive {
    /// The archive at `address`: the part of a replay URL before the date, or a CDX or TimeMap endpoint.
    pub fn new(address: &Iri, settings: &Settings) -> Result<Self> {
        let base = address.as_str().split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
        let (address, client) = (
            Iri::parse(&format!("{base}/"))?,
            Arc::new(Client::new(settings, &crate::io::progress::Monitor::stderr())?),
        );
        Ok(Self { address, settings: settings.clone(), client, endpoint: None })
    }

    /// Runs work that asks the archive. Ctrl-C ends it with this advice.
    pub(super) fn block_on<T>(&mut self, advice: &str, work: impl AsyncFnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.client.clone().block_on(advice, work(self))
    }

    /// Fails unless the archive answers.
    pub(super) async fn check(&mut self) -> Result<()> {
        self.endpoint(&self.address.clone()).await.map(drop)
    }

    /// One exchange with the live web.
    pub(super) async fn live(&self, url: &Iri) -> Result<Result<Arc<Response>, Problem>> {
        match self.client.get(url, HeaderMap::new()).await {
            Ok(reply) => Ok(Ok(reply.response)),
            Err(miss) => miss.problem().map(Err),
        }
    }

    /// Follows the archive's own redirects. The inner error is a fault of this one response.
    async fn get(&self, address: &str) -> Result<(Iri, Result<Arc<Response>, Problem>)> {
        let mut url = Iri::parse(address).with_context(|| format!("cannot ask for {address:.200}"))?;
        for _ in 0..=OWN_REDIRECTS {
            let response = self.insist(&url).await?;
            let own_redirect = response.as_ref().ok().filter(|it| it.is_redirect() && memento_time(it).is_none());
            match own_redirect.and_then(|response| url.join(response.location()?).ok()) {
                Some(next) => url = next.without_fragment(),
                None => return Ok((url, response)),
            }
        }
        Err(Unavailable { url, what: "redirects without end".into() }.into())
    }

    /// Asks again, after longer and longer pauses, while the archive itself fails.
    async fn insist(&self, url: &Iri) -> Result<Result<Arc<Response>, Problem>> {
        let (mut retries, mut pause) = (0..self.settings.retries.unwrap_or(0), self.settings.delay);
        loop {
            let what = match self.client.get(url, HeaderMap::new()).await {
                Ok(Reply { problem: Some(problem), .. }) => {
                    bail!("the archive asks for a pause: {problem}; try again then, or raise --max-retry-after")
                }
                Ok(Reply { response, .. }) => match response.status {
                    _ if memento_time(&response).is_some() => return Ok(Ok(response)),
                    // The client has backed off already, and archives ban those who go on.
                    429 => bail!("{url} keeps answering 429; wait some minutes, and raise --delay"),
                    status @ (408 | 500..) => format!("status {status}"),
                    _ => return Ok(Ok(response)),
                },
                Err(miss) => match miss.problem()? {
                    problem if matches!(problem.failure, Failure::TooLarge | Failure::BadEncoding) => {
                        return Ok(Err(problem));
                    }
                    problem if may_pass(problem.failure) => problem.to_string(),
                    problem if problem.failure == Failure::PrivateAddress => {
                        bail!(
                            "cannot ask {url}: {problem}; for an archive of your own, give its address with --allow-net"
                        )
                    }
                    problem => bail!("cannot ask the archive for {url}: {problem}"),
                },
            };
            if retries.next().is_none() {
                return Err(Unavailable { url: url.clone(), what }.into());
            }
            pause = (pause * 4).min(LONGEST_PAUSE);
            tokio::time::sleep(pause).await;
        }
    }
}

fn may_pass(failure: Failure) -> bool {
    use Failure::{ConnectRefused, ConnectionClosed, DnsFailure, HttpMalformed, Timeout};
    matches!(failure, ConnectRefused | ConnectionClosed | DnsFailure | HttpMalformed | Timeout)
}

fn memento_time(response: &Response) -> Option<Moment> {
    Moment::from_http_date(&response.header("memento-datetime")?)
}

/// Whether an error of the archive's own names one of these causes. Archives give them in no other form than text.
fn says(response: &Response, causes: &[&str]) -> bool {
    let (body, header) = (response.decode(1 << 20).0, response.header("x-archive-wayback-runtime-error"));
    let text = String::from_utf8_lossy(&body) + header.unwrap_or_default();
    causes.iter().any(|cause| text.contains(cause))
}

/// A bare 403 may as well be meant for us as for the URL, so it does not count.
fn is_blocked(response: &Response) -> bool {
    response.status == 451
        || (response.status == 403 && says(response, &["AccessControlException", "has been excluded"]))
}
