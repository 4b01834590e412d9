//! Finds the bytes that give CSV its structure, 64 at a time.

const WINDOW: usize = u64::BITS as usize;

/// The positions of a text's separators, quotes and line ends, in order.
#[derive(Clone)]
pub(super) struct Marks<'a> {
    text: &'a [u8],
    /// Runs of blanks have two bytes that separate. Any other separator is here twice.
    separators: [u8; 2],
    /// Where the current window starts in the text.
    window: usize,
    /// There is a bit for each mark in the window that has not been given yet.
    pending: u64,
}

impl<'a> Marks<'a> {
    pub(super) fn new(text: &'a [u8], separators: [u8; 2]) -> Self {
        let mut marks = Self { text, separators, window: 0, pending: 0 };
        marks.seek(0);
        marks
    }

    /// The position and the byte of the next mark. The end of the text counts as a line end, again and again.
    #[inline(always)]
    pub(super) fn next(&mut self) -> (usize, u8) {
        while self.pending == 0 {
            if self.window + WINDOW >= self.text.len() {
                return (self.text.len(), b'\n');
            }
            self.seek(self.window + WINDOW);
        }
        let position = self.window + self.pending.trailing_zeros() as usize;
        self.pending &= self.pending - 1;
        (position, self.text[position])
    }

    /// Goes on from `position`.
    #[inline(always)]
    pub(super) fn seek(&mut self, position: usize) {
        self.window = position;
        self.pending = marks_at_start(&self.text[position..], self.separators);
    }
}

/// A bit for each of the first 64 bytes, which is set if the byte is a mark.
fn marks_at_start(text: &[u8], [first, second]: [u8; 2]) -> u64 {
    // No branch is taken on a byte, so that the compiler compares a vector of them at once.
    let is_mark =
        |byte: u8| (byte == first) | (byte == second) | (byte == b'"') | (byte == b'\n') | (byte == b'\r');
    let Some(window) = text.first_chunk::<WINDOW>() else {
        return text.iter().rfold(0, |bits, &byte| bits << 1 | u64::from(is_mark(byte)));
    };
    let mut flags = [0; WINDOW];
    for (flag, &byte) in flags.iter_mut().zip(window) {
        *flag = u8::from(is_mark(byte));
    }
    // Multiplying by this gathers the lowest bits of eight bytes in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (words, _) = flags.as_chunks::<8>();
    words.iter().rfold(0, |bits, &word| bits << 8 | u64::from_le_bytes(word).wrapping_mul(GATHER) >> 56)
}
