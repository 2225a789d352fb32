//! The links of an HTML page, or of a browser's exported bookmarks.

use std::io::Read;

use anyhow::Result;
use html5gum::emitters::callback::CallbackEvent;

use super::sink::Links;
use crate::rdf::tokenize_html;

const CHUNK_BYTES: usize = 256 << 10;

/// Adds the target of each `a` and `area` element, but for those within the page.
pub(super) fn add_links(links: &mut dyn Links, html: &mut dyn Read) -> Result<()> {
    for_each_target(html, CHUNK_BYTES, &mut |mut target| {
        // Browsers ignore tabs and line ends within a link.
        target.retain(|byte| !b"\t\r\n".contains(byte));
        if !matches!(target[..], [] | [b'#', ..])
            && let Some(target) = links.utf8(&target)
        {
            links.add(target);
        }
    })
}

/// Reads a chunk at a time. A chunk's last start tag may be cut off, so the next chunk begins with that tag again.
fn for_each_target(html: &mut dyn Read, chunk_bytes: usize, each: &mut dyn FnMut(Vec<u8>)) -> Result<()> {
    let mut chunk = Vec::new();
    loop {
        // Doubling keeps the time linear when a long stretch has no start tag.
        let wanted = chunk_bytes.max(chunk.len());
        let is_last = html.take(wanted as u64).read_to_end(&mut chunk)? < wanted;
        let mut tag_start = 0;
        let mut target = None;
        let mut lacks_target = false;
        let mut is_target = false;
        tokenize_html(&chunk, &mut |event, span| {
            match event {
                CallbackEvent::OpenStartTag { name } => {
                    target.take().into_iter().for_each(&mut *each);
                    tag_start = span.start;
                    lacks_target = matches!(name, b"a" | b"area");
                }
                CallbackEvent::AttributeName { name } => {
                    is_target = name == b"href" && std::mem::take(&mut lacks_target)
                }
                CallbackEvent::AttributeValue { value } if is_target => target = Some(value.trim_ascii().to_vec()),
                _ => {}
            }
            None
        });
        if is_last {
            target.into_iter().for_each(each);
            return Ok(());
        }
        chunk.drain(..tag_start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_size_of_the_chunks_changes_no_link() {
        let page = "<!DOCTYPE html>\r\n<p>é &amp; &notit; &#65 < 3\r\n\r<A\r\nHREF='1' href=x>one</a x='<a href=x>'>\0\
            <!-- <a href=x> --><script>'<a href=x>'<!--<script></script><a href=x>--></script><area href=2&amp;3>\
            <title><a href=x></title><?x <a href=x>&lt<b title='<a href=x>'><![CDATA[]]><<a href=\"4\"/>";
        let html = page.repeat(3);
        for chunk_bytes in 1..=html.len() + 1 {
            let mut found = Vec::new();
            let mut add = |target| found.push(String::from_utf8(target).unwrap());
            for_each_target(&mut html.as_bytes(), chunk_bytes, &mut add).unwrap();
            assert_eq!(found, ["1", "2&3", "4"].repeat(3), "{chunk_bytes}");
        }
    }
}
