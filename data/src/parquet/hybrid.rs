//! Parquet's hybrid of run lengths and bit packing, which holds definition levels and dictionary indices.
//!
//! The crate decodes these too, but gives only the values that the indices stand for, and a key needs the indices.

use super::problem::Damage;

/// Packed numbers come in groups of this many, which fill whole bytes.
pub(super) const GROUP: usize = 8;

pub(super) enum Run<'a> {
    Repeated(u32),
    /// The bytes go on to the end of the page, so that a load may reach past the run.
    Packed(&'a [u8]),
}

pub(super) struct Runs<'a> {
    rest: &'a [u8],
    /// The number of bits in each number.
    width: usize,
}

impl<'a> Runs<'a> {
    pub(super) fn new(bytes: &'a [u8], width: u8) -> Result<Self, Damage> {
        if width <= 32 { Ok(Self { rest: bytes, width: width.into() }) } else { Err(Damage::Page) }
    }

    /// The next run and its length, which is cut to `wanted`.
    #[inline]
    pub(super) fn next(&mut self, wanted: usize) -> Result<(Run<'a>, usize), Damage> {
        let header = read_varint(&mut self.rest)?;
        let length = usize::try_from(header >> 1).map_err(|_| Damage::Page)?;
        if header & 1 == 0 {
            let value = self.rest.split_off(..self.width.div_ceil(8)).ok_or(Damage::Page)?;
            let value = value.iter().rfold(0, |value, &byte| value << 8 | u32::from(byte));
            return Ok((Run::Repeated(value), length.min(wanted)));
        }
        let length = length.saturating_mul(GROUP).min(wanted);
        let packed = self.rest;
        // Some writers leave out the padding of the last group.
        self.rest.split_off(..(length * self.width).div_ceil(8)).ok_or(Damage::Page)?;
        Ok((Run::Packed(packed), length))
    }

    /// The numbers of one group of a packed run.
    #[inline]
    pub(super) fn unpack(&self, packed: &[u8], group: usize) -> [u32; GROUP] {
        /// The widest group, and room for a load of 8 bytes at its last number.
        const WINDOW: usize = 40;
        let rest = &packed[group * self.width..];
        let mut padded;
        let window: &[u8; WINDOW] = match rest.first_chunk() {
            Some(window) => window,
            None => {
                padded = [0; WINDOW];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let load = |byte: usize| u64::from_le_bytes(*window[byte % 32..].first_chunk().expect("it has room"));
        let mask = (1 << self.width) - 1;
        if self.width <= 8 {
            let word = load(0);
            return std::array::from_fn(|index| (word >> (index * self.width) & mask) as u32);
        }
        std::array::from_fn(|index| {
            let bit = index * self.width;
            (load(bit / 8) >> (bit % 8) & mask) as u32
        })
    }
}

/// Which of a page's rows have a value, from its definition levels. It is `None` if all have one.
pub(super) fn present_rows(levels: &[u8], rows: usize) -> Result<Option<Vec<bool>>, Damage> {
    let mut runs = Runs::new(levels, 1)?;
    let mut present: Option<Vec<bool>> = None;
    let mut done = 0;
    while done < rows {
        let (run, length) = runs.next(rows - done)?;
        let is_full = match run {
            Run::Repeated(2..) => return Err(Damage::Page),
            Run::Repeated(level) => level == 1,
            Run::Packed(bits) => bits[..length.div_ceil(8)].iter().all(|&byte| byte == u8::MAX),
        };
        if !is_full {
            let of_run = &mut present.get_or_insert_with(|| vec![true; rows])[done..done + length];
            match run {
                Run::Repeated(_) => of_run.fill(false),
                Run::Packed(bits) => {
                    for (index, is_present) in of_run.iter_mut().enumerate() {
                        *is_present = bits[index / 8] >> (index % 8) & 1 == 1;
                    }
                }
            }
        }
        done += length;
    }
    Ok(present)
}

/// Takes an unsigned LEB128 number from the front of `bytes`.
#[inline]
pub(super) fn read_varint(bytes: &mut &[u8]) -> Result<u64, Damage> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = bytes.split_off_first().ok_or(Damage::Page)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(value);
        }
    }
    Err(Damage::Page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_unpack_up_to_the_last_byte() {
        for width in 0..=32 {
            let number = |index: usize| ((index as u64 + 1) * 0x9e37_79b9 % (1 << width)) as u32;
            let count: usize = 45;
            let mut bytes = vec![0; 1 + (count * width).div_ceil(8)];
            bytes[0] = 6 << 1 | 1;
            for bit in 0..count * width {
                bytes[1 + bit / 8] |= ((number(bit / width) >> (bit % width) & 1) as u8) << (bit % 8);
            }
            let mut runs = Runs::new(&bytes, width as u8).unwrap();
            let Ok((Run::Packed(packed), 45)) = runs.next(count) else { panic!("width {width}") };
            for index in 0..count {
                assert_eq!(runs.unpack(packed, index / GROUP)[index % GROUP], number(index), "width {width}");
            }
        }
    }
}
