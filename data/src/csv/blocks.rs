//! Cuts a file's text into blocks of whole lines.

use std::io::{self, Read};

use super::rows::MAX_ROW_BYTES;

/// A block and the cells that are taken from it fit in a core's own cache.
pub(super) const BLOCK_BYTES: usize = 1 << 19;

/// Some lines of text. The cut is blind to quotes, so a block may start or end within a row.
pub(super) struct Block {
    /// The offset of `text` in the file's text.
    pub(super) offset: u64,
    pub(super) text: Vec<u8>,
}

pub(super) struct Blocks<R> {
    /// There is no input once it has ended or failed.
    input: Option<R>,
    block_bytes: usize,
    /// The start of a line that the last block had no room for.
    rest: Block,
}

impl<R: Read> Blocks<R> {
    /// `input` starts `offset` bytes into the file's text.
    pub(super) fn new(input: R, offset: u64, block_bytes: usize) -> Self {
        Self { input: Some(input), block_bytes, rest: Block { offset, text: Vec::new() } }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.input.is_none()
    }

    fn read(&mut self, mut input: R) -> io::Result<Block> {
        let offset = self.rest.offset;
        let mut text = std::mem::take(&mut self.rest.text);
        let end = loop {
            let searched = text.len().saturating_sub(1);
            text.try_reserve(self.block_bytes)?;
            if input.by_ref().take(self.block_bytes as u64).read_to_end(&mut text)? < self.block_bytes {
                return Ok(Block { offset, text });
            }
            // A last CR may be half of a CRLF.
            let complete = text.strip_suffix(b"\r").unwrap_or(&text);
            if let Some(line_end) = memchr::memrchr2(b'\n', b'\r', &complete[searched..]) {
                break searched + line_end + 1;
            }
            // This line will be refused, so no more of it is needed.
            if complete.len() > MAX_ROW_BYTES {
                break complete.len();
            }
        };
        self.rest = Block { offset: offset + end as u64, text: text.split_off(end) };
        self.input = Some(input);
        Ok(Block { offset, text })
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = io::Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        let input = self.input.take()?;
        Some(self.read(input))
    }
}
