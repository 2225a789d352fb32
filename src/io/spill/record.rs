//! Typed records, and the bytes that they are spilled as.
//!
//! A record is its fields in order. As bytes, records sort as their fields do, up to the first field that is
//! a `&str` or `&[u8]`. Those start with their length; use [`Key`] or [`Tail`] for text that must sort.

use std::borrow::Cow;
use std::cmp::Reverse;

use anyhow::{Context, Result};
use itertools::Either;

use super::encoding::{DAMAGED, LONG, put_length, split_record, text};
use crate::byte_class::ByteClass;

/// A value that can be spilled. It may borrow from the bytes that it is read from.
pub trait Record<'a>: Sized {
    /// The number of bytes that [`Record::put`] appends.
    fn size(&self) -> usize;

    /// Appends the value's bytes.
    fn put(&self, out: &mut Vec<u8>);

    /// Reads a value from the start of `bytes`, and advances past it.
    fn take(bytes: &mut &'a [u8]) -> Option<Self>;

    /// Reads a value from the start of a record.
    #[inline]
    fn read(mut bytes: &'a [u8]) -> Result<Self> {
        Self::take(&mut bytes).context(DAMAGED)
    }

    /// The value's bytes.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.size());
        self.put(&mut bytes);
        bytes
    }
}

/// Declares a struct that is a [`Record`].
macro_rules! record {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident $(<$a:lifetime>)? {
            $($(#[$field_meta:meta])* $field_visibility:vis $field:ident: $type:ty,)+
        }
    ) => {
        $(#[$meta])*
        $visibility struct $name $(<$a>)? { $($(#[$field_meta])* $field_visibility $field: $type,)+ }

        $crate::io::spill::record!(@impl $name $(<$a>)?, $($a)? 'bytes, $($field)+);
    };
    (@impl $name:ty, $a:lifetime $($unused:lifetime)?, $($field:ident)+) => {
        impl<$a> $crate::io::spill::Record<$a> for $name {
            #[inline]
            fn size(&self) -> usize {
                0 $(+ $crate::io::spill::Record::size(&self.$field))+
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::io::spill::Record::put(&self.$field, out);)+
            }

            #[inline]
            fn take(bytes: &mut &$a [u8]) -> Option<Self> {
                Some(Self { $($field: $crate::io::spill::Record::take(bytes)?,)+ })
            }
        }
    };
}
pub(crate) use record;

/// Integers are big-endian, with the sign bit flipped, so that they sort by value.
macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Record<'_> for $type {
            #[inline]
            fn size(&self) -> usize {
                size_of::<Self>()
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&(self ^ Self::MIN).to_be_bytes());
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (first, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_be_bytes(*first) ^ Self::MIN)
            }
        }
    )+};
}
integers!(u8, u16, u32, u64, u128, i32, i64);

macro_rules! tuples {
    ($(($($type:ident $index:tt),+))+) => {$(
        impl<'a, $($type: Record<'a>),+> Record<'a> for ($($type,)+) {
            #[inline]
            fn size(&self) -> usize {
                0 $(+ self.$index.size())+
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$index.put(out);)+
            }

            #[inline]
            fn take(bytes: &mut &'a [u8]) -> Option<Self> {
                Some(($($type::take(bytes)?,)+))
            }
        }
    )+};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// Makes a type a record by way of another: `$to` gives that other value, and `$from` leads back.
macro_rules! record_as {
    ($a:lifetime, $type:ty, $stored:ty, $to:expr, $from:expr) => {
        impl<$a> $crate::io::spill::Record<$a> for $type {
            #[inline]
            fn size(&self) -> usize {
                $crate::io::spill::Record::size(&$to(self))
            }

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $crate::io::spill::Record::put(&$to(self), out);
            }

            #[inline(always)]
            fn take(bytes: &mut &$a [u8]) -> Option<Self> {
                <$stored as $crate::io::spill::Record<$a>>::take(bytes).and_then($from)
            }
        }
    };
}
pub(crate) use record_as;

