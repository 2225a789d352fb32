//! The links of Markdown: inline, by reference, bare, and in its HTML.

use anyhow::Result;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::chunks::{RecordChunks, par_chunks};
use super::html;
use super::sink::{LinkSink, Links, Remark};
use super::text::links_in_prose;
use crate::io::input::Input;

pub(super) fn read(text: Input, sink: &dyn LinkSink) -> Result<()> {
    let mut chunks = RecordChunks::new(text, "look for a code fence that is not closed");
    let cut = |buffer: &mut Vec<u8>| chunks.next(buffer, last_block_start);
    par_chunks(cut, |chunk, ()| sink.batch(&mut |links| add_chunk(links, &String::from_utf8_lossy(chunk))))
}

/// The start of the last line that is not indented and not in fenced code; if possible, one after a blank line.
fn last_block_start(text: &[u8]) -> usize {
    let mut paragraph = 0;
    let mut other = 0;
    let mut fence: Option<&[u8]> = None;
    let mut start = 0;
    let mut follows_blank = false;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let content = line.trim_ascii();
        if fence.is_none() && !line[0].is_ascii_whitespace() {
            *(if follows_blank { &mut paragraph } else { &mut other }) = start;
        }
        let length = content.iter().take_while(|&&mark| mark == content[0] && b"`~".contains(&mark)).count();
        let (marks, rest) = content.split_at(length);
        match fence {
            None if length >= 3 && !rest.contains(&b'`') => fence = Some(marks),
            Some(open) if marks.starts_with(open) && rest.is_empty() => fence = None,
            _ => {}
        }
        follows_blank = content.is_empty();
        start += line.len();
    }
    if paragraph > 0 { paragraph } else { other }
}

fn add_link(links: &mut dyn Links, link: &str) {
    if link.contains(char::REPLACEMENT_CHARACTER) {
        links.note(Remark::NotUtf8, link);
    } else if !link.is_empty() && !link.starts_with('#') {
        links.add(link);
    }
}

fn add_chunk(links: &mut dyn Links, text: &str) -> Result<()> {
    let parser =
        Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_FOOTNOTES);
    // A reference may be used in another chunk, so each is taken where it is defined.
    parser.reference_definitions().iter().for_each(|(_, definition)| add_link(links, &definition.dest));

    let mut prose = String::new();
    let mut code = String::new();
    let mut markup = String::new();
    // What each open emphasis adds to the prose when it ends.
    let mut marks = Vec::new();
    let mut label_depth = 0;
    let mut is_code = false;
    let mut is_in_link = false;
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Text(piece) if is_code => code.push_str(&piece),
            Event::Text(piece) if label_depth == 0 => {
                let word_start = piece.rfind(char::is_whitespace);
                is_in_link = is_in_link && word_start.is_none() || piece[word_start.unwrap_or(0)..].contains("://");
                prose.push_str(&piece);
                continue;
            }
            // What looks like emphasis within a bare link, as in `/__init__.py`, is part of it.
            Event::Start(tag @ (Tag::Emphasis | Tag::Strong | Tag::Strikethrough)) => {
                let source = &text[range];
                let length = if tag == Tag::Strong || source.starts_with("~~") { 2 } else { 1 };
                let mark = source.get(..length).filter(|_| is_in_link).unwrap_or(" ");
                prose.push_str(mark);
                marks.push(mark);
                continue;
            }
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough) => {
                let mark = marks.pop().unwrap_or(" ");
                is_in_link &= mark != " ";
                prose.push_str(mark);
                continue;
            }
            Event::Start(Tag::Link { link_type, dest_url, .. }) => {
                if matches!(link_type, LinkType::Inline | LinkType::Autolink) {
                    add_link(links, &dest_url);
                }
                label_depth += 1;
            }
            Event::Start(Tag::Image { link_type, dest_url, .. }) => {
                if link_type == LinkType::Inline {
                    code.extend([" ", &*dest_url, " "]);
                }
                label_depth += 1;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => label_depth -= 1,
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Code(piece) if label_depth == 0 => code.extend([" ", &*piece, " "]),
            Event::Html(piece) | Event::InlineHtml(piece) => markup.push_str(&piece),
            _ => {}
        }
        prose.push(' ');
        is_in_link = false;
    }
    links_in_prose(&prose).for_each(|link| add_link(links, link));
    links_in_prose(&code).for_each(|link| links.note(Remark::CodeOrImage, link));
    html::add_links(links, &mut markup.as_bytes())
}
