//! A wiki's namespaces, and the titles of its pages.

/// The namespace of articles.
pub const MAIN: i32 = 0;
/// The namespace of images and other files.
pub const FILE: i32 = 6;
/// The namespace of templates.
pub const TEMPLATE: i32 = 10;
/// The namespace of categories.
pub const CATEGORY: i32 = 14;

/// MediaWiki's limit on a title.
const MAX_TITLE_BYTES: usize = 255;

/// Names that work on every wiki, beside its own.
const CANONICAL: [(&str, i32); 9] = [
    ("Category", CATEGORY),
    ("Template", TEMPLATE),
    ("File", FILE),
    ("Image", FILE),
    ("Media", -2),
    ("Special", -1),
    ("Project", 4),
    ("WP", 4),
    ("Help", 12),
];

/// Prefixes that lead to other wikis. Language codes are told by their form.
const OTHER_WIKIS: &str = "b c commons d doi m meta mw n q s species v voy w wikibooks wikidata wikinews wikipedia \
    wikiquote wikisource wikispecies wikiversity wikivoyage wikt wiktionary simple";

/// A dump does not list the other names of its file namespace, such as the German `Bild`, so files are also told by these.
const FILE_ENDINGS: [&str; 9] = [".jpg", ".jpeg", ".png", ".svg", ".gif", ".tif", ".ogg", ".webm", ".pdf"];

/// What a dump says about its wiki.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// The address of the main page.
    pub base: String,
    /// The content's language tag.
    pub language: String,
    /// The name and number of each namespace.
    pub namespaces: Vec<(String, i32)>,
    /// Whether a title may start with a small letter. Most wikis capitalise it.
    pub is_case_sensitive: bool,
}

/// A page of this wiki.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Title {
    /// The number of its namespace.
    pub namespace: i32,
    /// The rest of its title in normal form, with spaces.
    pub name: String,
}

impl Site {
    /// The page that a link's target names; none for a section of the same page, another wiki, or no valid title.
    pub fn title(&self, target: &str) -> Option<Title> {
        let target = percent_encoding::percent_decode_str(target).decode_utf8().unwrap_or(target.into());
        let target = html_escape::decode_html_entities(&target);
        let target = target.split('#').next()?.trim().trim_start_matches(':');
        let target = target.replace(['\u{200E}', '\u{200F}'], "");
        let words =
            target.split(|letter: char| letter == '_' || letter.is_whitespace()).filter(|word| !word.is_empty());
        let target = itertools::join(words, " ");
        let (mut namespace, name) = self.split_namespace(&target);
        if let Some((prefix, _)) = name.split_once(':').filter(|_| namespace == MAIN) {
            if is_other_wiki(prefix) {
                return None;
            }
            if FILE_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending)) {
                namespace = FILE;
            }
        }
        let first = name.chars().next()?;
        let is_illegal = |letter: char| "<>[]|{}".contains(letter) || letter.is_control();
        if name.len() > MAX_TITLE_BYTES || name.contains(is_illegal) {
            return None;
        }
        // MediaWiki leaves a letter such as ß alone, whose capital would be two.
        let capital = Some(first.to_uppercase()).filter(|capital| capital.len() == 1 && !self.is_case_sensitive);
        let first_letter = capital.and_then(|mut capital| capital.next()).unwrap_or(first);
        Some(Title { namespace, name: format!("{first_letter}{}", &name[first.len_utf8()..]) })
    }

    /// The wiki's own name of a namespace.
    pub fn namespace_name(&self, number: i32) -> &str {
        self.all_namespaces().find(|(_, known)| *known == number).map_or("", |(name, _)| name)
    }

    /// A title's namespace, and the rest of it.
    pub(super) fn split_namespace<'a>(&self, title: &'a str) -> (i32, &'a str) {
        let named = title.split_once(':').and_then(|(prefix, rest)| {
            let prefix = prefix.trim().to_lowercase();
            let is_named = |name: &str| name.chars().flat_map(char::to_lowercase).eq(prefix.chars());
            Some((self.all_namespaces().find(|(name, _)| is_named(name))?.1, rest.trim_start()))
        });
        named.unwrap_or((MAIN, title))
    }

    fn all_namespaces(&self) -> impl Iterator<Item = (&str, i32)> {
        self.namespaces.iter().map(|(name, number)| (name.as_str(), *number)).chain(CANONICAL)
    }
}

fn is_other_wiki(prefix: &str) -> bool {
    let language = prefix.split('-').next().unwrap_or_default();
    let is_language = matches!(language.len(), 2 | 3) && prefix.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-'));
    is_language || OTHER_WIKIS.split(' ').any(|name| name.eq_ignore_ascii_case(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_become_titles() {
        let site = Site { namespaces: vec![("Kategorie".into(), CATEGORY)], ..Site::default() };
        let title = |target| site.title(target).map(|title| (title.namespace, title.name));
        assert_eq!(title(" über_ A%26B&amp;C#x"), Some((MAIN, "Über A&B&C".into())));
        assert_eq!(title("CSI: Miami"), Some((MAIN, "CSI: Miami".into())));
        assert_eq!(title("kategorie : fluss"), Some((CATEGORY, "Fluss".into())));
        assert_eq!(title(":Category:Fluss"), Some((CATEGORY, "Fluss".into())));
        assert_eq!(title("Bild:A.JPG").unwrap().0, FILE);
        assert_eq!(["#x", "fr:Paris", ":wikt:word", "a{b"].map(title), [const { None }; 4]);
    }
}
