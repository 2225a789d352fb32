//! The values of the column `hops.purpose`.

use serde::{Deserialize, Serialize};

use super::table::{Cell, ColumnBuilder, ColumnValues, Kind, Text};

/// Why an exchange was made.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::Display,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// The IRI itself.
    #[default]
    Fetch,
    /// The target of a 3xx.
    Redirect,
    /// The target of a Refresh header or a `meta` refresh.
    Refresh,
    /// The target of a link to RDF.
    Alternate,
    /// The same URL again, after a 429, a 503 or a failed attempt.
    Retry,
    /// A check of a CDIRI candidate.
    Validate,
    /// A name that cannot exist, whose answer shows what the host's "not found" looks like.
    Control,
    /// A robots.txt.
    Robots,
    /// A JSON-LD context.
    Context,
    /// An intermediate certificate that a server left out.
    Issuer,
}

impl Purpose {
    /// Whether the exchange is part of the IRI's own chain.
    pub fn is_own(self) -> bool {
        matches!(self, Self::Fetch | Self::Redirect | Self::Refresh | Self::Alternate | Self::Retry)
    }
}

impl<'a> Cell<'a> for Purpose {
    const KIND: Kind = Kind::Text;

    #[inline]
    fn put(&self, builder: &mut ColumnBuilder) {
        Text::Borrowed(self.into()).put(builder);
    }

    #[inline]
    fn get(values: &'a ColumnValues, index: usize) -> Option<Self> {
        <Text as Cell>::get(values, index)?.parse().ok()
    }
}
