//! Reads the items of a value as a property's range asks.

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNodeRef, Term};

use super::ontology::{Property, Range};
use super::rules::ValueOptions;
use crate::extract::dates::Date;
use crate::extract::graph::{Wiki, tagged, web_iri};
use crate::extract::templates::web_address;
use crate::extract::units::{self, MeasureUnit};
use crate::extract::value::Item;
use crate::formats::wiki::site::MAIN;

/// The values of a property. Items that do not fit its range give none.
pub fn objects(items: &[Item], property: &Property, options: &ValueOptions, wiki: &Wiki) -> Vec<Term> {
    let mut objects: Vec<_> = items.iter().flat_map(|item| of_item(item, property, options, wiki)).collect();
    match options.select.as_deref() {
        Some("last") => _ = objects.drain(..objects.len().saturating_sub(1)),
        select if select.is_some() || property.is_functional => objects.truncate(1),
        _ => {}
    }
    objects
}

fn of_item(item: &Item, property: &Property, options: &ValueOptions, wiki: &Wiki) -> Vec<Term> {
    let addresses = || item.addresses.iter().filter_map(|address| web_iri(address)).map(Term::from).collect();
    let literal = match &property.range {
        Range::Resource if !item.links.is_empty() => {
            return item.links.iter().map(|title| wiki.page(title).into()).collect();
        }
        Range::Resource if options.is_title => {
            let title = item.text().and_then(|text| wiki.site.title(text)).filter(|title| title.namespace == MAIN);
            return title.map(|title| wiki.page(&title.name).into()).into_iter().collect();
        }
        Range::WebPage if item.addresses.is_empty() => {
            return item.text().and_then(|text| web_iri(&web_address(text)?)).map(Term::from).into_iter().collect();
        }
        Range::Resource | Range::WebPage => return addresses(),
        Range::Text => item.text().map(|text| tagged(text, options.language.as_ref().unwrap_or(&wiki.site.language))),
        Range::Unit(unit) => amount(item, Some(unit.dimension), options, wiki)
            .and_then(|(size, given)| Some(unit.literal(given?.convert(size, unit)))),
        Range::Datatype(datatype) => typed(item, datatype.as_ref(), property, options, wiki),
    };
    literal.map(Term::from).into_iter().collect()
}

fn typed(
    item: &Item,
    datatype: NamedNodeRef<'_>,
    property: &Property,
    options: &ValueOptions,
    wiki: &Wiki,
) -> Option<Literal> {
    let text = match datatype {
        xsd::STRING => item.text()?.to_owned(),
        xsd::ANY_URI => web_iri(item.addresses.first()?)?.into_string(),
        xsd::BOOLEAN => match item.main_text()?.to_lowercase().as_str() {
            "yes" | "y" | "true" | "ja" | "oui" => "true".into(),
            "no" | "n" | "false" | "nein" | "non" => "false".into(),
            _ => return None,
        },
        xsd::DOUBLE | xsd::FLOAT | xsd::DECIMAL => {
            match amount(item, options.dimension.or(property.dimension), options, wiki)? {
                (size, Some(currency)) if currency.is_currency() => return Some(currency.literal(size)),
                (size, Some(unit)) => units::rounded(unit.convert(size, MeasureUnit::standard(unit.dimension)?)),
                (size, None) => units::rounded(size),
            }
        }
        xsd::INTEGER | xsd::NON_NEGATIVE_INTEGER | xsd::POSITIVE_INTEGER => {
            let (number, _) = wiki.notation.leading_number(item.main_text()?)?;
            let value = number.value() * options.factor.unwrap_or(1.0);
            let is_allowed = datatype == xsd::INTEGER || value >= f64::from(datatype == xsd::POSITIVE_INTEGER);
            (is_allowed && value.fract() == 0.0).then(|| format!("{value:.0}"))?
        }
        _ => return date(item.dates.first().copied().or_else(|| Some(Date::find(item.text()?)?.0))?, property),
    };
    Some(Literal::new_typed_literal(text, datatype))
}

/// A date in the datatype of a property, if it is known exactly enough for that.
pub fn date(date: Date, property: &Property) -> Option<Literal> {
    let Range::Datatype(datatype) = &property.range else { return None };
    date.literal_as(datatype.as_ref())
}

/// An item's amount and unit. If a dimension is expected, an amount whose unit is another or unknown is left out.
fn amount(
    item: &Item,
    dimension: Option<&str>,
    options: &ValueOptions,
    wiki: &Wiki,
) -> Option<(f64, Option<&'static MeasureUnit>)> {
    let quantity = units::quantity(item.main_text()?.trim_end_matches(['%', ' ']), wiki.notation)?;
    let unit = quantity.unit.or(options.unit);
    let fits = dimension.is_none() || unit.map(|unit| unit.dimension) == dimension;
    fits.then(|| (quantity.size * options.factor.unwrap_or(1.0), unit))
}
