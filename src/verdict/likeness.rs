//! Whether two bodies are the same page, but for the name that was asked for, a time or an advertisement.
//!
//! Pages of one site share their menus, so having most words in common proves nothing. Two pages are the same
//! only if all that differs is explained.

use foldhash::{HashMap, HashSet};
use percent_encoding::percent_decode_str;

use super::content::BodyContent;

/// Longer texts are the same only if their digests are.
const TEXT_BYTES: usize = 64 << 10;
/// The most words with digits, such as those of a time and a request's ID, that may differ.
const CHANGING_NUMBERS: usize = 12;

/// The words of a body.
#[derive(Debug, Default)]
pub(super) struct Wording {
    digest: Option<u128>,
    is_page: bool,
    title: String,
    /// In lower case. None if the body is not text, or too long.
    text: Option<String>,
    /// The sources of images and frames, and the like. Their digits matter.
    details: String,
}

/// How a page compares with a control.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Likeness {
    Same,
    /// They share their title and most words. Only a second control can tell whether the rest is noise.
    Close,
    Different,
}

/// How often each word occurs, and whether it is a number that may change.
type Bag<'a> = HashMap<(&'a str, bool), usize>;

impl Wording {
    pub fn new(content: &BodyContent) -> Self {
        let page = content.webpage.as_deref();
        let text = page.map(|page| &page.text).or(content.short_text.as_ref()).or(content.short_rdf.as_ref());
        let text = text.filter(|text| text.len() <= TEXT_BYTES);
        Self {
            digest: content.digest,
            is_page: page.is_some(),
            title: content.title.to_lowercase(),
            text: text.map(|text| format!("{text}\n{}", content.literals).to_lowercase()),
            details: page.map(|page| page.details.to_lowercase()).unwrap_or_default(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.title.len() + self.text.as_ref().map_or(0, String::len) + self.details.len()
    }

    pub fn contains(&self, word: &str) -> bool {
        [&self.title, &self.details].into_iter().chain(&self.text).any(|text| text.contains(word))
    }

    /// Compares this page with a control, leaving out the words of `echoed`.
    pub fn compare(&self, control: &Self, echoed: &str) -> Likeness {
        if self.digest == control.digest && self.details == control.details {
            return Likeness::Same;
        }
        let echoed: HashSet<_> = words(echoed).collect();
        let title = |wording: &'_ Self| words(&wording.title).filter(|word| !echoed.contains(word)).collect::<String>();
        let Some((ours, theirs)) = self.bag(&echoed).zip(control.bag(&echoed)) else { return Likeness::Different };
        if self.is_page != control.is_page || title(self) != title(control) {
            return Likeness::Different;
        }
        let (added, added_numbers) = surplus(&ours, &theirs);
        let (missing, missing_numbers) = surplus(&theirs, &ours);
        let are_only_numbers = (added, missing) == (added_numbers, missing_numbers)
            && (added == 0) == (missing == 0)
            && added.max(missing) <= CHANGING_NUMBERS;
        let total = |bag: &Bag| bag.values().sum::<usize>();
        match self.is_page {
            _ if added + missing == 0 => Likeness::Same,
            true if are_only_numbers => Likeness::Same,
            true if added * 3 <= total(&ours) && missing * 3 <= total(&theirs) => Likeness::Close,
            _ => Likeness::Different,
        }
    }

    /// Whether this page has what two controls share, and adds at most twice as much to it as they do.
    pub fn varies_like(&self, first: &Self, second: &Self, echoed: &str) -> bool {
        let echoed: HashSet<_> = words(echoed).collect();
        let [Some(ours), Some(first), Some(second)] = [self, first, second].map(|wording| wording.bag(&echoed)) else {
            return false;
        };
        let shared: Bag =
            first.iter().filter_map(|(word, count)| Some((*word, *count.min(second.get(word)?)))).collect();
        let in_words = |(all, numbers): (usize, usize)| all - numbers;
        let noise = in_words(surplus(&first, &shared)).max(in_words(surplus(&second, &shared)));
        // Two changing texts may share a few words by chance, which a third then lacks.
        noise > 0 && in_words(surplus(&shared, &ours)) <= noise / 3 && in_words(surplus(&ours, &shared)) <= 2 * noise
    }

    fn bag(&self, echoed: &HashSet<&str>) -> Option<Bag<'_>> {
        let text = words(self.text.as_ref()?).map(|word| (word, word.bytes().any(|byte| byte.is_ascii_digit())));
        let details = self.details.lines().flat_map(|line| words(line.split('?').next().unwrap_or_default()));
        let mut bag = Bag::default();
        for word in text.chain(details.map(|word| (word, false))).filter(|(word, _)| !echoed.contains(word)) {
            *bag.entry(word).or_default() += 1;
        }
        Some(bag)
    }
}

/// The ways in which a page may repeat these URLs.
pub(super) fn spellings(urls: &[&str]) -> String {
    let spell = |url: &&str| format!("{url} {} ", percent_decode_str(url).decode_utf8_lossy());
    urls.iter().map(spell).collect::<String>().to_lowercase()
}

/// How many words `bag` has beyond those of `other`, and how many of them are numbers.
fn surplus<'a>(bag: &Bag<'a>, other: &Bag<'a>) -> (usize, usize) {
    bag.iter().fold((0, 0), |(all, numbers), (word, count)| {
        let more = count.saturating_sub(other.get(word).copied().unwrap_or(0));
        (all + more, numbers + if word.1 { more } else { 0 })
    })
}

/// Runs of letters and digits. In scripts that have no spaces, each character is a word.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_unspaced = |c: char| matches!(c, '\u{e00}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}');
    let runs = text.split(|c: char| !c.is_alphanumeric()).flat_map(move |run| run.split_inclusive(is_unspaced));
    runs.flat_map(move |run| {
        let (start, last) = run.split_at(run.trim_end_matches(is_unspaced).len());
        [start, last].into_iter().filter(|word| !word.is_empty())
    })
}
