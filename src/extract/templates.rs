//! What the common templates inside a value mean. Their own source is not run.

use super::dates::Date;
use super::numbers::Notation;
use super::units::MeasureUnit;
use crate::formats::wiki::markup::{Call, Node, plain_text};

/// Footnotes, icons and notes to editors, which add nothing to a value.
const DECORATIONS: &str = "sfn|sfnp|efn|efn-ua|efn-lr|refn|r|rp|ref|note|notetag|citation needed|cn|fact|dead link|\
    clarify|when|who|dubious|better source needed|increase|decrease|steady|gain|loss|profit|increasenegative|\
    decreasepositive|flagicon|flag icon|flagdeco|anchor|anker|clear|-|wbr|shy|0|fn|zukunft";
const LISTS: &str = "plainlist|plain list|flatlist|flat list|hlist|ubl|ubil|unbulleted list|bulleted list|blist|\
    ordered list|collapsible list|br separated entries|cslist|indented plainlist";
/// Templates that show their last parameter, in some style.
const WRAPPERS: &str = "nowrap|nobr|small|smaller|big|larger|nobold|noitalic|lang|transl|transliteration|\
    native name|color|colour|font color|center|longitem|resize|sic|nts|ntsh|en|de";
/// Templates that show their first parameter, and perhaps a remark on it.
const HEADWORDS: &str = "abbr|tooltip|ill|interlanguage link|nihongo|marriage|flag|flagcountry|flagu";
/// Templates whose first parameters are a year, a month and a day, or a date as text.
const DATES: &str = "birth date|birth date and age|birthdate|bda|dob|birth year|birth year and age|death date|\
    death date and age|dda|death year|death year and age|start date|start date and age|end date|end date and age|\
    film date|release date|birth-date|birth-date and age|death-date|death-date and age|start-date|end-date|dts|date";
/// Templates whose first parameters are a day, a month and a year.
const DAY_FIRST_DATES: &str =
    "datumzelle|date de naissance|date de décès|fecha|fecha de inicio|geboortedatum en leeftijd";
const ADDRESSES: &str = "url|official url|official website|website";

/// A place on the earth, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub latitude: f64,
    pub longitude: f64,
}

/// What a template adds to a value.
pub enum Meaning<'a> {
    Nothing,
    Unknown,
    /// It ends an item of a list.
    Break,
    Text(String),
    /// It shows this wikitext.
    Content(&'a [Node<'a>]),
    /// Each parameter that has no name is an item, or a list of them.
    List,
    Date(Date),
    Point(Point),
    Address(String),
}

/// A template's name in lower case, with single spaces.
pub fn folded_name(name: &str) -> String {
    itertools::join(name.replace('_', " ").split_whitespace(), " ").to_lowercase()
}

/// Whether a template, by its folded name, cites a source.
pub fn is_citation(name: &str) -> bool {
    name.starts_with("cite ") || matches!(name, "citation" | "literatur" | "internetquelle" | "webarchive")
}

pub fn meaning<'a>(template: &'a Call<'a>, language: &str) -> Meaning<'a> {
    let name = folded_name(template.name);
    let is_in = |names: &str| names.split('|').any(|known| known == name);
    let arguments = || template.positional().map(|value| plain_text(value).unwrap_or_default()).collect::<Vec<_>>();
    let text = |text: &str| Some(Meaning::Text(text.into()));
    let known = match name.as_str() {
        "!" => text("|"),
        "=" => text("="),
        "'" => text("'"),
        "nbsp" | "sp" | "space" | "thinsp" => text(" "),
        "ndash" | "snd" | "spaced ndash" => text("–"),
        "mdash" => text("—"),
        "br" | "break" | "·" | "•" | "*" | "dot" => Some(Meaning::Break),
        "convert" | "cvt" => measurement(&arguments(), language),
        "formatnum" | "val" => arguments().first().and_then(|number| in_language(number, language)).map(Meaning::Text),
        "height" => height(template),
        "duration" | "runtime" => duration(template, &name),
        "coord" | "coordinates" | "coordinate" => point(template, &arguments()).map(Meaning::Point),
        _ if is_in(DECORATIONS) || is_citation(&name) => Some(Meaning::Nothing),
        _ if is_in(LISTS) => Some(Meaning::List),
        _ if is_in(WRAPPERS) => template.positional().last().map(Meaning::Content),
        _ if is_in(HEADWORDS) || name.starts_with("lang-") => template.positional().next().map(Meaning::Content),
        _ if is_in(DATES) => date(&arguments(), [0, 1, 2], name.contains("year")).map(Meaning::Date),
        _ if is_in(DAY_FIRST_DATES) => date(&arguments(), [2, 1, 0], false).map(Meaning::Date),
        _ if is_in(ADDRESSES) => arguments().first().and_then(|text| web_address(text)).map(Meaning::Address),
        _ => amount_of_money(template.name, &arguments()),
    };
    known.unwrap_or(Meaning::Unknown)
}

