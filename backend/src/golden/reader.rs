//! Reads the text of a golden file, of any version.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::str::FromStr;

use blake3::Hash;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Class;

use super::array::ArrayType;
use super::format::{Golden, HEADER, InputHash, Invocation, Sample, Stored, Version, is_plain_name};
use super::values::is_value_name;

/// Why some bytes cannot be read as a golden file. The words follow the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GoldenFormatError {
    #[error("is not a golden file: it does not start with `{HEADER}`")]
    NotGolden,
    #[error(
        "is a golden file of version {version}, but this `lane` reads up to version {}; use a newer `lane`",
        Version::LATEST as u8
    )]
    Newer { version: u64 },
    #[error("is damaged at line {line}: {damage}")]
    Damaged { line: usize, damage: Damage },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("expected {0}")]
    Expected(&'static str),
    #[error("expected {expected}, found `{found}`")]
    Unexpected { expected: &'static str, found: String },
    #[error("expected row {0} and its value")]
    MissingSample(u64),
    #[error("this {0} is given twice")]
    Repeated(String),
    #[error("the file stops before `end`")]
    CutShort,
}

impl Golden {
    pub fn read(bytes: &[u8]) -> Result<Self, GoldenFormatError> {
        // Bytes that are not text are then reported with their line, or as a label that differs.
        let text = String::from_utf8_lossy(bytes);
        let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
        let mut lines = Lines { rest: text.lines(), current: "", number: 0 };
        let header = lines.next().join(" ");
        let version = header.strip_prefix(HEADER).ok_or(GoldenFormatError::NotGolden)?;
        let golden = match version.trim().parse::<u64>() {
            Ok(1) => read_body(Version::One, &mut lines),
            Ok(2) => read_body(Version::Two, &mut lines),
            Ok(version @ 3..) => return Err(GoldenFormatError::Newer { version }),
            Ok(0) | Err(_) => Err(Damage::Expected("`lanekeeper golden VERSION`")),
        };
        golden.map_err(|damage| GoldenFormatError::Damaged { line: lines.number, damage })
    }
}

struct Lines<'a> {
    rest: std::str::Lines<'a>,
    /// The last line that was taken.
    current: &'a str,
    number: usize,
}

impl<'a> Lines<'a> {
    /// The words of the next line that has any, or none at the end.
    fn next(&mut self) -> Vec<&'a str> {
        self.current = "";
        for line in self.rest.by_ref() {
            self.number += 1;
            if !line.trim_ascii().is_empty() {
                self.current = line;
                break;
            }
        }
        self.current.split_ascii_whitespace().collect()
    }

    /// The current line from the end of its first `count` words, since a quoted text may hold blanks.
    fn after_words(&self, count: usize) -> &'a str {
        let mut rest = self.current;
        for _ in 0..count {
            rest = rest
                .trim_ascii_start()
                .trim_start_matches(|character: char| !character.is_ascii_whitespace());
        }
        rest
    }
}

fn read_body(version: Version, lines: &mut Lines) -> Result<Golden, Damage> {
    let program = match lines.next()[..] {
        ["program", program] => Some(hash(program)?),
        ["values"] if version != Version::One => None,
        _ => return Err(Damage::Expected("`program HASH`")),
    };
    let mut golden = Golden {
        version,
        program,
        invocation: None,
        inputs: BTreeMap::new(),
        world: None,
        outputs: BTreeMap::new(),
    };
    loop {
        let words = lines.next();
        let is_repeated = match words[..] {
            ["entry", entry] if version != Version::One => {
                golden.invocation.replace(Invocation { entry: name(entry)?, arguments: Vec::new() }).is_some()
            }
            ["arg", ..] => {
                let invocation =
                    golden.invocation.as_mut().ok_or(Damage::Expected("`entry NAME` before `arg`"))?;
                let argument = serde_json::from_str(lines.after_words(1));
                invocation.arguments.push(argument.map_err(|_| Damage::Expected("`arg \"NAME=VALUE\"`"))?);
                false
            }
            ["world", world] => golden.world.replace(parsed(world, "a whole number")?).is_some(),
            ["input", input, digits] => golden.inputs.insert(name(input)?, input_hash(digits)?).is_some(),
            ["output", output, ..] if golden.outputs.contains_key(output) => true,
            ["output", output, ref details @ ..] => {
                let name = output_name(output)?;
                let stored = read_output(&golden, details, lines)?;
                golden.outputs.insert(name, stored).is_some()
            }
            ["end"] if golden.outputs.is_empty() => return Err(Damage::Expected("an output before `end`")),
            ["end"] if lines.next().is_empty() => return Ok(golden),
            ["end"] => return Err(Damage::Expected("nothing after `end`")),
            [] => return Err(Damage::CutShort),
            _ => {
                return Err(Damage::Expected(
                    "an `entry`, `arg`, `world`, `input` or `output` line, or `end`",
                ));
            }
        };
        if is_repeated {
            return Err(Damage::Repeated(words[0].to_owned()));
        }
    }
}

