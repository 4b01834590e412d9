//! The types of element that a `.npy` file may hold, and their conversion to binary64.

use crate::widening::{from_binary16, from_integer};

#[derive(Clone, Copy, PartialEq)]
enum NumberKind {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Dtype {
    kind: NumberKind,
    /// The size of one element.
    pub(super) bytes: usize,
    is_big_endian: bool,
}

/// An integer that binary64 would round.
pub(super) struct InexactInteger(pub(super) i128);

impl Dtype {
    /// This machine's `f64`, which needs no conversion.
    pub(super) const NATIVE: Self =
        Self { kind: NumberKind::Float, bytes: 8, is_big_endian: cfg!(target_endian = "big") };

    /// Reads NumPy's spelling, such as `<f8`: the byte order, the kind and the size.
    pub(super) fn parse(spelling: &str) -> Option<Self> {
        let &[order, kind, size] = spelling.as_bytes() else { return None };
        let is_big_endian = match order {
            b'<' => false,
            b'>' => true,
            b'|' | b'=' => Self::NATIVE.is_big_endian,
            _ => return None,
        };
        let kind = match (kind, size) {
            (b'f', b'2' | b'4' | b'8') => NumberKind::Float,
            (b'i', b'1' | b'2' | b'4' | b'8') => NumberKind::Signed,
            (b'u', b'1' | b'2' | b'4' | b'8') | (b'b', b'1') => NumberKind::Unsigned,
            _ => return None,
        };
        Some(Self { kind, bytes: usize::from(size - b'0'), is_big_endian })
    }

    /// The value of the one element in `stored`.
    #[inline]
    pub(super) fn convert(self, stored: &[u8]) -> Result<f64, InexactInteger> {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits =
            if self.is_big_endian { stored.iter().fold(0, append) } else { stored.iter().rfold(0, append) };
        match (self.kind, self.bytes) {
            (NumberKind::Float, 2) => Ok(from_binary16(bits as u16)),
            (NumberKind::Float, 4) => Ok(f32::from_bits(bits as u32).into()),
            (NumberKind::Float, _) => Ok(f64::from_bits(bits)),
            (NumberKind::Signed, _) => {
                let unused_bits = 64 - 8 * self.bytes;
                let sign_extended = (bits << unused_bits) as i64 >> unused_bits;
                exactly(sign_extended.into())
            }
            (NumberKind::Unsigned, _) => exactly(bits.into()),
        }
    }
}

#[inline]
fn exactly(integer: i128) -> Result<f64, InexactInteger> {
    from_integer(integer).ok_or(InexactInteger(integer))
}