/// An address whose scheme may be left out.
pub fn web_address(text: &str) -> Option<String> {
    let address =
        if text.contains("://") { text.to_owned() } else { format!("http://{}", text.trim_start_matches('/')) };
    let is_sound = !address.contains(' ') && crate::iri::Iri::parse(&address).is_ok_and(|iri| iri.host().contains('.'));
    is_sound.then_some(address)
}

/// `order` gives the positions of the year, the month and the day.
fn date(arguments: &[String], order: [usize; 3], is_year: bool) -> Option<Date> {
    let [year, month, day] = order.map(|position| arguments.get(position).map_or("", String::as_str));
    let by_parts = if is_year { Date::from_parts(year, "", "") } else { Date::from_parts(year, month, day) };
    by_parts.or_else(|| Some(Date::find(arguments.first()?)?.0))
}

/// A number that a template was given, which has a decimal point, as the wiki's language writes it.
fn in_language(number: &str, language: &str) -> Option<String> {
    Some(Notation::of(language).write(&Notation::of("en").number(number)?))
}

/// The amount of `{{convert|5|ft|11|in|m}}`, without its conversion. A range has none.
fn measurement<'a>(arguments: &[String], language: &str) -> Option<Meaning<'a>> {
    let amounts = arguments.chunks_exact(2).map_while(|pair| {
        MeasureUnit::with_symbol(&pair[1])?;
        Some(format!("{} {}", in_language(&pair[0], language)?, pair[1]))
    });
    Some(itertools::join(amounts, " ")).filter(|text| !text.is_empty()).map(Meaning::Text)
}

/// The amounts of parameters that are named after their units.
fn named_amounts<'a>(template: &Call<'_>, units: &[(&str, &str)]) -> Option<Meaning<'a>> {
    let amounts = units.iter().filter_map(|(name, symbol)| {
        let amount = plain_text(template.get(name)?)?.parse::<f64>().ok()?;
        Some(format!("{amount} {symbol}"))
    });
    Some(itertools::join(amounts, " ")).filter(|text| !text.is_empty()).map(Meaning::Text)
}

fn height<'a>(template: &Call<'_>) -> Option<Meaning<'a>> {
    named_amounts(template, &[("m", "m"), ("cm", "cm"), ("ft", "ft"), ("in", "in")])
}

fn duration<'a>(template: &Call<'_>, name: &str) -> Option<Meaning<'a>> {
    let by_position: &[_] = if name == "duration" { &[("1", "h"), ("2", "min"), ("3", "s")] } else { &[("1", "min")] };
    named_amounts(template, &[("h", "h"), ("m", "min"), ("s", "s")]).or_else(|| named_amounts(template, by_position))
}

/// A template that is named after a currency, such as `{{US$|5 million}}`.
fn amount_of_money<'a>(name: &str, arguments: &[String]) -> Option<Meaning<'a>> {
    MeasureUnit::with_symbol(name).filter(|unit| unit.is_currency())?;
    Some(Meaning::Text(format!("{name}{}", arguments.first().map_or("", String::as_str))))
}

/// `{{coord|52|31|N|13|24|E}}`, `{{coord|52.5|13.4}}` or the German `{{Coordinate|NS=52/31/N|EW=13/24/E}}`.
fn point(template: &Call<'_>, arguments: &[String]) -> Option<Point> {
    if arguments.iter().any(|argument| argument.contains("globe:") && !argument.contains("globe:earth")) {
        return None;
    }
    if let (Some(north), Some(east)) = (template.get("NS"), template.get("EW")) {
        return Point::new(angle(plain_text(north)?.split('/'))?, angle(plain_text(east)?.split('/'))?);
    }
    let parts = arguments.iter().position(|part| part == "N" || part == "S").map_or(1, |last| last + 1);
    let (north, rest) = arguments.split_at_checked(parts)?;
    let east =
        &rest[..rest.iter().position(|part| part == "E" || part == "W").map_or(parts, |last| last + 1).min(rest.len())];
    Point::new(angle(north.iter().map(String::as_str))?, angle(east.iter().map(String::as_str))?)
}

/// An angle from its degrees, and perhaps its minutes, seconds and direction. Empty parts are zero.
pub fn angle<'a>(parts: impl IntoIterator<Item = &'a str>) -> Option<f64> {
    let mut parts = parts.into_iter().map(str::trim);
    let degrees: f64 = parts.next()?.replace('−', "-").parse().ok()?;
    let mut sign = degrees.signum();
    let mut size = degrees.abs();
    let mut divisor = 1.0;
    for part in parts {
        divisor *= 60.0;
        match part {
            "" | "N" | "E" | "O" => {}
            "S" | "W" => sign = -1.0,
            _ => size += part.parse::<f64>().ok().filter(|part| (0.0..=60.0).contains(part))? / divisor,
        }
    }
    Some(sign * size)
}

impl Point {
    /// The point, to about a centimetre, if it is on the earth.
    pub fn new(latitude: f64, longitude: f64) -> Option<Self> {
        let rounded = |degrees: f64| (degrees * 1e7).round() / 1e7;
        let is_valid = latitude.abs() <= 90.0 && longitude.abs() <= 180.0;
        is_valid.then(|| Self { latitude: rounded(latitude), longitude: rounded(longitude) })
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.latitude, self.longitude)
    }
}