record_as!('a, bool, u8, |truth: &bool| u8::from(*truth), |byte| Some(byte != 0));
record_as!('a, Reverse<u64>, u64, |number: &Reverse<u64>| !number.0, |number: u64| Some(Reverse(!number)));
record_as!('a, &'a str, &'a [u8], str::as_bytes, text);
record_as!('a, Cow<'a, str>, &'a str, str::as_bytes, |text| Some(Cow::Borrowed(text)));

impl<'a> Record<'a> for &'a [u8] {
    #[inline]
    fn size(&self) -> usize {
        self.len() + if self.len() < LONG.into() { 1 } else { 1 + size_of::<u32>() }
    }

    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>) {
        put_length(out, self.len());
        // Many fields are empty, and even a copy of nothing is a call.
        if !self.is_empty() {
            out.extend_from_slice(self);
        }
    }

    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (value, rest) = split_record(bytes)?;
        *bytes = rest;
        Some(value)
    }
}

impl<'a, T: Record<'a>> Record<'a> for Option<T> {
    #[inline]
    fn size(&self) -> usize {
        1 + self.as_ref().map_or(0, T::size)
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    #[inline(always)]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

/// One of two kinds of record. Every `Left` sorts before every `Right`.
impl<'a, L: Record<'a>, R: Record<'a>> Record<'a> for Either<L, R> {
    #[inline]
    fn size(&self) -> usize {
        1 + self.as_ref().either(L::size, R::size)
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.is_right().put(out);
        match self {
            Self::Left(left) => left.put(out),
            Self::Right(right) => right.put(out),
        }
    }

    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        if bool::take(bytes)? { R::take(bytes).map(Self::Right) } else { L::take(bytes).map(Self::Left) }
    }
}

/// Text that sorts by its bytes. It ends at a NUL, so it must hold none; IRIs and host names never do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key<'a>(pub &'a [u8]);

impl<'a> Record<'a> for Key<'a> {
    #[inline]
    fn size(&self) -> usize {
        self.0.len() + 1
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0);
        out.push(0);
    }

    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let (key, rest) = bytes.split_at(ByteClass::NOT_NUL.skip(bytes, 0));
        *bytes = rest.get(1..)?;
        Some(Self(key))
    }
}

/// The last field of a record. It needs no length, and sorts by its bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tail<'a>(pub &'a [u8]);

impl<'a> Tail<'a> {
    /// The field as text.
    #[inline]
    pub fn text(self) -> Result<&'a str> {
        text(self.0).context(DAMAGED)
    }
}

impl<'a> Record<'a> for Tail<'a> {
    #[inline]
    fn size(&self) -> usize {
        self.0.len()
    }

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0);
    }

    #[inline]
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        Some(Self(std::mem::take(bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    record! {
        #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
        struct Example<'a> {
            number: i64,
            key: Key<'a>,
            size: Reverse<u64>,
            note: Option<&'a str>,
            rest: Tail<'a>,
        }
    }

    #[test]
    fn records_come_back_and_sort_as_their_fields() {
        let long = "é".repeat(200);
        let keys = [Key(b""), Key(b"a"), Key(b"ab")];
        let examples = itertools::iproduct!([i64::MIN, -1, 0, 7], keys, [9, 0], [None, Some(long.as_str())]);
        let examples: Vec<_> = examples
            .map(|(number, key, size, note)| Example { number, key, size: Reverse(size), note, rest: Tail(b"\0x") })
            .collect();
        let records: Vec<_> = examples.iter().map(Example::to_bytes).collect();
        assert!(examples.is_sorted() && records.is_sorted());
        for (example, record) in examples.iter().zip(&records) {
            assert_eq!(example.size(), record.len());
            assert_eq!(*example, Example::read(record).unwrap());
        }
        assert!(Example::read(&records[0][..5]).is_err());
    }
}
