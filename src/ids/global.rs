//! Global IRIs: a namespace, then a cluster's ID in Bitcoin's base58.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A singleton ID or a cluster ID. IDs count from 1 without gaps.
pub type Id = u32;

/// The start of every global IRI.
///
/// ```
/// let namespace: ldhealth::identity::Namespace = "https://id.test/".parse()?;
/// assert_eq!(namespace.iri(1_045_567), "https://id.test/6Mp2");
/// assert_eq!(namespace.id("https://id.test/2wD4j"), Some(21_893_128));
/// # Ok::<(), String>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Namespace(String);

impl Namespace {
    /// The text that IDs are appended to.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The global IRI of a cluster.
    pub fn iri(&self, id: Id) -> String {
        let mut iri = String::new();
        self.append(id, &mut iri);
        iri
    }

    /// Appends the global IRI of a cluster to `text`.
    #[inline]
    pub fn append(&self, id: Id, text: &mut String) {
        text.push_str(&self.0);
        append_base58(id, text);
    }

    /// The ID in a global IRI; none for any other text.
    pub fn id(&self, iri: &str) -> Option<Id> {
        from_base58(iri.strip_prefix(&self.0)?)
    }
}

/// `bs58` encodes byte strings of any length, which takes several times as long as dividing one number.
#[inline]
fn append_base58(mut id: Id, text: &mut String) {
    const ALPHABET: &[u8; 58] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
    let mut digits = [0; 6];
    let mut start = digits.len();
    while id > 0 {
        start -= 1;
        digits[start] = ALPHABET[(id % 58) as usize];
        id /= 58;
    }
    text.extend(digits[start..].iter().copied().map(char::from));
}

/// The digits that follow the namespace in an ID's global IRI.
pub fn to_base58(id: Id) -> String {
    let mut digits = String::new();
    append_base58(id, &mut digits);
    digits
}

/// The ID that [`to_base58`] spells so; none for any other text.
pub fn from_base58(digits: &str) -> Option<Id> {
    let mut bytes = [0; size_of::<Id>()];
    let length = bs58::decode(digits).onto(&mut bytes).ok()?;
    (bytes[0] != 0).then(|| bytes[..length].iter().fold(0, |id, &byte| id << 8 | Id::from(byte)))
}

impl Default for Namespace {
    fn default() -> Self {
        Self("urn:ldhealth:id:".into())
    }
}

impl TryFrom<String> for Namespace {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match oxiri::Iri::parse(format!("{text}z")) {
            Ok(_) => Ok(Self(text)),
            Err(error) => Err(format!("expected the start of an IRI, such as https://example.org/id/ ({error})")),
        }
    }
}

impl FromStr for Namespace {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_come_back_from_their_iris() {
        let namespace = Namespace::default();
        for (id, digits) in [(1, "2"), (57, "z"), (58, "21"), (21_893_128, "2wD4j"), (Id::MAX, "7YXq9G")] {
            let iri = format!("urn:ldhealth:id:{digits}");
            assert_eq!((namespace.iri(id), namespace.id(&iri)), (iri, Some(id)));
        }
        assert!((1..4000).all(|id| from_base58(&to_base58(id)) == Some(id)));
        for digits in ["", "1", "12", "0", "zzzzzzz"] {
            assert_eq!(namespace.id(&format!("urn:ldhealth:id:{digits}")), None, "{digits}");
        }
    }
}
