//! robots.txt, by RFC 9309, with Crawl-delay.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::overflow::{Extent, OverflowFile};
use crate::iri;

/// RFC 9309 asks that at least 500 KiB be read.
pub const MAX_BYTES: u64 = 512 << 10;
/// More patterns than this are kept on disk, since tens of thousands of origins are remembered at once.
const BYTES_IN_MEMORY: usize = 2 << 10;
const TOKEN: &str = "ldhealth";
const LONGEST_DELAY: Duration = Duration::from_secs(366 * 86_400);
const ALLOW: char = '+';
const DISALLOW: char = '-';

/// Path patterns, one a line, each after [`ALLOW`] or [`DISALLOW`].
#[derive(Debug, Clone, Default)]
enum Patterns {
    #[default]
    None,
    InMemory(Arc<str>),
    OnDisk(Extent),
}

/// The rules of one origin that apply to us. The default allows all.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    patterns: Patterns,
    pub crawl_delay: Duration,
}

/// What the file says to one agent: to us by name, or to `*`.
#[derive(Default)]
struct AgentRules {
    is_named: bool,
    /// Whether the current group names it. Only a rule ends a group's list of agents.
    is_in_group: bool,
    /// Whether the latest run of User-agent lines names it.
    is_in_latest_run: bool,
    patterns: String,
    crawl_delay: Option<Duration>,
}

impl AgentRules {
    fn add(&mut self, field: &str, value: &str) {
        match field {
            "allow" | "disallow" if self.is_in_group && !value.is_empty() => {
                let (path, anchor) = value.strip_suffix('$').map_or((value, ""), |path| (path, "$"));
                self.patterns.push(if field == "allow" { ALLOW } else { DISALLOW });
                self.patterns.extend([&iri::normalize_escapes(path).replace('$', "%24"), anchor, "\n"]);
            }
            "crawl-delay" if self.is_in_latest_run => {
                let delay = value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                self.crawl_delay = self.crawl_delay.max(delay.map(|delay| delay.min(LONGEST_DELAY)));
            }
            _ => {}
        }
    }
}

impl Rules {
    /// Reads the groups that name us or, if none does, those for `*`. Only writing to `overflow` can fail.
    pub fn parse(body: &[u8], overflow: &OverflowFile) -> Result<Self> {
        // What is left of a line that was cut off could forbid far more than the whole line does.
        let cut_at = memchr::memrchr2(b'\n', b'\r', body).filter(|_| body.len() as u64 >= MAX_BYTES);
        let text = String::from_utf8_lossy(&body[..cut_at.unwrap_or(body.len())]);
        let mut agents: [AgentRules; 2] = Default::default();
        let mut group_has_rules = false;
        let mut follows_agent = false;
        for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
            let Some((field, value)) = line.split('#').next().and_then(|line| line.split_once(':')) else { continue };
            let field = field.trim().to_ascii_lowercase();
            let value = value.trim();
            if field == "user-agent" {
                let token = value.split(|c: char| !c.is_ascii_alphabetic() && c != '-' && c != '_').next();
                let names_us = token.is_some_and(|token| token.eq_ignore_ascii_case(TOKEN));
                let names_anyone = value.split_whitespace().next() == Some("*");
                for (agent, is_named) in agents.iter_mut().zip([names_us, names_anyone]) {
                    agent.is_named |= is_named;
                    agent.is_in_group = is_named || (agent.is_in_group && !group_has_rules);
                    agent.is_in_latest_run = is_named || (agent.is_in_latest_run && follows_agent);
                }
                group_has_rules = false;
            }
            follows_agent = field == "user-agent";
            group_has_rules |= matches!(field.as_str(), "allow" | "disallow");
            agents.iter_mut().for_each(|agent| agent.add(&field, value));
        }
        let [ours, anyones] = agents;
        let crawl_delay = ours.crawl_delay.or(anyones.crawl_delay).unwrap_or_default();
        let text = if ours.is_named { ours.patterns } else { anyones.patterns };
        let patterns = match text.len() {
            0 => Patterns::None,
            1..=BYTES_IN_MEMORY => Patterns::InMemory(text.into()),
            _ => Patterns::OnDisk(overflow.put_bytes(text.as_bytes())?),
        };
        Ok(Self { patterns, crawl_delay })
    }

    /// Whether a path with its query, in normal form, may be asked for.
    pub fn allows(&self, target: &str, overflow: &OverflowFile) -> Result<bool> {
        let text: Cow<str> = match &self.patterns {
            _ if target == "/robots.txt" => return Ok(true),
            Patterns::None => return Ok(true),
            Patterns::InMemory(text) => Cow::Borrowed(text),
            Patterns::OnDisk(extent) => String::from_utf8(overflow.get_bytes(*extent)?)?.into(),
        };
        // A pattern can name these two characters only by their escapes.
        let target = target.replace('*', "%2A").replace('$', "%24");
        let matching = text.lines().filter(|line| matches(&line[1..], &target));
        // The longest pattern wins, and an Allow wins a tie.
        Ok(matching.map(|line| (line.len(), line.starts_with(ALLOW))).max().is_none_or(|(_, allows)| allows))
    }
}

