//! robots.txt, by RFC 9309, with Crawl-delay.

use std::time::Duration;

use crate::iri;

/// RFC 9309 asks that at least 500 KiB be read.
pub const MAX_BYTES: u64 = 512 << 10;
const TOKEN: &str = "ldhealth";
const LONGEST_DELAY: Duration = Duration::from_secs(366 * 86_400);

/// The rules of one origin that apply to us. The default allows all.
#[derive(Debug, Default)]
pub struct Rules {
    /// Patterns with whether they allow, the one that wins first.
    patterns: Vec<(Box<str>, bool)>,
    pub crawl_delay: Duration,
}

impl Rules {
    /// Reads the groups that name us or, if none does, those for `*`.
    pub fn parse(body: &[u8]) -> Self {
        let text = String::from_utf8_lossy(body);
        let (mut ours, mut anyones) = (None::<Self>, None::<Self>);
        let (mut for_us, mut for_anyone, mut in_rules) = (false, false, false);
        for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
            let Some((field, value)) = line.split('#').next().and_then(|line| line.split_once(':')) else { continue };
            let (field, value) = (field.trim().to_ascii_lowercase(), value.trim());
            if field == "user-agent" {
                if std::mem::take(&mut in_rules) {
                    (for_us, for_anyone) = (false, false);
                }
                let token = value.split(|c: char| !c.is_ascii_alphabetic() && c != '-' && c != '_').next();
                for_us |= token.is_some_and(|token| token.eq_ignore_ascii_case(TOKEN));
                for_anyone |= value.split_whitespace().next() == Some("*");
            }
            // Other records, Crawl-delay among them, do not end a group's list of agents.
            in_rules |= matches!(field.as_str(), "allow" | "disallow");
            for (applies, rules) in [(for_us, &mut ours), (for_anyone, &mut anyones)] {
                if applies {
                    rules.get_or_insert_default().add(&field, value);
                }
            }
        }
        let mut rules = ours.or(anyones).unwrap_or_default();
        rules.patterns.sort_by_key(|(pattern, allows)| std::cmp::Reverse((pattern.len(), *allows)));
        rules.patterns.shrink_to_fit();
        rules
    }

    fn add(&mut self, field: &str, value: &str) {
        match field {
            "allow" | "disallow" if !value.is_empty() => {
                self.patterns.push((iri::normalize_escapes(value).into(), field == "allow"))
            }
            "crawl-delay" => {
                let delay = value.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                self.crawl_delay = self.crawl_delay.max(delay.unwrap_or_default().min(LONGEST_DELAY));
            }
            _ => {}
        }
    }

    /// Whether a path with its query, in normal form, may be asked for.
    pub fn allows(&self, target: &str) -> bool {
        target == "/robots.txt"
            || self.patterns.iter().find(|(pattern, _)| matches(pattern, target)).is_none_or(|(_, allows)| *allows)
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
        let rules = Rules::parse(robots.as_bytes());
        targets.split(' ').filter(|target| rules.allows(target)).collect::<Vec<_>>().join(" ")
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
    fn only_a_sound_crawl_delay_counts() {
        for (value, millis) in [("1.5", 1500), ("inf", 0), ("-1", 0), ("soon", 0)] {
            assert_eq!(
                Rules::parse(format!("User-agent: *\nCrawl-delay: {value}").as_bytes()).crawl_delay.as_millis(),
                millis
            );
        }
    }
}
