//! Declares a table's row type and its columns.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};

use super::cell::ColumnValues;
use super::column::{ColumnBuilder, Kind};

/// The type of a text column.
pub type Text<'a> = Cow<'a, str>;

/// One column of a table.
#[derive(Debug)]
pub struct Column {
    pub name: &'static str,
    pub kind: Kind,
    pub nullable: bool,
    pub description: &'static str,
}

/// What is known of a table without its row type.
#[derive(Debug)]
pub struct Layout {
    pub name: &'static str,
    pub description: &'static str,
    pub columns: &'static [Column],
    /// Text columns whose values seldom repeat, and gain nothing from a dictionary.
    pub unique: &'static [&'static str],
}

/// A row type, as [`table!`](crate::table) declares it.
pub trait Row {
    /// The same row, borrowing for another lifetime.
    type At<'a>;
    const LAYOUT: &'static Layout;
    #[doc(hidden)]
    fn put(row: &Self::At<'_>, builders: &mut [ColumnBuilder]);
    #[doc(hidden)]
    fn get(columns: &[ColumnValues], index: usize) -> Option<Self::At<'_>>;
}

/// Declares a row type with public fields, and its Parquet schema.
#[macro_export]
macro_rules! table {
    (
        name = $name:literal, unique = [$($unique:ident),*];
        $(#[doc = $about:literal])+ $(#[derive($($derive:ident),*)])?
        pub struct $row:ident<$a:lifetime> { $($(#[doc = $doc:literal])+ $field:ident: $type:ty,)+ }
    ) => {
        $(#[doc = $about])+
        #[derive(Debug, Clone, PartialEq $($(, $derive)*)?)]
        pub struct $row<$a> { $($(#[doc = $doc])+ pub $field: $type,)+ }

        const _: () = {
            use $crate::study::table::{ColumnBuilder, Cell, Column, Layout, Row, ColumnValues};
            impl<$a> Row for $row<$a> {
                type At<'b> = $row<'b>;
                const LAYOUT: &'static Layout = &Layout {
                    name: $name,
                    description: concat!($($about),+).trim_ascii(),
                    unique: &[$(stringify!($unique)),*],
                    columns: &[$(Column {
                        name: stringify!($field),
                        kind: <$type as Cell<$a>>::KIND,
                        nullable: <$type as Cell<$a>>::NULLABLE,
                        description: concat!($($doc),+).trim_ascii(),
                    },)+],
                };

                fn put(row: &$row<'_>, builders: &mut [ColumnBuilder]) {
                    let [$($field),+] = builders else { unreachable!("one builder for each column") };
                    $(Cell::put(&row.$field, $field);)+
                }

                fn get(columns: &[ColumnValues], index: usize) -> Option<$row<'_>> {
                    let [$($field),+] = columns else { return None };
                    Some($row { $($field: Cell::get($field, index)?,)+ })
                }
            }
        };
    };
}

impl Layout {
    /// The table's arrow schema.
    pub fn schema(&self) -> SchemaRef {
        let field = |column: &Column| Field::new(column.name, DataType::from(column.kind), column.nullable);
        Arc::new(Schema::new(self.columns.iter().map(field).collect::<Vec<_>>()))
    }
}