fn matches(pattern: &str, target: &str) -> bool {
    let (pattern, anchored) = pattern.strip_suffix('$').map_or((pattern, false), |pattern| (pattern, true));
    let mut pieces = pattern.split('*');
    let Some(mut rest) = pieces.next().and_then(|first| target.strip_prefix(first)) else { return false };
    let Some(last) = pieces.next_back() else { return !anchored || rest.is_empty() };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else { return false };
        rest = after;
    }
    if anchored { rest.ends_with(last) } else { rest.contains(last) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(robots: &str, targets: &str) -> String {
        let overflow = OverflowFile::new(&std::env::temp_dir());
        let rules = Rules::parse(robots.as_bytes(), &overflow).unwrap();
        targets.split(' ').filter(|target| rules.allows(target, &overflow).unwrap()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_longest_match_wins_and_allow_wins_a_tie() {
        let robots =
            "User-agent: *\nDisallow: /a\nAllow: /a/*.ttl$\nDisallow: /b\nAllow: /b\nDisallow: /*?*x=\nDisallow:";
        assert_eq!(allowed(robots, "/ /a /a/1.ttl /a/1.ttl.gz /b /c?y=1&x=2 /A"), "/ /a/1.ttl /b /A");
    }

    #[test]
    fn our_groups_replace_the_general_one() {
        let robots = "\u{feff}user-agent: *\rdisallow: /\r\rUSER-AGENT: other\rUser-agent: LDHealth/2 # us\rDisallow: /x\rUser-agent: ldhealth\rDisallow: /y";
        assert_eq!(allowed(robots, "/x /y /z"), "/z");
        assert_eq!(allowed("User-agent: ldhealthy\nDisallow: /", "/x"), "/x");
        assert_eq!(allowed("User-agent: *\nDisallow: /\nUser-agent: ldhealth\nDisallow:", "/x"), "/x");
    }

    #[test]
    fn patterns_compare_in_normal_form() {
        assert_eq!(
            allowed("User-agent: *\nDisallow: /%7euser\nDisallow: /café\nDisallow: /a[", "/~user /caf%C3%A9 /a%5B1 /b"),
            "/b"
        );
    }

    #[test]
    fn an_escaped_star_or_dollar_is_itself() {
        let robots = "User-agent: *\nDisallow: /a-%2A.html\nDisallow: /b%24\nDisallow: /c$d";
        assert_eq!(allowed(robots, "/a-*.html /a-x.html /b$ /b /c$d /c"), "/a-x.html /b /c");
    }

    #[test]
    fn a_long_file_is_read_from_disk() {
        let rules: String = (0..1000).map(|number| format!("Disallow: /private/{number}/\n")).collect();
        assert_eq!(allowed(&format!("User-agent: *\n{rules}"), "/private/999/x /private/1000/x"), "/private/1000/x");
    }

    #[test]
    fn a_line_that_the_size_limit_cuts_is_no_rule() {
        let robots = |comment: usize| format!("User-agent: *\n#{}\nDisallow: /", " ".repeat(comment));
        assert_eq!(allowed(&robots(MAX_BYTES as usize - robots(0).len()), "/a"), "/a");
        assert_eq!(allowed(&robots(0), "/a"), "");
    }

    fn crawl_delay(robots: &str) -> u128 {
        Rules::parse(robots.as_bytes(), &OverflowFile::new(&std::env::temp_dir())).unwrap().crawl_delay.as_millis()
    }

    #[test]
    fn only_a_sound_crawl_delay_counts() {
        for (value, millis) in [("1.5", 1500), ("inf", 0), ("-1", 0), ("soon", 0)] {
            assert_eq!(crawl_delay(&format!("User-agent: *\nCrawl-delay: {value}")), millis);
        }
    }

    #[test]
    fn a_crawl_delay_belongs_to_the_nearest_agents_above_it() {
        assert_eq!(crawl_delay("User-agent: *\nCrawl-delay: 1\n\nUser-agent: Other\nCrawl-delay: 120"), 1000);
        assert_eq!(crawl_delay("User-agent: Other\nCrawl-delay: 120\nUser-agent: *\nDisallow: /x"), 0);
        assert_eq!(crawl_delay("User-agent: *\nUser-agent: Other\nDisallow: /x\nCrawl-delay: 3"), 3000);
        assert_eq!(crawl_delay("User-agent: *\nCrawl-delay: 9\nUser-agent: ldhealth\nCrawl-delay: 2"), 2000);
    }
}
