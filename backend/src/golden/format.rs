//! The text of a golden file. docs/verify.md defines it; a change here needs a new version.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use blake3::Hash;
use lanekeeper_analysis::Class;
use lanekeeper_syntax::spelling::shorten;

use crate::printing::number;

const HEADER: &str = "lanekeeper golden";
const VERSION: u64 = 1;
/// The most elements of one output that are written out.
const SAMPLES: u64 = 32;

#[derive(Clone, Debug)]
pub struct Golden {
    pub(super) program: Hash,
    pub(super) inputs: BTreeMap<String, Hash>,
    /// `None` if the outputs read no `source(count:)`.
    pub(super) world: Option<u64>,
    pub(super) outputs: BTreeMap<String, Stored>,
}

#[derive(Clone, Debug)]
pub(super) struct Stored {
    pub(super) class: Class,
    pub(super) length: u64,
    pub(super) hash: Hash,
    /// The elements in the [`sampled_rows`].
    pub(super) samples: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadError {
    NotGolden,
    Newer { version: u64 },
    Damaged { line: usize, problem: String },
}

/// Every row of a short column. Of a long one, evenly spaced rows from the first to the last.
pub(super) fn sampled_rows(length: u64) -> impl Iterator<Item = u64> {
    (0..length.min(SAMPLES)).map(move |sample| match length {
        ..=SAMPLES => sample,
        _ => (u128::from(sample) * u128::from(length - 1) / u128::from(SAMPLES - 1)) as u64,
    })
}

impl fmt::Display for Golden {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{HEADER} {VERSION}\nprogram blake3:{}", self.program)?;
        self.world.iter().try_for_each(|world| writeln!(out, "world {world}"))?;
        self.inputs.iter().try_for_each(|(name, hash)| writeln!(out, "input {name} blake3:{hash}"))?;
        for (name, Stored { class, length, hash, samples }) in &self.outputs {
            writeln!(out, "output {name} {class} {length} blake3:{hash}")?;
            sampled_rows(*length)
                .zip(samples)
                .try_for_each(|(row, &sample)| writeln!(out, "  {row} {}", number(sample)))?;
        }
        writeln!(out, "end")
    }
}

impl Golden {
    pub fn read(bytes: &[u8]) -> Result<Self, ReadError> {
        // No valid line holds U+FFFD, so bytes that are not text are reported with their line.
        let text = String::from_utf8_lossy(bytes);
        let mut lines = Lines { rest: text.strip_prefix('\u{feff}').unwrap_or(&text).lines(), number: 0 };
        let header = lines.next().join(" ");
        let version = header.strip_prefix(HEADER).ok_or(ReadError::NotGolden)?;
        let golden = match version.trim().parse() {
            Ok(VERSION) => read_body(&mut lines),
            Ok(version) if version > VERSION => return Err(ReadError::Newer { version }),
            _ => Err(format!("expected `{HEADER} {VERSION}`")),
        };
        golden.map_err(|problem| ReadError::Damaged { line: lines.number, problem })
    }
}

struct Lines<'a> {
    rest: std::str::Lines<'a>,
    /// That of the last line taken.
    number: usize,
}

impl<'a> Lines<'a> {
    /// The words of the next line that has any, or none at the end.
    fn next(&mut self) -> Vec<&'a str> {
        let mut lines = self.rest.by_ref().inspect(|_| self.number += 1);
        lines.find(|line| !line.trim_ascii().is_empty()).unwrap_or("").split_ascii_whitespace().collect()
    }
}

fn read_body(lines: &mut Lines) -> Result<Golden, String> {
    let ["program", program] = lines.next()[..] else { return Err("expected `program HASH`".to_owned()) };
    let mut golden =
        Golden { program: hash(program)?, inputs: BTreeMap::new(), world: None, outputs: BTreeMap::new() };
    loop {
        let words = lines.next();
        let is_repeated = match words[..] {
            ["world", world] => golden.world.replace(parsed(world, "a whole number")?).is_some(),
            ["input", input, digits] => golden.inputs.insert(name(input)?, hash(digits)?).is_some(),
            ["output", output, ..] if golden.outputs.contains_key(output) => true,
            ["output", output, class, length, digits] => {
                golden.outputs.insert(name(output)?, read_output(class, length, digits, lines)?).is_some()
            }
            ["end"] if golden.outputs.is_empty() => return Err("expected an output before `end`".to_owned()),
            ["end"] if lines.next().is_empty() => return Ok(golden),
            ["end"] => return Err("expected nothing after `end`".to_owned()),
            [] => return Err("the file stops before `end`".to_owned()),
            _ => {
                return Err(
                    "expected `world N`, `input NAME HASH`, `output NAME CLASS LENGTH HASH` or `end`"
                        .to_owned(),
                );
            }
        };
        if is_repeated {
            return Err(format!("this {} is given twice", words[0]));
        }
    }
}

fn read_output(class: &str, length: &str, digits: &str, lines: &mut Lines) -> Result<Stored, String> {
    let pinned = [Class::Exact, Class::Replay].into_iter().find(|pinned| pinned.name() == class);
    let class = pinned.ok_or_else(|| unexpected(class, "`exact` or `replay`"))?;
    let length = parsed::<std::num::NonZeroU64>(length, "a length of at least 1")?.get();
    let hash = hash(digits)?;
    let sample = |row: u64| match lines.next()[..] {
        [written, value] if written.parse() == Ok(row) => parsed(value, "a number"),
        _ => Err(format!("expected row {row} and its value")),
    };
    Ok(Stored { class, length, hash, samples: sampled_rows(length).map(sample).collect::<Result<_, _>>()? })
}

fn name(word: &str) -> Result<String, String> {
    let is_name = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.#".contains(&byte));
    if is_name { Ok(word.to_owned()) } else { Err(unexpected(word, "a name")) }
}

fn hash(word: &str) -> Result<Hash, String> {
    let hash = word.strip_prefix("blake3:").and_then(|digits| Hash::from_hex(digits).ok());
    hash.ok_or_else(|| unexpected(word, "`blake3:` and 64 hexadecimal digits"))
}

fn parsed<T: FromStr>(word: &str, expected: &str) -> Result<T, String> {
    word.parse().map_err(|_| unexpected(word, expected))
}

fn unexpected(word: &str, expected: &str) -> String {
    format!("expected {expected}, found `{}`", shorten(word))
}

/// To follow the file's name.
impl fmt::Display for ReadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotGolden => write!(out, "is not a golden file: it does not start with `{HEADER}`"),
            Self::Newer { version } => write!(
                out,
                "is a golden file of version {version}, but this `lane` reads up to version {VERSION}; use a newer `lane`"
            ),
            Self::Damaged { line, problem } => write!(out, "is damaged at line {line}: {problem}"),
        }
    }
}
