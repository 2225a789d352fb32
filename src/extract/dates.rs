//! Dates as articles write them.

use std::ops::Range;
use std::sync::LazyLock;

use chrono::NaiveDate;
use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNodeRef};
use regex::{Captures, Regex};

/// Each month's names in English, German, French, Spanish, Italian, Dutch, Portuguese, Swedish, Polish and Russian.
const MONTHS: [&str; 12] = [
    "january jan januar jänner janvier enero gennaio januari janeiro stycznia января",
    "february feb februar février febrero febbraio februari fevereiro lutego февраля",
    "march mar märz mars marzo maart março marca марта",
    "april apr avril abril aprile kwietnia апреля",
    "may mai mayo maggio mei maio maj maja мая",
    "june jun juni juin junio giugno junho czerwca июня",
    "july jul juli juillet julio luglio julho lipca июля",
    "august aug août agosto augustus augusti sierpnia августа",
    "september sep sept septembre septiembre settembre setembro września сентября",
    "october oct oktober octobre octubre ottobre outubro października октября",
    "november nov novembre noviembre novembro listopada ноября",
    "december dec dezember décembre diciembre dicembre dezembro grudnia декабря",
];

/// The spellings of a date, the most exact first. Numbers between slashes are left out, as their order is in doubt.
static SPELLINGS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
    [
        r"\b(?<year>[0-9]{4})-(?<month>[0-9]{2})-(?<day>[0-9]{2})\b",
        r"\b(?<day>[0-9]{1,2})\. ?(?<month>[0-9]{1,2})\. ?(?<year>[0-9]{4})\b",
        r"\b(?<day>[0-9]{1,2})(?:\.|st|nd|rd|th|er|º)? ?(?:de |of )?(?<month>\pL+)\.?,? (?:de )?(?<year>[0-9]{3,4})\b",
        r"\b(?<month>\pL+)\.? (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?<year>[0-9]{3,4})\b",
        r"\b(?<month>\pL+)\.?,? (?:de )?(?<year>[0-9]{4})\b",
        r"(?:^|[^\w.,]|[.,] )(?<year>[0-9]{3,4})(?:$|[^\w.,]|[.,](?:$| ))",
    ]
    .map(|pattern| Regex::new(pattern).expect("a fixed pattern"))
});

static BEFORE_COMMON_ERA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\bB\.?C|v\. ?Chr|av\. ?J|\ba\. ?C\.|до н").expect("a fixed pattern"));

/// A day, a month or a year of the common era.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Date {
    year: u16,
    month: Option<u32>,
    day: Option<u32>,
}

impl Date {
    /// The date with these parts, of which the later ones may be empty. A month may be given by name.
    pub fn from_parts(year: &str, month: &str, day: &str) -> Option<Self> {
        let by_name = || {
            let month = month.to_lowercase();
            (1..).zip(MONTHS).find(|(_, names)| names.split(' ').any(|name| name == month)).map(|(number, _)| number)
        };
        let year = year.parse().ok().filter(|year| (1..=9999).contains(year))?;
        let month = if month.is_empty() { None } else { Some(month.parse().ok().or_else(by_name)?) };
        let day = if day.is_empty() || month.is_none() { None } else { Some(day.parse().ok()?) };
        NaiveDate::from_ymd_opt(i32::from(year), month.unwrap_or(1), day.unwrap_or(1))?;
        Some(Self { year, month, day })
    }

    /// The first of the most exact dates in `text`, and where it stands.
    pub fn find(text: &str) -> Option<(Self, Range<usize>)> {
        if !text.contains(|letter: char| letter.is_ascii_digit()) || BEFORE_COMMON_ERA.is_match(text) {
            return None;
        }
        let date = |found: Captures<'_>| {
            let part = |name| found.name(name).map_or("", |part| part.as_str());
            Some((Self::from_parts(part("year"), part("month"), part("day"))?, found.get(0)?.range()))
        };
        SPELLINGS.iter().find_map(|spelling| spelling.captures_iter(text).find_map(date))
    }

    pub fn has_month(self) -> bool {
        self.month.is_some()
    }

    /// The date as exactly as it is known.
    pub fn literal(self) -> Literal {
        let mut literals =
            [xsd::DATE, xsd::G_YEAR_MONTH, xsd::G_YEAR].into_iter().filter_map(|kind| self.literal_as(kind));
        literals.next().expect("every date has a year")
    }

    /// The date in a datatype of XML Schema, if it is known exactly enough for that.
    pub fn literal_as(self, datatype: NamedNodeRef<'_>) -> Option<Literal> {
        let Self { year, month, day } = self;
        let text = match datatype {
            xsd::DATE => format!("{year:04}-{:02}-{:02}", month?, day?),
            xsd::G_YEAR_MONTH => format!("{year:04}-{:02}", month?),
            xsd::G_MONTH_DAY => format!("--{:02}-{:02}", month?, day?),
            xsd::G_YEAR => format!("{year:04}"),
            _ => return None,
        };
        Some(Literal::new_typed_literal(text, datatype))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_found_as_exactly_as_they_are_written() {
        let found = |text| Date::find(text).map(|(date, _)| date.literal().value().to_owned()).unwrap_or_default();
        for text in ["1788-02-22", "22.2.1788", "22. Februar 1788", "born Feb. 22nd, 1788", "22 de febrero de 1788"] {
            assert_eq!(found(text), "1788-02-22", "{text}");
        }
        assert_eq!(
            ["March 2020", "c. 814", "in 1999, at home", "30 February 2020"].map(found),
            ["2020-03", "0814", "1999", "2020-02"]
        );
        assert_eq!(["15 March 144 BC", "10,000", "3.1415", "none"].map(found), [""; 4]);
    }
}
