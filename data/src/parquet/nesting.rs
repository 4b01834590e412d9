//! Measures how deeply a footer's schema is nested, before the `parquet` crate decodes it.
//!
//! The crate builds a schema by recursion and copies the path to each column, so a deep one would overflow the stack
//! or fill the memory. The footer is in Thrift's compact encoding, of which only the layout is needed here.

use super::hybrid::read_varint;
use super::problem::{Damage, ParquetProblem};

pub(super) const MAX_DEPTH: usize = 128;
/// The format's own structures are nested far less deeply than this.
const MAX_THRIFT_DEPTH: usize = 16;

/// The field of the footer that lists the schema's elements, each group before its children.
const SCHEMA: i64 = 2;
/// The field of a schema element that counts its children.
const CHILD_COUNT: i64 = 5;

// These are the numbers of Thrift's types.
const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

pub(super) fn check(footer: &[u8]) -> Result<(), ParquetProblem> {
    let depth = Thrift { rest: footer }.schema_depth().ok_or(Damage::Footer)?;
    if depth > MAX_DEPTH { Err(ParquetProblem::TooDeep) } else { Ok(()) }
}

/// Each method gives `None` if the bytes are damaged.
struct Thrift<'a> {
    rest: &'a [u8],
}

#[derive(Clone, Copy, Default)]
struct Field {
    id: i64,
    value_type: u8,
}

impl Thrift<'_> {
    /// The most groups that are open at once. It stops counting past [`MAX_DEPTH`].
    fn schema_depth(&mut self) -> Option<usize> {
        let mut field = self.field_after(Field::default())??;
        while field.id != SCHEMA {
            self.skip(field.value_type, 0)?;
            field = self.field_after(field)??;
        }
        let (elements, _) = self.list_header()?;
        // Each open group has this many children still to come.
        let mut open: Vec<i64> = Vec::new();
        let mut deepest = 0;
        for _ in 0..elements {
            if let Some(left) = open.last_mut() {
                *left -= 1;
            }
            let children = self.child_count()?;
            if children > 0 {
                open.push(children);
            }
            deepest = deepest.max(open.len());
            if deepest > MAX_DEPTH {
                break;
            }
            while open.pop_if(|left| *left == 0).is_some() {}
        }
        Some(deepest)
    }

    /// Reads one schema element.
    fn child_count(&mut self) -> Option<i64> {
        let mut children = 0;
        let mut previous = Field::default();
        while let Some(field) = self.field_after(previous)? {
            if field.id == CHILD_COUNT {
                children = self.signed()?;
            } else {
                self.skip(field.value_type, 0)?;
            }
            previous = field;
        }
        Some(children)
    }

    /// The header of a structure's next field, or `Some(None)` at its end.
    fn field_after(&mut self, previous: Field) -> Option<Option<Field>> {
        let header = *self.rest.split_off_first()?;
        let (step, value_type) = (header >> 4, header & 0xf);
        if value_type == 0 {
            return Some(None);
        }
        let id = if step == 0 { self.signed()? } else { previous.id.checked_add(step.into())? };
        Some(Some(Field { id, value_type }))
    }

    /// The number of a list's elements, and their type.
    fn list_header(&mut self) -> Option<(u64, u8)> {
        let header = *self.rest.split_off_first()?;
        let length = if header >> 4 == 0xf { self.unsigned()? } else { (header >> 4).into() };
        Some((length, header & 0xf))
    }

    fn skip(&mut self, value_type: u8, depth: usize) -> Option<()> {
        match value_type {
            // A field's header holds its truth value.
            TRUE | FALSE => Some(()),
            BYTE => self.skip_bytes(1),
            I16 | I32 | I64 => self.unsigned().map(drop),
            DOUBLE => self.skip_bytes(8),
            BINARY => {
                let length = self.unsigned()?;
                self.skip_bytes(length)
            }
            LIST if depth < MAX_THRIFT_DEPTH => match self.list_header()? {
                (length, TRUE | FALSE) => self.skip_bytes(length),
                (length, element_type) => (0..length).try_for_each(|_| self.skip(element_type, depth + 1)),
            },
            STRUCT if depth < MAX_THRIFT_DEPTH => {
                let mut previous = Field::default();
                while let Some(field) = self.field_after(previous)? {
                    self.skip(field.value_type, depth + 1)?;
                    previous = field;
                }
                Some(())
            }
            _ => None,
        }
    }

    fn skip_bytes(&mut self, count: u64) -> Option<()> {
        self.rest.split_off(..usize::try_from(count).ok()?).map(drop)
    }

    fn unsigned(&mut self) -> Option<u64> {
        read_varint(&mut self.rest).ok()
    }

    fn signed(&mut self) -> Option<i64> {
        let zigzag = self.unsigned()?;
        Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }
}
