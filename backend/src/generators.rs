//! The generated columns. Any part of one can be made without the parts before it.

use std::sync::LazyLock;

use lanekeeper_base::number::{LARGEST_WHOLE, is_whole};
use lanekeeper_lattice::operation::Generator;

use crate::failure::Fault;

/// A generated column, which computes its rows when it is asked for them.
#[derive(Clone, Debug)]
pub(crate) struct Generated {
    generator: Generator,
    count: u64,
    /// The stream of `random`, or the first state of `indices` and `source`.
    seed: u64,
    /// Where the last part of `indices` or `source` stopped. Going on from there needs no long jump.
    cursor: XorshiftPosition,
}

#[derive(Clone, Copy, Debug)]
struct XorshiftPosition {
    /// The index of a pair of rows.
    pair: u64,
    /// The state that the pair is generated from.
    state: u64,
}

impl Generated {
    /// `stream` matters only to `random`, and `world` only to `source`.
    pub(crate) fn new(generator: Generator, count: u64, stream: f64, world: u64) -> Result<Self, Fault> {
        let first_state = |seed: u64| seed ^ 0x9E37_79B9_7F4A_7C15u64.wrapping_mul(3);
        let seed = match generator {
            Generator::Random if is_whole(stream) && (0.0..=LARGEST_WHOLE).contains(&stream) => stream as u64,
            Generator::Random => return Err(Fault::BadStream(stream)),
            Generator::World => first_state(world),
            Generator::Indices => first_state(1),
            Generator::Range | Generator::Integers => 0,
        };
        Ok(Self { generator, count, seed, cursor: XorshiftPosition { pair: 0, state: seed } })
    }

    /// Writes the elements from row `first` on.
    #[inline(always)]
    pub(crate) fn fill(&mut self, first: u64, out: &mut [f64]) {
        match self.generator {
            // Counting in 32 bits lets the conversion use vectors. The sum is exact below 2^53.
            Generator::Range => {
                for (start, part) in (first..).step_by(1 << 30).zip(out.chunks_mut(1 << 30)) {
                    for (offset, out) in (0i32..).zip(part) {
                        *out = start as f64 + f64::from(offset);
                    }
                }
            }
            Generator::Integers => {
                for (row, out) in (first..).zip(out) {
                    let magnitude = f64::from((row % 997) as i32 * 1021 + 1);
                    *out = if row % 2 == 0 { magnitude } else { -magnitude };
                }
            }
            Generator::Random => fill_pairs(first, out, |pair| uniform_pair(self.seed, pair)),
            Generator::Indices | Generator::World => self.fill_cancelling(first, out),
        }
    }

    /// Writes pairs of rows that nearly cancel, so that their sum depends on the order of the additions.
    fn fill_cancelling(&mut self, first: u64, out: &mut [f64]) {
        let first_pair = first / 2;
        let start = if self.cursor.pair <= first_pair {
            self.cursor
        } else {
            XorshiftPosition { pair: 0, state: self.seed }
        };
        // Each pair takes two steps.
        let mut state = jump(start.state, 2 * (first_pair - start.pair));
        fill_pairs(first, out, |pair| {
            self.cursor = XorshiftPosition { pair, state };
            cancelling_pair(&mut state)
        });
        let ends_odd_column = self.count % 2 == 1 && first + out.len() as u64 == self.count;
        if ends_odd_column && let Some(last) = out.last_mut() {
            *last = 1.0 / 1024.0;
        }
    }
}

#[inline(always)]
fn cancelling_pair(state: &mut u64) -> [f64; 2] {
    let mantissa_bits = xorshift_star(state);
    let exponent_bits = xorshift_star(state);
    let two_to = |power: i64| f64::from_bits(((1023 + power) as u64) << 52);
    let mantissa = ((mantissa_bits >> 11) as i64 - (1 << 52)) as f64 * two_to(-52);
    let exponent = (exponent_bits % 41) as i64 - 20;
    [mantissa * two_to(exponent), -mantissa * two_to(exponent) + mantissa * two_to(exponent - 30)]
}

