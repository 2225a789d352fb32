//! The generic extraction: each parameter of a template becomes a property of the article, with no mapping.

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, Term};

use super::dates::Date;
use super::graph::{Triples, Wiki, web_iri};
use super::templates::{self, Meaning};
use super::units;
use super::value::{self, Item};
use crate::formats::wiki::markup::{Call, Node};

/// How the names start of parser functions, and of templates that arrange pictures or lead to other pages.
const LAYOUT: [&str; 9] = [
    "#",
    "multiple image",
    "mehrere bilder",
    "galerie",
    "navbox",
    "s-",
    "sister project",
    "schwesterprojekte",
    "quote",
];

/// Longer names of parameters are slips, such as a sentence with an `=` in it.
const MAX_NAME_BYTES: usize = 100;

/// Adds the parameters of the article's templates, and of the infoboxes that are nested in those.
pub fn add(page: &NamedNode, nodes: &[Node<'_>], wiki: &Wiki, triples: &mut Triples) {
    visit(nodes, true, wiki, &mut |template| {
        for parameter in &template.parameters {
            let Some(name) = parameter.name.and_then(property_name) else { continue };
            let property = wiki.property(&name);
            for item in value::items(&parameter.value, &wiki.site) {
                objects(&item, wiki).into_iter().for_each(|object| triples.add(page, property.as_str(), object));
                if let Some(point) = item.point.filter(|_| matches!(&*name, "coordinates" | "coords" | "coord")) {
                    triples.add_point(page, point);
                }
            }
        }
    });
}

/// Calls `each` with the templates that describe the article. Citations, notes to editors and the templates that
/// make up a value do not.
fn visit(nodes: &[Node<'_>], is_outermost: bool, wiki: &Wiki, each: &mut dyn FnMut(&Call<'_>)) {
    for node in nodes {
        let Node::Template(template) = node else { continue };
        let name = templates::folded_name(template.name);
        let named = template.parameters.iter().filter(|parameter| parameter.name.is_some()).count();
        let is_record = || {
            !LAYOUT.iter().any(|start| name.starts_with(start))
                && named >= 2
                && matches!(templates::meaning(template, &wiki.site.language), Meaning::Unknown)
        };
        if name.contains("infobox") || is_outermost && is_record() {
            each(template);
        }
        template.parameters.iter().for_each(|parameter| visit(&parameter.value, false, wiki, each));
    }
}

/// DBpedia's name for a parameter: in camel case, and without the number that tells repeats apart.
fn property_name(parameter: &str) -> Option<String> {
    let lower = parameter.to_lowercase();
    let mut words =
        lower.split(|letter: char| letter.is_whitespace() || "_-:".contains(letter)).filter(|word| !word.is_empty());
    let mut name = words.next()?.to_owned();
    for word in words {
        let mut letters = word.chars();
        name.extend(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
    }
    name.truncate(name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    (!name.is_empty() && name.len() <= MAX_NAME_BYTES).then_some(name)
}

/// What an item says, in the most exact form that fits all of it.
fn objects(item: &Item, wiki: &Wiki) -> Vec<Term> {
    if let Some(point) = item.point {
        return vec![Literal::new_simple_literal(point.to_string()).into()];
    }
    if !item.dates.is_empty() {
        return item.dates.iter().map(|date| date.literal().into()).collect();
    }
    if !item.addresses.is_empty() {
        return item.addresses.iter().filter_map(|address| web_iri(address)).map(Term::from).collect();
    }
    let links = item.links.iter().map(|title| wiki.page(title).into());
    match item.main_text().and_then(|text| typed(text, wiki)) {
        Some(literal) if !item.is_only_links() || literal.datatype() == xsd::DATE => vec![literal.into()],
        _ if item.is_only_links() => links.collect(),
        _ => links.chain(item.text().map(|text| wiki.text(text).into())).collect(),
    }
}

/// The number, date or amount that is all of `text`.
fn typed(text: &str, wiki: &Wiki) -> Option<Literal> {
    if let Some(number) = wiki.notation.number(text) {
        let datatype = if number.is_integer() { xsd::INTEGER } else { xsd::DECIMAL };
        return Some(Literal::new_typed_literal(number.to_string(), datatype));
    }
    if let Some((date, _)) = Date::find(text).filter(|(date, place)| date.has_month() && place.len() == text.len()) {
        return Some(date.literal());
    }
    let amount = units::quantity(text, wiki.notation).filter(|amount| amount.is_whole_text && !text.contains(':'))?;
    Some(amount.unit?.literal(amount.size))
}
