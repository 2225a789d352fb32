//! The list of hosts whose owners opted out.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, bail};

use crate::io::input;
use crate::iri::{self, Iri};

/// Hosts that are never asked, with their subdomains.
#[derive(Debug, Default)]
pub struct Exclusions(pub BTreeSet<String>);

impl Exclusions {
    /// Reads a list, or a table, of hosts or URLs.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        input::open(path)?.text().read_to_end(&mut bytes)?;
        Self::parse(&bytes, &input::name(path).to_string())
    }

    fn parse(bytes: &[u8], file: &str) -> Result<Self> {
        let (mut hosts, mut heading) = (BTreeSet::new(), None);
        for (number, line) in (1..).zip(input::lines(bytes)) {
            let line = String::from_utf8_lossy(line);
            let words = line.split([',', ';', '\t', ' ', '"', '\u{a0}', '|']).filter(|word| !word.is_empty());
            let words: Vec<_> = words.take_while(|word| !word.starts_with('#')).collect();
            let found: Vec<_> = words.iter().filter_map(|word| host(word)).collect();
            if found.is_empty() && !words.is_empty() {
                // A title and a header may stand above the first host. Below it, this would be an opt-out that was lost.
                heading = Some(format!(
                    "{file}, line {number}: \"{:.80}\" names no host; write one host a line, and # before a comment",
                    line.trim()
                ));
                if !hosts.is_empty() {
                    bail!(heading.unwrap_or_default());
                }
            }
            hosts.extend(found);
        }
        match heading {
            Some(complaint) if hosts.is_empty() => bail!(complaint),
            _ => Ok(Self(hosts)),
        }
    }

    /// Whether the list names this host or a domain above it.
    pub fn covers(&self, host: &str) -> bool {
        !self.0.is_empty()
            && std::iter::successors(Some(host), |name| Some(name.split_once('.')?.1)).any(|name| self.0.contains(name))
    }
}

fn host(word: &str) -> Option<String> {
    let word = word.trim_matches(['<', '>', '\'']).trim_start_matches(['*', '.']);
    let url = match word.contains("://") {
        true => Iri::parse(word).ok()?,
        false if word.contains('@') => return None,
        false => Iri::parse(&format!("http://{word}")).ok()?,
    };
    // A date or a number reads as an address too, but not as itself.
    let plausible =
        if iri::address(url.host()).is_some() { word.contains(url.host()) } else { url.host().contains('.') };
    plausible.then(|| url.host().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_sheets_give_the_same_hosts() {
        let forms = [
            "a.test\nb.test\n",
            "# asked us\r\n*.A.test  # by mail\r\n\r\n<https://b.test:8443/x>",
            "Opt-outs\nhost;since;by\n\"a.test.\";01.02.2024;x@c.test\n;;\nb.test;;",
        ];
        for form in forms {
            assert_eq!(Vec::from_iter(Exclusions::parse(form.as_bytes(), "f").unwrap().0), ["a.test", "b.test"]);
        }
    }

    #[test]
    fn a_line_without_a_host_is_named() {
        assert!(Exclusions::parse(b"a.test\nb test\n", "f").unwrap_err().to_string().starts_with("f, line 2"));
        assert!(Exclusions::parse(b"nothing here\n", "f").is_err());
    }

    #[test]
    fn subdomains_are_covered() {
        let list = Exclusions::parse(b"a.test", "f").unwrap();
        assert!(list.covers("a.test") && list.covers("www.a.test") && !list.covers("ba.test"));
    }
}