/// Writes the rows from `first` on. It asks for each pair that they touch, once and in order.
#[inline(always)]
fn fill_pairs(first: u64, mut out: &mut [f64], mut pair: impl FnMut(u64) -> [f64; 2]) {
    if first % 2 == 1
        && let Some(head) = out.split_off_first_mut()
    {
        *head = pair(first / 2)[1];
    }
    let (pairs, tail) = out.as_chunks_mut();
    let start = first.div_ceil(2);
    for (offset, out) in pairs.iter_mut().enumerate() {
        *out = pair(start + offset as u64);
    }
    if let [last] = tail {
        *last = pair(start + pairs.len() as u64)[0];
    }
}

/// Advances the state, and returns the next number of xorshift64*.
#[inline(always)]
fn xorshift_star(state: &mut u64) -> u64 {
    *state = xorshift(*state);
    state.wrapping_mul(0x2545_F491_4F6C_DD1D)
}

fn xorshift(mut state: u64) -> u64 {
    state ^= state >> 12;
    state ^= state << 25;
    state ^ (state >> 27)
}

/// A linear map of 64 bits, as the image of each bit.
type BitMatrix = [u64; 64];

fn apply(matrix: &BitMatrix, state: u64) -> u64 {
    let mut image = 0;
    for (bit, column) in matrix.iter().enumerate() {
        image ^= column * (state >> bit & 1);
    }
    image
}

/// The matrix at index `n` takes 2^n steps of [`xorshift`] at once.
static JUMPS: LazyLock<Vec<BitMatrix>> = LazyLock::new(|| {
    let mut matrix: BitMatrix = std::array::from_fn(|bit| xorshift(1 << bit));
    let mut jumps = Vec::new();
    for _ in 0..u64::BITS {
        jumps.push(matrix);
        matrix = matrix.map(|column| apply(&matrix, column));
    }
    jumps
});

/// Returns the state after this many steps. A step is linear over bits, so many steps are one matrix.
fn jump(mut state: u64, steps: u64) -> u64 {
    if steps < 64 {
        for _ in 0..steps {
            state = xorshift(state);
        }
        return state;
    }
    for (bit, matrix) in JUMPS.iter().enumerate() {
        if steps >> bit & 1 == 1 {
            state = apply(matrix, state);
        }
    }
    state
}

#[inline(always)]
fn uniform_pair(stream: u64, pair: u64) -> [f64; 2] {
    let words = philox([pair as u32, (pair >> 32) as u32, 0, 0], [stream as u32, (stream >> 32) as u32]);
    // The top 53 bits are converted in two parts, each of which converts exactly.
    let uniform =
        |low: u32, high: u32| (f64::from(high) * f64::from(1 << 21) + f64::from(low >> 11)) / LARGEST_WHOLE;
    [uniform(words[0], words[1]), uniform(words[2], words[3])]
}

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
#[inline(always)]
fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let first = 0xD251_1F53 * u64::from(counter[0]);
        let second = 0xCD9E_8D57 * u64::from(counter[2]);
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    counter
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_gives_the_published_philox_answer() {
        assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
        let mut first = [0.0; 2];
        Generated::new(Generator::Random, 2, 0.0, 1).unwrap().fill(0, &mut first);
        assert_eq!(
            first,
            [0xe169_c58d_6627_e8d5u64, 0x9b00_dbd8_bc57_ac4c].map(|bits| (bits >> 11) as f64 / LARGEST_WHOLE)
        );
    }

    #[test]
    fn parts_in_any_order_equal_the_whole() {
        let mut rng = fastrand::Rng::with_seed(1);
        for generator in
            [Generator::Range, Generator::Integers, Generator::Indices, Generator::Random, Generator::World]
        {
            let mut generated = Generated::new(generator, 5001, 3.0, 9).unwrap();
            let mut whole = vec![0.0; 5001];
            generated.clone().fill(0, &mut whole);
            for _ in 0..200 {
                let first = rng.usize(..5001);
                let mut part = vec![0.0; rng.usize(..300).min(5001 - first)];
                generated.fill(first as u64, &mut part);
                assert_eq!(part, whole[first..][..part.len()], "{generator:?} from {first}");
            }
        }
    }
}
