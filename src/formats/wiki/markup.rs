//! Parses wikitext into templates, wiki links, references and tags, in one pass.
//!
//! As in MediaWiki, no text is an error: markup that is never closed is text.

use std::mem::take;

/// Markup that is nested more deeply is text.
const MAX_DEPTH: usize = 64;

/// The HTML elements that MediaWiki allows, and the common tags of its extensions. Any other `<` is text.
const TAGS: &str = "abbr b bdi bdo big blockquote br caption center cite code data dd del dfn div dl dt em font \
    gallery h1 h2 h3 h4 h5 h6 hr i imagemap indicator ins kbd li mark noinclude ol onlyinclude p poem q rb ref \
    references rp rt rtc ruby s samp section small span strike strong sub sup table td templatestyles th time tr tt u \
    ul var wbr";

/// A piece of wikitext.
#[derive(Debug, PartialEq)]
pub enum Node<'a> {
    /// Text, which may hold emphasis, lists, tables, entities and external links.
    Text(&'a str),
    /// `{{name|parameters}}`
    Template(Call<'a>),
    /// `[[target|label]]`; a file's link has more parameters.
    Link(Call<'a>),
    /// The content of a `ref` element, which is a footnote.
    Reference(Vec<Node<'a>>),
    /// The content of a `gallery` element, cut at each bar.
    Gallery(Vec<Parameter<'a>>),
    /// An opening or closing tag, by its name in lower case.
    Tag(&'static str),
}

/// A template or link.
#[derive(Debug, PartialEq)]
pub struct Call<'a> {
    /// The template's name or the link's target, as written; empty if other markup computes it.
    pub name: &'a str,
    /// What follows the name. The condition of a parser function such as `#if:` comes first.
    pub parameters: Vec<Parameter<'a>>,
}

/// What stands between two bars.
#[derive(Debug, PartialEq)]
pub struct Parameter<'a> {
    /// The text before its `=`, trimmed.
    pub name: Option<&'a str>,
    /// The rest.
    pub value: Vec<Node<'a>>,
}

impl<'a> Call<'a> {
    /// The values of the parameters that have no name, in order.
    pub fn positional(&self) -> impl Iterator<Item = &[Node<'a>]> {
        let is_positional = |name: Option<&str>| name.is_none_or(|name| name.parse::<u8>().is_ok());
        self.parameters.iter().filter(move |parameter| is_positional(parameter.name)).map(|parameter| &*parameter.value)
    }

    /// The value of a parameter, by its name or its position from 1. Of several, the last counts.
    pub fn get(&self, name: &str) -> Option<&[Node<'a>]> {
        let named = self.parameters.iter().rfind(|parameter| parameter.name == Some(name));
        let by_position = || {
            let position = name.parse::<usize>().ok()?.checked_sub(1)?;
            self.parameters.iter().filter(|parameter| parameter.name.is_none()).nth(position)
        };
        named.or_else(by_position).map(|parameter| &*parameter.value)
    }
}

/// The text of some nodes, trimmed, if there is nothing else among them but tags and references.
pub fn plain_text(nodes: &[Node<'_>]) -> Option<String> {
    let runs = nodes.iter().map(|node| match node {
        Node::Text(run) => Some(*run),
        Node::Tag(_) | Node::Reference(_) => Some(""),
        _ => None,
    });
    runs.collect::<Option<String>>().map(|text| text.trim().to_owned())
}

/// Parses text from which [`visible`](super::visible) has removed comments and the like.
pub fn parse(text: &str) -> Vec<Node<'_>> {
    let mut parser = Parser { open: Vec::new(), nodes: Vec::new() };
    let mut copied = 0;
    let mut at = 0;
    while let Some(found) = text.as_bytes()[at..].iter().position(|byte| b"{}[]|<".contains(byte)) {
        at += found;
        match parser.token(&text[at..], &text[copied..at]) {
            Some((token, length)) => {
                parser.push_text(&text[copied..at]);
                parser.take_token(token, &text[at..at + length]);
                at += length;
                copied = at;
            }
            None => at += 1,
        }
    }
    parser.push_text(&text[copied..]);
    while !parser.open.is_empty() {
        parser.abandon_innermost();
    }
    parser.nodes
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Construct {
    Template,
    Link,
    Reference,
    Gallery,
}

enum Token {
    Open(Construct),
    Close(Construct),
    Bar,
    Tag(&'static str),
}

/// A construct that has been opened.
struct Frame<'a> {
    construct: Construct,
    opener: &'a str,
    /// The nodes of the enclosing construct so far.
    outer: Vec<Node<'a>>,
    /// Its parts before the latest bar.
    parts: Vec<Vec<Node<'a>>>,
}

struct Parser<'a> {
    open: Vec<Frame<'a>>,
    /// The nodes since the latest opener or bar.
    nodes: Vec<Node<'a>>,
}

impl<'a> Parser<'a> {
    /// The token that starts `text`, and its length. `before` is the text since the last token.
    fn token(&self, text: &str, before: &str) -> Option<(Token, usize)> {
        let innermost = self.open.last().map(|frame| frame.construct);
        let found = match text.as_bytes() {
            [b'{', b'{', ..] => (Token::Open(Construct::Template), 2),
            [b'[', b'[', ..] if !starts_with_address(&text[2..]) => (Token::Open(Construct::Link), 2),
            [b'}', b'}', ..] => (Token::Close(Construct::Template), 2),
            // The first of three brackets closes an external link at the end of a caption.
            [b']', b']', b']', ..] if before.rfind(['[', ']']).is_some_and(|at| before[at..].starts_with('[')) => {
                return None;
            }
            [b']', b']', ..] if innermost == Some(Construct::Link) => (Token::Close(Construct::Link), 2),
            [b'|', ..] if innermost.is_some_and(|open| open != Construct::Reference) => (Token::Bar, 1),
            [b'<', ..] => tag(text)?,
            _ => return None,
        };
        match found.0 {
            Token::Open(_) if self.open.len() == MAX_DEPTH => None,
            Token::Close(construct) if !self.can_close(construct) => None,
            _ => Some(found),
        }
    }

    /// An element's content is parsed by itself, so nothing in it closes a template that is round it.
    fn can_close(&self, construct: Construct) -> bool {
        let is_element = |construct| matches!(construct, Construct::Reference | Construct::Gallery);
        let mut open = self.open.iter().rev().map(|frame| frame.construct);
        open.find(|&open| open == construct || is_element(open) && !is_element(construct)) == Some(construct)
    }

    fn take_token(&mut self, token: Token, source: &'a str) {
        match token {
            Token::Open(construct) => {
                self.open.push(Frame { construct, opener: source, outer: take(&mut self.nodes), parts: Vec::new() });
            }
            Token::Close(construct) => {
                while self.open.last().is_some_and(|frame| frame.construct != construct) {
                    self.abandon_innermost();
                }
                let parts = self.pop().1;
                self.nodes.push(match construct {
                    Construct::Template => Node::Template(call(parts, construct)),
                    Construct::Link => Node::Link(call(parts, construct)),
                    Construct::Reference => Node::Reference(parts.into_iter().flatten().collect()),
                    Construct::Gallery => Node::Gallery(parts.into_iter().map(parameter).collect()),
                });
            }
            Token::Bar => self.open.last_mut().expect("a bar is in a construct").parts.push(take(&mut self.nodes)),
            Token::Tag(name) => self.nodes.push(Node::Tag(name)),
        }
    }

    /// Leaves the innermost construct, and returns its opener and parts.
    fn pop(&mut self) -> (&'a str, Vec<Vec<Node<'a>>>) {
        let mut frame = self.open.pop().expect("a construct is open");
        frame.parts.push(std::mem::replace(&mut self.nodes, frame.outer));
        (frame.opener, frame.parts)
    }

    /// Turns the innermost construct, which will never be closed, back into text.
    fn abandon_innermost(&mut self) {
        let (mut separator, parts) = self.pop();
        for part in parts {
            self.nodes.push(Node::Text(separator));
            self.nodes.extend(part);
            separator = " |";
        }
    }

    fn push_text(&mut self, text: &'a str) {
        if !text.is_empty() {
            self.nodes.push(Node::Text(text));
        }
    }
}

fn starts_with_address(text: &str) -> bool {
    ["//", "http://", "https://"]
        .iter()
        .any(|start| text.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
}

/// The tag that starts `text`, and its length.
fn tag(text: &str) -> Option<(Token, usize)> {
    let is_closing = text.starts_with("</");
    let rest = &text[1 + usize::from(is_closing)..];
    let (name, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphanumeric).count());
    let name = TAGS.split(' ').find(|known| known.eq_ignore_ascii_case(name))?;
    let end = memchr::memchr2(b'<', b'>', rest.as_bytes())?;
    if !rest[end..].starts_with('>') || !rest.starts_with(['>', '/', ' ', '\t', '\n']) {
        return None;
    }
    let element = match name {
        "ref" => Some(Construct::Reference),
        "gallery" => Some(Construct::Gallery),
        _ => None,
    };
    let token = match element.filter(|_| !rest[..end].ends_with('/')) {
        Some(element) if is_closing => Token::Close(element),
        Some(element) => Token::Open(element),
        None => Token::Tag(name),
    };
    Some((token, text.len() - rest.len() + end + 1))
}

fn call(parts: Vec<Vec<Node<'_>>>, construct: Construct) -> Call<'_> {
    let mut parts = parts.into_iter();
    let mut head = parts.next().unwrap_or_default();
    let function = match head.first() {
        Some(Node::Text(text)) if construct == Construct::Template => text.split_once(':'),
        _ => None,
    };
    let function = function.filter(|(name, _)| name.contains('#') || name.trim().eq_ignore_ascii_case("formatnum"));
    let (name, first) = match (function, &head[..]) {
        (Some((name, argument)), _) => {
            head[0] = Node::Text(argument);
            (name, Some(head))
        }
        (None, [Node::Text(name)]) if construct == Construct::Template || !name.contains("//") => (*name, None),
        (None, _) => ("", Some(head)),
    };
    Call { name: name.trim(), parameters: first.into_iter().chain(parts).map(parameter).collect() }
}

fn parameter(mut value: Vec<Node<'_>>) -> Parameter<'_> {
    let named = match value.first() {
        // An address is often given by position, although it has an `=` of its own.
        Some(Node::Text(text)) => text.split_once('=').filter(|(name, _)| !name.contains("//")),
        _ => None,
    };
    if let Some((_, rest)) = named {
        value[0] = Node::Text(rest);
    }
    Parameter { name: named.map(|(name, _)| name.trim()), value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_and_names_belong_to_the_innermost_construct() {
        let nodes = parse("{{ box |a = [[B|c=d]] {{e|f}}<ref>x|y}}</ref>|g<BR/>h|a=i}}");
        let [Node::Template(outer)] = &nodes[..] else { panic!("{nodes:?}") };
        assert_eq!((outer.name, outer.parameters.len()), ("box", 3));
        assert_eq!(outer.get("a"), Some(&[Node::Text("i")][..]));
        assert_eq!(outer.get("1"), Some(&[Node::Text("g"), Node::Tag("br"), Node::Text("h")][..]));
        let first = &outer.parameters[0].value;
        assert!(matches!(first[..], [_, Node::Link(_), _, Node::Template(_), Node::Reference(_)]), "{first:?}");
    }

    #[test]
    fn markup_that_is_not_closed_is_text() {
        let nodes = parse("{{a|[[b}} ]] {{c|[[d]]");
        assert!(matches!(nodes[..], [Node::Template(_), _, Node::Text("{{"), _, _, Node::Link(_)]), "{nodes:?}");
    }

    #[test]
    fn nesting_is_bounded() {
        let text = "{{a|[[b|".repeat(100_000) + &"]]}}".repeat(100_000);
        let nodes = parse(&text);
        assert!(matches!(nodes[..], [Node::Template(_), Node::Text(_)]));
    }
}
