//! The list of hosts and addresses whose owners opted out.

use std::collections::BTreeSet;
use std::io::Read;
use std::net::IpAddr;
use std::path::Path;

use anyhow::{Result, bail};
use ipnet::IpNet;

use crate::io::input;
use crate::iri::{self, Iri};

/// Hosts (with their subdomains), addresses and address blocks that are never asked.
#[derive(Debug)]
pub struct Exclusions {
    pub entries: BTreeSet<String>,
    /// The entries that are addresses or blocks, in order and with no overlap.
    blocks: Vec<IpNet>,
}

impl Exclusions {
    /// The entries of a list or table, if one is given, and those in `more`.
    pub fn load(path: Option<&Path>, more: &BTreeSet<String>) -> Result<Self> {
        let mut entries = more.clone();
        if let Some(path) = path {
            let mut bytes = Vec::new();
            input::open(path)?.text().read_to_end(&mut bytes)?;
            entries.extend(Self::parse(&bytes, &input::name(path).to_string())?.entries);
        }
        Ok(Self::new(entries))
    }

    fn new(entries: BTreeSet<String>) -> Self {
        let block = |entry: &String| entry.parse().ok().or_else(|| Some(iri::address(entry)?.to_canonical().into()));
        let mut blocks = IpNet::aggregate(&entries.iter().filter_map(block).collect());
        blocks.sort();
        Self { entries, blocks }
    }

    fn parse(bytes: &[u8], file: &str) -> Result<Self> {
        let mut hosts = BTreeSet::new();
        let mut heading = None;
        for (number, line) in (1..).zip(input::lines(bytes)) {
            let line = String::from_utf8_lossy(line);
            let words = line.split([',', ';', '\t', ' ', '"', '\u{a0}', '|']).filter(|word| !word.is_empty());
            let words: Vec<_> = words.take_while(|word| !word.starts_with('#')).collect();
            if let Some(word) = words.iter().find(|word| is_unreadable_block(word)) {
                bail!("{file}, line {number}: \"{word:.80}\" is no address block; write one as 192.0.2.0/24");
            }
            let found: Vec<_> = words.iter().filter_map(|word| entry(word)).collect();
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
            _ => Ok(Self::new(hosts)),
        }
    }

    /// Whether the list names this host or a domain above it.
    pub fn covers_host(&self, host: &str) -> bool {
        let mut names = std::iter::successors(Some(host), |name| Some(name.split_once('.')?.1));
        !self.entries.is_empty() && names.any(|name| self.entries.contains(name))
    }

    /// Whether the list names this address or a block that holds it.
    pub fn covers_address(&self, ip: IpAddr) -> bool {
        let after = self.blocks.partition_point(|block| block.network() <= ip);
        self.blocks[..after].last().is_some_and(|block| block.contains(&ip))
    }
}

/// Whether a word seems to mean several addresses, as `192.0.2.*` does, but is not a block.
fn is_unreadable_block(word: &str) -> bool {
    let is_numeric = word.bytes().all(|byte| byte.is_ascii_digit() || b".*-/".contains(&byte));
    let is_range = match word.split_once('/') {
        Some((start, length)) => {
            !length.is_empty() && (start.parse::<IpAddr>().is_ok() || is_numeric && start.contains('.'))
        }
        None => is_numeric && word.contains('.') && word.contains(['*', '-']),
    };
    is_range && (is_numeric || word.contains("::")) && word.parse::<IpNet>().is_err()
}

/// The host, address or block that a word names.
fn entry(word: &str) -> Option<String> {
    if let Ok(block) = word.parse::<IpNet>() {
        return Some(block.trunc().to_string());
    } else if let Ok(address) = word.parse::<IpAddr>() {
        return Some(address.to_string());
    }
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
            assert_eq!(Vec::from_iter(Exclusions::parse(form.as_bytes(), "f").unwrap().entries), ["a.test", "b.test"]);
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
        assert!(list.covers_host("a.test") && list.covers_host("www.a.test") && !list.covers_host("ba.test"));
    }

    #[test]
    fn addresses_and_blocks_are_covered_or_refused() {
        let list =
            Exclusions::parse(b"192.0.2.9/24\n198.51.100.7\n2001:db8::/48\nhttp://[2001:db8:1::1]/", "f").unwrap();
        let covers = |ip: &str| list.covers_address(ip.parse().unwrap());
        assert!(["192.0.2.0", "192.0.2.255", "198.51.100.7", "2001:db8::5", "2001:db8:1::1"].into_iter().all(covers));
        assert!(!["192.0.3.0", "198.51.100.8", "2001:db8:1::2"].into_iter().any(covers));
        for unclear in ["192.0.2.0/33", "192.0.2.*", "192.0.2.1-192.0.2.9", "192.0.2/24", "2001:db8::/129"] {
            assert!(Exclusions::parse(unclear.as_bytes(), "f").is_err(), "{unclear}");
        }
    }
}
