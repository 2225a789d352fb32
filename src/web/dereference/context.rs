//! Finding a JSON-LD context.

use super::{Chain, Landing, Web};
use crate::iri::Iri;
use crate::pinguin::Via;
use crate::rdf::Context;
use crate::response::Response;
use crate::study::rows::{Purpose, StoredContext};
use crate::study::table::Timestamp;

/// The name under which a context is kept, however a document spells its URL.
pub fn key(url: &str) -> std::borrow::Cow<'_, str> {
    crate::iri::normalize(crate::iri::without_fragment(url)).unwrap_or(url.into())
}

/// Follows redirects and then, from what is not JSON, an alternate Link to JSON-LD.
pub async fn find(web: &mut impl Web, url: &Iri, max_redirects: u32) -> anyhow::Result<Landing> {
    let mut chain = Chain::new(Purpose::Context, max_redirects);
    let landing = chain.follow(web, url, Via::Seed).await?;
    let page = landing.reply.as_ref().map(|reply| &reply.response).filter(|response| response.status == 200);
    let page = page.filter(|page| !page.media_type().is_some_and(|media_type| media_type.ends_with("json")));
    match page
        .and_then(|page| landing.url().join(page.alternate(|media_type| media_type == "application/ld+json")?).ok())
    {
        Some(alternate) => chain.follow(web, &alternate, Via::Alternate).await,
        None => Ok(landing),
    }
}

/// The context in the 200 at which [`find`] landed, with its row; none if it holds no context.
pub fn prepare(
    url: &str,
    document_url: &Iri,
    response: &Response,
    max_body: u64,
    fetched_at: Timestamp,
) -> Option<(Context, StoredContext<'static>)> {
    let body = encoding_rs::UTF_8.decode(&response.decoded(max_body).ok()?).0.into_owned();
    let context = Context::new(document_url.as_str(), body.as_bytes()).ok()?;
    Some((
        context,
        StoredContext {
            url: key(url).into_owned().into(),
            document_url: document_url.to_string().into(),
            fetched_at,
            body: body.into(),
        },
    ))
}
