//! Numbers as the languages of wikis write them.

/// Languages that write `1.000,5`, by their primary tag.
const DECIMAL_COMMA: &str = "af az be bg bs ca cs da de el eo es et eu fi fr gl hr hu hy id is it ka kk lb lt lv mk nb \
    nl nn no pl pt ro ru sh sk sl sq sr sv tr uk vi";

/// Words that multiply a number, in lower case, with their power of ten. "Billion" depends on the language.
const SCALES: [(&str, u32); 4] = [
    ("thousand tausend", 3),
    ("million millions millionen mio millones milioni miljoen", 6),
    ("bn milliard milliards milliarde milliarden mrd miliardi miljard", 9),
    ("trillion", 12),
];

/// How a language writes numbers.
#[derive(Clone, Copy, Debug)]
pub struct Notation {
    has_decimal_comma: bool,
}

/// A number in decimal digits, so that nothing is rounded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    is_negative: bool,
    whole: String,
    fraction: String,
}

impl Number {
    pub fn is_integer(&self) -> bool {
        self.fraction.is_empty()
    }

    pub fn value(&self) -> f64 {
        self.to_string().parse().expect("it has only digits")
    }

    fn scale(&mut self, power: u32) {
        let digits = format!("{:0<width$}", self.fraction, width = power as usize);
        let (moved, fraction) = digits.split_at(power as usize);
        let whole = format!("{}{moved}", self.whole);
        self.whole = format!("{:0>1}", whole.trim_start_matches('0'));
        self.fraction = fraction.into();
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let point = if self.is_integer() { "" } else { "." };
        write!(out, "{sign}{}{point}{}", self.whole, self.fraction)
    }
}

impl Notation {
    /// The notation of a language, by its tag.
    pub fn of(language: &str) -> Self {
        let primary = language.split('-').next();
        Self { has_decimal_comma: DECIMAL_COMMA.split(' ').any(|tag| Some(tag) == primary) }
    }

    /// A number as this notation writes it.
    pub fn write(self, number: &Number) -> String {
        if self.has_decimal_comma { number.to_string().replace('.', ",") } else { number.to_string() }
    }

    /// The number that is all of `text`.
    pub fn number(self, text: &str) -> Option<Number> {
        self.leading_number(text).filter(|(_, rest)| rest.is_empty()).map(|(number, _)| number)
    }

    /// The number that starts `text`, with any word such as "million" applied, and the rest of the text.
    /// Digits that start with a zero are a code, and no number.
    pub fn leading_number(self, text: &str) -> Option<(Number, &str)> {
        let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
        let (first, mut rest) = split_digits(unsigned);
        if first.is_empty() || first.len() > 1 && first.starts_with('0') || first.len() > 30 {
            return None;
        }
        let mut number =
            Number { is_negative: text.starts_with(['-', '−']), whole: first.into(), fraction: String::new() };
        let separators = [if self.has_decimal_comma { '.' } else { ',' }, ' ', '\''];
        while let Some((group, after)) = rest.strip_prefix(separators).map(split_digits) {
            if group.len() != 3 || first.len() > 3 || first == "0" || number.whole.len() > 30 {
                break;
            }
            number.whole += group;
            rest = after;
        }
        // Templates that compute want a decimal point in every language.
        let marks: &[char] = if self.has_decimal_comma { &[',', '.'] } else { &['.'] };
        if let Some((fraction, after)) = rest.strip_prefix(marks).map(split_digits).filter(|it| !it.0.is_empty()) {
            number.fraction = fraction.into();
            rest = after;
        }
        // A date, a version, a range or a number in another notation goes on here.
        let continuation = rest.strip_prefix(['.', ',', '/', ':', '-', '–', '×']);
        if continuation.is_some_and(|after| after.starts_with(|next: char| next.is_ascii_digit())) {
            return None;
        }
        let rest = rest.trim_start();
        let (word, after) = rest.split_at(rest.find(|letter: char| !letter.is_alphabetic()).unwrap_or(rest.len()));
        let Some(power) = self.power(&word.to_lowercase()) else { return Some((number, rest)) };
        number.scale(power);
        Some((number, after.trim_start_matches('.').trim_start()))
    }

    fn power(self, word: &str) -> Option<u32> {
        if matches!(word, "billion" | "billionen" | "billions") {
            return Some(if self.has_decimal_comma { 12 } else { 9 });
        }
        SCALES.iter().find(|(words, _)| words.split(' ').any(|known| known == word)).map(|&(_, power)| power)
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_follow_their_language() {
        let cases = [
            ("en", "10,000", "10000"),
            ("en", "−1,234.50", "-1234.50"),
            ("en", "0.25 million", "250000"),
            ("en", "1,5", ""),
            ("en", "030", ""),
            ("en", "2006/07", ""),
            ("de", "3.769.495", "3769495"),
            ("de", "891,7", "891.7"),
            ("de", "891.7", "891.7"),
            ("de", "1,2345678 Mio.", "1234567.8"),
            ("de", "22.02.1788", ""),
            ("fr", "12 345", "12345"),
        ];
        for (language, text, expected) in cases {
            let found = Notation::of(language).number(text).map(|number| number.to_string());
            assert_eq!(found.unwrap_or_default(), expected, "{text}");
        }
    }
}
