//! Numbers as people read them, and text that stays text in each output format.

use crate::analysis::Rate;
use crate::io::output::printable;

/// A whole number with thousands separators.
pub fn count(number: i64) -> String {
    format!("{}{}", if number < 0 { "-" } else { "" }, indicatif::HumanCount(number.unsigned_abs()))
}

/// A count from a query and its noun.
pub fn counted(number: i64, noun: &str) -> String {
    crate::io::units::counted(number.unsigned_abs(), noun)
}

/// A percentage to one decimal. Rounding never turns "a few" into "none", or "most" into "all".
pub fn percent(value: f64) -> String {
    match value {
        _ if value > 0.0 && value < 0.05 => "<0.1%".into(),
        _ if (99.95..100.0).contains(&value) => ">99.9%".into(),
        _ => format!("{value:.1}%"),
    }
}

/// A rate as a percentage; none if it is unknown or of nothing.
pub fn percent_of(rate: impl Into<Option<Rate>>) -> Option<String> {
    rate.into()?.percent().map(percent)
}

/// A rate as "3 of 8 IRIs".
pub fn out_of(rate: Rate, noun: &str) -> String {
    format!("{} of {}", count(rate.count), counted(rate.total, noun))
}

/// Items as "a, b and c".
pub fn list(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let items: Vec<String> = items.into_iter().map(Into::into).collect();
    match &items[..] {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// From one percentage to another, or one if they read the same.
pub fn range(low: f64, high: f64) -> String {
    let [low, high] = [low, high].map(percent);
    if low == high { low } else { format!("{}–{high}", low.trim_end_matches('%')) }
}

/// The ends of a confidence interval, rounded outwards so that it never looks narrower than it is.
pub fn outwards(low: f64, high: f64) -> (f64, f64) {
    if low == high { (low, high) } else { ((low * 10.0).floor() / 10.0, (high * 10.0).ceil() / 10.0) }
}

/// A confidence interval of a percentage.
pub fn interval(low: f64, high: f64) -> String {
    let (low, high) = outwards(low, high);
    if low == high { "exact".into() } else { range(low, high) }
}

/// A difference to one decimal, with its sign unless it rounds to zero.
pub fn signed(value: f64) -> String {
    match value {
        _ if value.abs() < 0.05 => "0.0".into(),
        _ if value < 0.0 => format!("−{:.1}", -value),
        _ => format!("+{value:.1}"),
    }
}

/// Text for a Markdown table cell.
pub fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        match character {
            '<' => escaped.push_str("&lt;"),
            '&' => escaped.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Text for pdflatex in any font encoding. A character that it cannot set shows its code point.
pub fn latex(text: &str) -> String {
    let mut escaped = String::new();
    for character in printable(text).chars() {
        let command = match character {
            '\\' => r"\textbackslash{}",
            '~' => r"\textasciitilde{}",
            '^' => r"\textasciicircum{}",
            '<' => r"\textless{}",
            '>' => r"\textgreater{}",
            '|' => r"\textbar{}",
            '"' if escaped.is_empty() || escaped.ends_with([' ', '(']) => "``",
            '"' => "''",
            '–' => "--",
            '−' => "$-$",
            '→' => r"$\rightarrow$",
            'α' => r"$\alpha$",
            '#' | '$' | '%' | '&' | '_' | '{' | '}' => &format!("\\{character}"),
            // After `\\` or a rule, these would be read as that command's arguments.
            '[' | ']' | '*' => &format!("{{{character}}}"),
            '(' if escaped.is_empty() => "{(}",
            'Ð' | 'Þ' | 'ð' | 'þ' => &code_point(character),
            ' '..='z' | 'À'..='ÿ' => &character.to_string(),
            _ => &code_point(character),
        };
        escaped.push_str(command);
    }
    escaped
}

fn code_point(character: char) -> String {
    format!("{{[}}U+{:04X}{{]}}", u32::from(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([0, 999, 1000, -1_234_567].map(count), ["0", "999", "1,000", "-1,234,567"]);
        assert_eq!([0.0, 0.01, 12.34, 99.99, 100.0].map(percent), ["0.0%", "<0.1%", "12.3%", ">99.9%", "100.0%"]);
        assert_eq!([interval(12.76, 12.82), interval(5.0, 5.0)], ["12.7–12.9%", "exact"]);
        assert_eq!([-0.01, -2.0, 2.0].map(signed), ["0.0", "−2.0", "+2.0"]);
    }

    #[test]
    fn markup_stays_text() {
        assert_eq!(markdown("<b>|[x]"), r"&lt;b>\|\[x\]");
        assert_eq!(latex(r"\input{a}%é字"), r"\textbackslash{}input\{a\}\%é{[}U+5B57{]}");
    }
}
