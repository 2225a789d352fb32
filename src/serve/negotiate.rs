//! The formats that a description comes in, and the choice among them by an Accept header (RFC 9110, section 12.5.1).

use std::cmp::Reverse;

use crate::rdf::Format;

/// Each format's file extension and name. The first is chosen where a client likes several equally.
pub const OFFERED: [(Format, &str, &str); 7] = [
    (Format::Turtle, "ttl", "Turtle"),
    (Format::NTriples, "nt", "N-Triples"),
    (Format::JsonLd, "jsonld", "JSON-LD"),
    (Format::RdfXml, "rdf", "RDF/XML"),
    (Format::NQuads, "nq", "N-Quads"),
    (Format::TriG, "trig", "TriG"),
    (Format::Html, "html", "HTML"),
];

/// The extension of the format that the client likes best; none if it accepts none of them.
pub fn best_extension(accept: &str) -> Option<&'static str> {
    let accept = if accept.trim().is_empty() { "*/*" } else { accept };
    let rated = OFFERED.iter().filter_map(|&(format, extension, _)| Some((rating(accept, format)?, extension)));
    rated.min_by_key(|&(rating, _)| Reverse(rating)).map(|(_, extension)| extension)
}

/// The weight in thousandths that the most specific matching range gives a format, and how specific that is.
fn rating(accept: &str, format: Format) -> Option<(u16, u8)> {
    let matches = accept.split(',').filter_map(|range| {
        let mut pieces = range.split(';').map(str::trim);
        let name = pieces.next()?.to_ascii_lowercase();
        let specificity = match name.strip_suffix('*') {
            Some("*/") => 0,
            Some(kind) if format.media_type().starts_with(kind) => 1,
            _ if name == format.media_type() => 3,
            _ if Format::from_media_type(&name) == Some(format) => 2,
            _ if (name.as_str(), format) == ("application/json", Format::JsonLd) => 2,
            _ => return None,
        };
        let weight = pieces.find_map(|piece| piece.strip_prefix(['q', 'Q'])?.strip_prefix('=')?.parse::<f32>().ok());
        Some((specificity, (weight.unwrap_or(1.0).clamp(0.0, 1.0) * 1000.0).round() as u16))
    });
    let (specificity, weight) = matches.max()?;
    (weight > 0).then_some((weight, specificity))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heaviest_and_most_specific_range_decides() {
        for (accept, extension) in [
            ("", Some("ttl")),
            ("*/*", Some("ttl")),
            ("text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", Some("html")),
            ("application/rdf+xml, */*", Some("rdf")),
            ("Text/Turtle;Q=0.2, application/ld+json;profile=\"x\";q=0.3", Some("jsonld")),
            ("text/*, text/turtle;q=0", Some("html")),
            ("image/png", None),
            ("*/*;q=0", None),
        ] {
            assert_eq!(best_extension(accept), extension, "{accept}");
        }
    }
}
