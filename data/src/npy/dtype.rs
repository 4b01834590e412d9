//! The types of element that a `.npy` file may hold, and their conversion to binary64.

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
                from_integer(sign_extended.into())
            }
            (NumberKind::Unsigned, _) => from_integer(bits.into()),
        }
    }
}

#[inline]
fn from_integer(integer: i128) -> Result<f64, InexactInteger> {
    let magnitude = integer.unsigned_abs() as u64;
    let significand = magnitude.unbounded_shr(magnitude.trailing_zeros());
    if significand >> f64::MANTISSA_DIGITS != 0 {
        return Err(InexactInteger(integer));
    }
    Ok(if integer < 0 { -(magnitude as f64) } else { magnitude as f64 })
}

#[inline]
fn from_binary16(bits: u16) -> f64 {
    const SMALLEST_SUBNORMAL: f64 = 1.0 / (1 << 24) as f64;
    let exponent = bits >> 10 & 31;
    let fraction = u64::from(bits & 1023);
    let magnitude = match exponent {
        0 => fraction as f64 * SMALLEST_SUBNORMAL,
        31 if fraction == 0 => f64::INFINITY,
        31 => f64::NAN,
        _ => ((1024 + fraction) << (exponent - 1)) as f64 * SMALLEST_SUBNORMAL,
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}
