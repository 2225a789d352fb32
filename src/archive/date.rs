//! Moments from the dates that people type, and from those of a study.

use std::str::FromStr;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use chrono::{Months, NaiveDate, NaiveTime, TimeDelta};
use regex::Regex;

use crate::formats::moment::Moment;
use crate::study::table::Timestamp;

impl From<Timestamp> for Moment {
    fn from(time: Timestamp) -> Self {
        Self(time.0.div_euclid(1000))
    }
}

impl From<Moment> for Timestamp {
    fn from(time: Moment) -> Self {
        Self(time.0 * 1000)
    }
}

const HOW_TO_WRITE: &str = "write a date such as 2014, 2014-03, 2014-03-05, '5 March 2014', 2014-03-05T12:30Z or now";

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"(?:t|\s+at\s+|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*(am|pm)?",
        r"\s*(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?$"
    ))
    .expect("the pattern is valid")
});

/// A year, month or day stands for its middle: any memento inside it is then nearer than any outside.
impl FromStr for Moment {
    type Err = anyhow::Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text = typed.trim().to_lowercase();
        let ago = match text.as_str() {
            "now" | "today" => Some("0s"),
            "yesterday" => Some("1day"),
            other => other.strip_suffix(" ago"),
        };
        if let Some(ago) = ago {
            let ago = humantime::parse_duration(ago).context(HOW_TO_WRITE)?;
            let then = Self::now().0.checked_sub_unsigned(ago.as_secs());
            return then.filter(|&then| then >= 0).map(Self).context("that is before 1970");
        }
        if let Some(exact) = Self::from_stamp(&text).or_else(|| Self::from_http_date(typed)) {
            return Ok(exact);
        }
        let clock = CLOCK.captures(&text);
        let date = &text[..clock.as_ref().map_or(text.len(), |clock| clock.get_match().start())];
        let (start, end) = period(date)?;
        let midnight = |day: NaiveDate| day.and_time(NaiveTime::MIN).and_utc().timestamp();
        Ok(Self(match clock {
            Some(clock) => midnight(start) + seconds_into_day(&clock).context(HOW_TO_WRITE)?,
            None => midnight(start).midpoint(midnight(end) - 1),
        }))
    }
}

fn seconds_into_day(clock: &regex::Captures) -> Option<i64> {
    let text = |group| clock.get(group).map_or("", |found| found.as_str());
    let number = |group| text(group).parse::<i64>().unwrap_or(0);
    let hour = match text(4) {
        "am" => number(1) % 12,
        "pm" => number(1) % 12 + 12,
        _ => number(1),
    };
    let offset = (number(6) * 60 + number(7)) * if text(5) == "-" { -60 } else { 60 };
    (hour < 24 && number(2) < 60 && number(3) <= 60).then(|| hour * 3600 + number(2) * 60 + number(3) - offset)
}

/// The first day of a typed year, month or day, and the first day after it.
fn period(date: &str) -> Result<(NaiveDate, NaiveDate)> {
    let mut named_month = None;
    let mut numbers = Vec::new();
    for word in date.split([' ', ',', '-', '/', '.']) {
        let digits = word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
            numbers.push(digits);
        } else if let Ok(month) = word.replace("sept", "sep").parse::<chrono::Month>().or_else(|_| word.parse()) {
            named_month = Some(month.number_from_month());
        } else if !matches!(word, "" | "of") && word.parse::<chrono::Weekday>().is_err() {
            bail!("cannot read '{word}'; {HOW_TO_WRITE}");
        }
    }
    if let [packed] = numbers[..]
        && matches!(packed.len(), 6 | 8)
        && packed.starts_with(['1', '2'])
    {
        numbers = vec![&packed[..4], &packed[4..6], &packed[6..]];
        numbers.retain(|number| !number.is_empty());
    }
    let year_at = numbers.iter().position(|number| number.len() == 4);
    let year_at = year_at.with_context(|| format!("the year needs four digits; {HOW_TO_WRITE}"))?;
    let year: i32 = numbers.remove(year_at).parse()?;
    let rest: Vec<u32> = numbers.iter().map(|number| number.parse()).collect::<Result<_, _>>()?;
    let (month, day) = match (named_month, &rest[..]) {
        (month, []) => (month, None),
        (None, &[month]) => (Some(month), None),
        (Some(month), &[day]) => (Some(month), Some(day)),
        (None, &[month, day]) if year_at == 0 || day > 12 => (Some(month), Some(day)),
        (None, &[day, month]) if day > 12 || day == month || date.contains('.') => (Some(month), Some(day)),
        (None, &[a, b]) => {
            bail!("either number could be the month; write {year}-{a:02}-{b:02} or {year}-{b:02}-{a:02}")
        }
        _ => bail!(HOW_TO_WRITE),
    };
    let start =
        NaiveDate::from_ymd_opt(year, month.unwrap_or(1), day.unwrap_or(1)).context("the calendar has no such day")?;
    let end = match (month, day) {
        (_, Some(_)) => start + TimeDelta::days(1),
        (Some(_), None) => start + Months::new(1),
        (None, None) => start + Months::new(12),
    };
    Ok((start, end))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(text: &str) -> String {
        text.parse::<Moment>().map_or_else(|error| error.to_string(), Moment::stamp)
    }

    #[test]
    fn spellings_of_a_day_agree() {
        for day in [
            "2014-03-25",
            "2014/3/25",
            "20140325",
            "25.3.2014",
            "25/03/2014",
            "3/25/2014",
            "25 March 2014",
            "Mar 25th, 2014",
            " 25-MAR-2014 ",
            "Tuesday, 25th of March 2014",
        ] {
            assert_eq!(typed(day), "20140325115959", "{day}");
        }
    }

    #[test]
    fn spellings_of_a_time_agree() {
        for time in [
            "20140305133000",
            "201403051330",
            "2014-03-05T13:30:00.250Z",
            "2014-03-05 13:30",
            "2014-03-05T15:30+02:00",
            "2014-03-05 08:30:00 -0500",
            "March 5, 2014 at 1:30 PM",
            "Wed, 05 Mar 2014 13:30:00 GMT",
            "05.03.2014 13:30 UTC",
        ] {
            assert_eq!(typed(time), "20140305133000", "{time}");
        }
    }

    #[test]
    fn a_period_stands_for_its_middle() {
        assert_eq!(typed("2014"), "20140702115959");
        for month in ["2014-09", "201409", "September 2014", "Sept. 2014", "9/2014"] {
            assert_eq!(typed(month), "20140915235959", "{month}");
        }
    }

    #[test]
    fn relative_dates_count_back_from_now() {
        let then: Moment = "2 days ago".parse().unwrap();
        assert!((Moment::now().0 - then.0 - 2 * 86_400) < 600 && then < "yesterday".parse().unwrap());
    }

    #[test]
    fn doubtful_dates_are_refused_with_the_cause() {
        assert!(typed("03/05/2014").contains("2014-03-05 or 2014-05-03"));
        assert!(typed("5/3/14").contains("four digits"));
        assert!(typed("2014-02-30").contains("no such day"));
        assert!(typed("spring 2014").contains("cannot read 'spring'"));
        assert!(typed("2014-03-05 25:00").contains("write a date"));
    }
}
