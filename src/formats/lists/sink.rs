//! What the readers hand their IRIs to.

use anyhow::Result;

/// Something in a file that its owner should hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub(crate) enum Remark {
    #[strum(to_string = "not UTF-8")]
    NotUtf8,
    #[strum(to_string = "not valid RDF")]
    BadRdf,
    #[strum(to_string = "not valid JSON")]
    BadJson,
    #[strum(to_string = "not a valid BibTeX entry")]
    BadEntry,
    #[strum(to_string = "not a line of a CDX index")]
    BadIndexLine,
    #[strum(to_string = "an entry with a link, but not in url, \\url or doi")]
    LinkElsewhere,
    #[strum(to_string = "a link in code, or to an image")]
    CodeOrImage,
    #[strum(to_string = "a string that starts with an IRI and goes on as prose")]
    Prose,
    #[strum(to_string = "a row too short to have the column")]
    ShortRow,
    #[strum(to_string = "a row with more cells than its header, so that its IRI may be cut (put the IRI in quotes)")]
    AmbiguousRow,
    #[strum(to_string = "an IRI was taken from a row with more cells than its header")]
    WideRow,
    #[strum(to_string = "text beside an IRI was cut off")]
    CutOff,
    #[strum(to_string = "a space was kept as part of an IRI")]
    SpaceKept,
    #[strum(to_string = "a final comma or semicolon was kept as part of an IRI")]
    SeparatorKept,
    #[strum(to_string = "two IRIs with no space between them were taken apart")]
    TakenApart,
    #[strum(to_string = "an IRI was kept whole, though its query may run into a second IRI")]
    KeptTogether,
    #[strum(to_string = "a bare host name was taken as its http root")]
    HostName,
    #[strum(to_string = "a sitemap index named a sitemap, whose own pages are not read")]
    OtherSitemap,
    #[strum(to_string = "a field was not UTF-8, and has \u{fffd} for its other bytes")]
    FieldNotUtf8,
    #[strum(to_string = "a field was cut to 10,000 bytes")]
    FieldCut,
}

impl Remark {
    /// Whether something was left out. Otherwise it was taken, but not quite as it stood.
    pub(crate) fn is_skip(self) -> bool {
        self < Self::WideRow
    }
}

/// Adds some IRIs. It must not use rayon.
pub(crate) type AddLinks<'a> = &'a mut dyn FnMut(&mut dyn Links) -> Result<()>;

/// Takes the IRIs of one file, from any number of threads.
pub(crate) trait LinkSink: Sync {
    /// Lends `fill` a receiver, which is worth making for some thousands of IRIs or more.
    fn batch(&self, fill: AddLinks<'_>) -> Result<()>;
}

/// One thread's receiver of IRIs.
pub(crate) trait Links {
    /// Adds what should be an IRI. `original` is the input's own spelling of it.
    fn add_as(&mut self, iri: &str, original: &str);

    /// Counts something that was skipped or changed.
    fn remark(&mut self, remark: Remark, count: u64, example: Option<&str>);

    /// Starts the record with this number in its file. Its fields come next, and then its IRIs.
    fn begin_record(&mut self, row: u64);

    /// Gives the open record a field.
    fn field(&mut self, name: &str, value: &str);

    /// Ends the open record, if there is one.
    fn end_record(&mut self);

    /// Adds what should be an IRI.
    fn add(&mut self, iri: &str) {
        self.add_as(iri, iri);
    }

    /// Counts one thing that was skipped or changed.
    fn note(&mut self, remark: Remark, example: &str) {
        self.remark(remark, 1, Some(example));
    }

    /// The text of `bytes`. If they are not UTF-8, they are counted as skipped.
    fn utf8<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a str> {
        let text = simdutf8::basic::from_utf8(bytes).ok();
        if text.is_none() {
            self.note(Remark::NotUtf8, &String::from_utf8_lossy(bytes));
        }
        text
    }

    /// As [`Self::field`], for a value that may not be UTF-8.
    fn raw_field(&mut self, name: &str, value: &[u8]) {
        if let Ok(value) = simdutf8::basic::from_utf8(value) {
            return self.field(name, value);
        }
        let value = String::from_utf8_lossy(value);
        self.note(Remark::FieldNotUtf8, &value);
        self.field(name, &value);
    }
}