/// `details` are the words after the output's name.
fn read_output(golden: &Golden, details: &[&str], lines: &mut Lines) -> Result<Stored, Damage> {
    let (class, shape, digits, labels_hash) = match *details {
        [class, shape, digits] => (class, shape, digits, None),
        [class, shape, digits, "labels", labels] => (class, shape, digits, Some(hash(labels)?)),
        _ => return Err(Damage::Expected("`output NAME CLASS LENGTH HASH`")),
    };
    let pinned = [Class::Exact, Class::Replay].into_iter().find(|pinned| pinned.name() == class);
    let class = pinned.ok_or_else(|| unexpected(class, "`exact` or `replay`"))?;
    let array = ArrayType::parse(shape);
    let too_many = || unexpected(shape, "fewer than 2^64 elements");
    let (length, width) = match &array {
        Some(array) => (array.element_count().ok_or_else(too_many)? / array.width(), array.width()),
        None => rows_and_width(shape)?,
    };
    let elements = length.checked_mul(width).ok_or_else(too_many)?;
    let hash = hash(digits)?;
    let mut samples = Vec::new();
    for index in golden.sampled_indices(elements, labels_hash.is_some()) {
        samples.push(read_sample(index, labels_hash.is_some(), lines)?);
    }
    Ok(Stored { class, length, width, array, hash, labels_hash, samples })
}

fn rows_and_width(word: &str) -> Result<(u64, u64), Damage> {
    let (length, width) = word.split_once('x').unwrap_or((word, "1"));
    let length = parsed::<NonZeroU64>(length, "a length of at least 1")?;
    let width = parsed::<NonZeroU64>(width, "a width of at least 1")?;
    Ok((length.get(), width.get()))
}

fn read_sample(index: u64, has_label: bool, lines: &mut Lines) -> Result<Sample, Damage> {
    let value = match lines.next()[..] {
        [written, value, ref rest @ ..] if written.parse() == Ok(index) && (has_label || rest.is_empty()) => {
            parsed(value, "a number")?
        }
        _ => return Err(Damage::MissingSample(index)),
    };
    if !has_label {
        return Ok(Sample { index, value, label: Vec::new() });
    }
    match serde_json::from_str::<Vec<String>>(lines.after_words(2)) {
        Ok(label) if !label.is_empty() => Ok(Sample { index, value, label }),
        _ => Err(Damage::Expected("a label such as `[\"east\"]` after the value")),
    }
}

fn name(word: &str) -> Result<String, Damage> {
    if is_plain_name(word) { Ok(word.to_owned()) } else { Err(unexpected(word, "a name")) }
}

fn output_name(word: &str) -> Result<String, Damage> {
    match serde_json::from_str::<String>(word) {
        Ok(quoted) if is_value_name(&quoted) => Ok(quoted),
        _ => name(word),
    }
}

fn hash(word: &str) -> Result<Hash, Damage> {
    let hash = word.strip_prefix("blake3:").and_then(|digits| Hash::from_hex(digits).ok());
    hash.ok_or_else(|| unexpected(word, "`blake3:` and 64 hexadecimal digits"))
}

fn input_hash(word: &str) -> Result<InputHash, Damage> {
    let Some(digits) = word.strip_prefix("blake3+labels:") else {
        return Ok(InputHash { hash: hash(word)?, covers_labels: false });
    };
    let hash = Hash::from_hex(digits).map_err(|_| unexpected(digits, "64 hexadecimal digits"))?;
    Ok(InputHash { hash, covers_labels: true })
}

fn parsed<T: FromStr>(word: &str, expected: &'static str) -> Result<T, Damage> {
    word.parse().map_err(|_| unexpected(word, expected))
}

fn unexpected(word: &str, expected: &'static str) -> Damage {
    Damage::Unexpected { expected, found: shorten(word).into_owned() }
}
