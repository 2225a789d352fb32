//! Removes the parts of a page that are not wikitext: comments, and elements such as `nowiki`.

/// Tags whose content is not wikitext, or is not shown on the page.
const OPAQUE_TAGS: [&str; 15] = [
    "nowiki",
    "pre",
    "includeonly",
    "math",
    "chem",
    "ce",
    "source",
    "syntaxhighlight",
    "score",
    "timeline",
    "hiero",
    "graph",
    "templatedata",
    "mapframe",
    "maplink",
];

/// `text` without comments, and with a space for each opaque element.
pub fn visible(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut is_unclosed = [false; OPAQUE_TAGS.len()];
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('<') {
        kept.push_str(before);
        if let Some(comment) = after.strip_prefix("!--") {
            rest = comment.split_once("-->").map_or("", |(_, after)| after);
            continue;
        }
        let opaque = OPAQUE_TAGS.iter().position(|name| is_tag(after, name));
        let end = opaque.filter(|&tag| !is_unclosed[tag]).and_then(|tag| {
            let end = after_element(after, OPAQUE_TAGS[tag]);
            // No later one is closed either, and searching again for each would be quadratic.
            is_unclosed[tag] = end.is_none();
            end
        });
        kept.push(if end.is_some() { ' ' } else { '<' });
        rest = end.unwrap_or(after);
    }
    kept + rest
}

/// Whether `text`, which follows `<` or `</`, starts a tag called `name`.
fn is_tag(text: &str, name: &str) -> bool {
    text.as_bytes().split_at_checked(name.len()).is_some_and(|(start, rest)| {
        matches!(rest, [b'>' | b'/' | b' ' | b'\t' | b'\n', ..]) && start.eq_ignore_ascii_case(name.as_bytes())
    })
}

fn after_element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (tag, content) = text.split_once('>')?;
    if tag.ends_with('/') {
        return Some(content);
    }
    let mut closers = content.match_indices("</").map(|(at, _)| &content[at + 2..]);
    Some(closers.find(|closer| is_tag(closer, name))?.split_once('>')?.1)
}
