//! Units of measurement, and amounts that are written with them.

use std::sync::LazyLock;

use oxrdf::{Literal, NamedNode};

use super::numbers::Notation;

/// What the IRIs of DBpedia's units start with.
pub const NAMESPACE: &str = "http://dbpedia.org/datatype/";
const CURRENCY: &str = "Currency";

/// A line of `units.tsv`.
#[derive(Debug, PartialEq)]
pub struct MeasureUnit {
    pub name: &'static str,
    pub dimension: &'static str,
    factor: f64,
    offset: f64,
    symbols: Vec<&'static str>,
}

static UNITS: LazyLock<Vec<MeasureUnit>> = LazyLock::new(|| {
    let unit = |line: &'static str| {
        let [name, dimension, size, symbols] = itertools::Itertools::collect_array(line.split('\t'))?;
        let (factor, offset) = size.split_once('+').unwrap_or((size, "0"));
        let symbols = symbols.split('|').collect();
        Some(MeasureUnit { name, dimension, factor: factor.parse().ok()?, offset: offset.parse().ok()?, symbols })
    };
    let lines = include_str!("units.tsv").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| unit(line).expect("units.tsv has four sound columns")).collect()
});

impl MeasureUnit {
    /// The unit with DBpedia's name.
    pub fn named(name: &str) -> Option<&'static Self> {
        UNITS.iter().find(|unit| unit.name.eq_ignore_ascii_case(name))
    }

    /// The standard unit of a dimension, such as `Length`.
    pub fn standard(dimension: &str) -> Option<&'static Self> {
        UNITS.iter().find(|unit| unit.dimension.eq_ignore_ascii_case(dimension))
    }

    /// The unit that is written so.
    pub fn with_symbol(symbol: &str) -> Option<&'static Self> {
        UNITS.iter().find(|unit| unit.symbols.contains(&symbol))
    }

    pub fn is_currency(&self) -> bool {
        self.dimension == CURRENCY
    }

    /// An amount with this unit as its datatype.
    pub fn literal(&self, amount: f64) -> Literal {
        Literal::new_typed_literal(rounded(amount), NamedNode::new_unchecked(format!("{NAMESPACE}{}", self.name)))
    }

    /// An amount of this unit in another of its dimension.
    pub fn convert(&self, amount: f64, to: &Self) -> f64 {
        if self.name == to.name { amount } else { (amount * self.factor + self.offset - to.offset) / to.factor }
    }
}

/// The unit whose symbol starts `text`, and what follows the symbol.
fn leading_unit(text: &str) -> Option<(&'static MeasureUnit, &str)> {
    let symbols = UNITS.iter().flat_map(|unit| unit.symbols.iter().map(move |symbol| (unit, symbol)));
    let found = symbols.filter_map(|(unit, symbol)| Some((unit, text.strip_prefix(symbol)?)));
    let (unit, rest) = found.min_by_key(|(_, rest)| rest.len())?;
    let goes_on = |next: char| next.is_alphabetic() || next == '/' || matches!(next, '²' | '³');
    (!rest.starts_with(goes_on)).then(|| (unit, rest.trim_start()))
}

/// An amount, as some text gives it.
pub struct Quantity {
    pub size: f64,
    pub unit: Option<&'static MeasureUnit>,
    /// Whether the text says nothing else.
    pub is_whole_text: bool,
}

/// The amount that `text` starts with. `5 ft 11 in` and `1:45:00` are one amount each. There is none if other
/// words follow a bare number, since those may be a unit that is not known here.
pub fn quantity(text: &str, notation: Notation) -> Option<Quantity> {
    let found = |size, unit, rest: &str| Some(Quantity { size, unit, is_whole_text: rest.is_empty() });
    if let Some(seconds) = clock_time(text) {
        return found(seconds, MeasureUnit::named("second"), "");
    }
    if let Some((currency, rest)) = leading_unit(text).filter(|(unit, _)| unit.is_currency()) {
        let (number, rest) = notation.leading_number(rest)?;
        // A single letter, as in `$5m`, may be a scale.
        let is_in_doubt = rest.split(' ').next().is_some_and(|word| word.len() == 1 || word.starts_with('–'));
        return found(number.value(), Some(currency), rest).filter(|_| !is_in_doubt);
    }
    let (number, rest) = notation.leading_number(text)?;
    let mut size = number.value();
    let Some((unit, mut rest)) = leading_unit(rest) else { return found(size, None, rest).filter(|_| rest.is_empty()) };
    let mut smallest = unit;
    while let Some((number, after)) = notation.leading_number(rest) {
        let Some((next, after)) = leading_unit(after) else { break };
        if next.dimension != unit.dimension || next.factor >= smallest.factor || next.offset != 0.0 {
            break;
        }
        size += next.convert(number.value(), unit);
        smallest = next;
        rest = after;
    }
    found(size, Some(unit), rest)
}

/// A number to twelve significant digits, which hides the rounding errors of a conversion.
pub fn rounded(number: f64) -> String {
    format!("{number:.11e}").parse::<f64>().unwrap_or(number).to_string()
}

/// The seconds of `m:ss` or `h:mm:ss`.
fn clock_time(text: &str) -> Option<f64> {
    let (first, rest) = text.split_once(':')?;
    let sixtieths = rest.split(':').map(|part| part.parse::<u8>().ok().filter(|&it| it < 60 && part.len() == 2));
    let sixtieths: Vec<u8> = sixtieths.collect::<Option<_>>().filter(|parts: &Vec<u8>| parts.len() <= 2)?;
    Some(sixtieths.iter().fold(f64::from(first.parse::<u32>().ok()?), |sum, &part| sum * 60.0 + f64::from(part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_with_their_units() {
        let standard = |text| {
            let Quantity { size: amount, unit, .. } = quantity(text, Notation::of("en"))?;
            let to = MeasureUnit::standard(unit?.dimension)?;
            Some(format!("{:.2} {}", unit?.convert(amount, to), if to.is_currency() { unit?.name } else { to.name }))
        };
        assert_eq!(standard("5 ft 11 in").unwrap(), "1.80 metre");
        assert_eq!(standard("891.7km2").unwrap(), "891700000.00 squareMetre");
        assert_eq!(standard("−40 °F").unwrap(), "233.15 kelvin");
        assert_eq!(standard("1:02:03").unwrap(), "3723.00 second");
        assert_eq!(standard("€41.3 billion").unwrap(), "41300000000.00 euro");
        assert_eq!(["3 cubits", "3 months", "10–20 m", "2 m/min"].map(standard), [const { None }; 4]);
    }
}
