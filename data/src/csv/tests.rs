//! Generated files, messy on purpose, which must read alike however they are divided.

use std::fmt::Write;

use lanekeeper_base::control::Control;
use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_base::table_options::{BlankRows, Separator, TableOptions};

use super::read_in_blocks;
use super::rows::{Row, RowReader};
use crate::context::ReadContext;

/// A seeded source of choices.
struct Dice(fastrand::Rng);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.usize(..bound)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// The spellings that a column of numbers mostly keeps to. Each list shows its notation only now and then.
const NOTATIONS: [&[&str]; 5] = [
    &["1", "-20", "3", " 4 ", "1.234", "7", "0.5"],
    &["1", "\"1,234\"", "\"5,678\"", "2", "9", "\"1,234.5\""],
    &["1.234", "5.678", "12", "6", "\"1.234,5\""],
    &["1998-09-02", "2024-02-29 06:00:00", "\"1969-12-31T23:59:59.5Z\""],
    &["1", "1", "1"],
];
const ODD_NUMBERS: [&str; 9] =
    ["", "NA", "nan", "0.25", "\"0,25\"", "1998-09-02", "02/09/1998", "1e999", "x"];
const LABELS: [&str; 14] = [
    "east",
    " east ",
    "Åland",
    "10",
    "#7",
    "Name",
    "a label of more than sixteen bytes",
    "a label of more than sixteen bites",
    "\"two\nlines\"",
    "\"\r\n1,2\r\n3;4\r\n\"",
    "\"say \"\"hi\"\"\n\"",
    "5\" disk",
    "\"\n# no comment\n\n\"",
    "\"a\"b",
];

fn messy_file(dice: &mut Dice, names: &[&str], separator: &str) -> Vec<u8> {
    let line_ends = dice.pick(&[&["\n"][..], &["\r\n"], &["\r"], &["\n", "\r\n", "\r"]]);
    let notations = [dice.pick(&NOTATIONS), dice.pick(&NOTATIONS)];
    let rarely = dice.pick(&[12, 60, 1000]);
    let mut lines = vec![dice.pick(&["", "A title"]).to_owned(), names.join(separator)];
    for _ in 0..dice.below(30) {
        let mut cells = Vec::new();
        for &name in names {
            cells.push(match name {
                "name" if dice.one_in(rarely) => dice.pick(&["", "\"open", "Total"]),
                "name" => dice.pick(&LABELS),
                _ if dice.one_in(rarely) => dice.pick(&ODD_NUMBERS),
                _ => dice.pick(notations[usize::from(name == "y")]),
            });
        }
        if dice.one_in(rarely) {
            cells = dice.pick(&[names.to_vec(), [&cells[..], &[""]].concat(), cells[1..].to_vec()]);
        } else if dice.one_in(10) {
            cells = dice.pick(&[vec![], vec![""; names.len()], vec!["\u{1a}"]]);
        } else if dice.one_in(rarely) {
            cells = vec!["# a \"comment"];
        }
        lines.push(cells.join(separator));
    }
    if dice.one_in(4) {
        let total = (lines.len() - 2).to_string();
        lines.push(["Total", &total, &total].join(separator));
        lines.extend(vec![String::new(); dice.below(9)]);
    }
    let mut text = dice.pick(&["", "\u{feff}"]).to_owned();
    for line in lines {
        text.push_str(&line);
        text.push_str(dice.pick(line_ends));
    }
    if dice.one_in(3) {
        text.pop();
    }
    match dice.below(8) {
        0 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 => text.chars().filter_map(|character| u8::try_from(character).ok()).collect(),
        _ => text.into_bytes(),
    }
}

/// The bits, labels and warnings of a read, or its error.
fn outcome(sources: &[FileSource], threads: usize, block_bytes: usize) -> Result<String, String> {
    let context = ReadContext { threads, ..ReadContext::default() };
    let sources: Vec<&FileSource> = sources.iter().collect();
    let mut warnings = Vec::new();
    let columns = read_in_blocks(&sources, context, block_bytes, &mut warnings)
        .map_err(|error| format!("{}: {error}", error.source_index))?;
    let mut outcome = format!("{warnings:?}");
    for column in columns {
        let bits: Vec<u64> = column.iter().map(|element| element.to_bits()).collect();
        write!(outcome, "{bits:x?} {:?}", column.key_texts()).unwrap();
    }
    Ok(outcome)
}

#[test]
fn small_blocks_on_several_threads_give_what_one_block_gives() {
    const CASES: u64 = 300;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    let mut accepted = 0;
    for seed in 0..CASES {
        let dice = &mut Dice::new(seed);
        let names =
            dice.pick(&[&["name", "x", "y"][..], &["name", "x", "y"], &["x", "y"], &["x"], &["name"]]);
        let separator = dice.pick(&[",", ";", "\t"]);
        let bytes = messy_file(dice, names, separator);
        std::fs::write(&path, &bytes).unwrap();
        let options = TableOptions {
            missing: dice.pick(&[None, Some(0), Some(f64::NAN.to_bits())]),
            separator: Separator::from_text(if dice.one_in(12) { " " } else { separator }),
            comment: dice.pick(&[None, Some("#".to_owned())]),
            blank_rows: dice.pick(&[None, None, Some(BlankRows::Keep), Some(BlankRows::Skip)]),
            ..TableOptions::default()
        };
        let mut sources = Vec::new();
        for &name in names {
            let read_as = match name {
                "name" => dice.pick(&[ReadAs::Key, ReadAs::FieldLabels]),
                _ => dice.pick(&[ReadAs::Numbers, ReadAs::Field, ReadAs::Field, ReadAs::FieldLabels]),
            };
            sources.push(FileSource {
                read_as,
                options: options.clone(),
                ..FileSource::new(path.clone(), Some(name))
            });
        }
        if names == ["x", "y"] && dice.one_in(3) {
            let read_as = ReadAs::Matrix(ColumnRange::default());
            sources = vec![FileSource { column: None, read_as, ..sources.remove(0) }];
        }

        let expected = outcome(&sources, 1, 1 << 16);
        accepted += u64::from(expected.is_ok());
        for (threads, block_bytes) in [(1, 1), (3, 2 + dice.below(20)), (2, 20 + dice.below(100))] {
            let text = String::from_utf8_lossy(&bytes);
            assert_eq!(outcome(&sources, threads, block_bytes), expected, "seed {seed}: {text:?}");
        }
    }
    assert!((CASES / 4..CASES * 3 / 4).contains(&accepted), "{accepted} files were read");
}

#[test]
fn a_row_of_totals_is_refused_wherever_the_blocks_are_cut() {
    let folder = tempfile::tempdir().unwrap();
    let sources = [FileSource::new(folder.path().join("t.csv"), Some("x"))];
    std::fs::write(&sources[0].path, "k,x\na,1\nTotal,1\nb,2\nc,4\nd,8\nTotal,16\n\n,\n\n").unwrap();
    for block_bytes in 1..50 {
        let refusal = outcome(&sources, 2, block_bytes).unwrap_err();
        assert!(refusal.contains("row 7, column `x`: this row is the total"), "{refusal}");
    }
}

#[test]
fn cells_are_those_that_the_csv_crate_finds() {
    for seed in 0..2000 {
        let dice = &mut Dice::new(seed);
        let mut text: Vec<u8> = (0..dice.below(200)).map(|_| dice.pick(b"aab ,,\"\"\n\r")).collect();
        text.push(b'\n');

        let mut expected = Vec::new();
        let mut parser = csv_core::Reader::new();
        let mut rest = &text[..];
        while !rest.is_empty() {
            let mut bytes = [0; 256];
            let mut ends = [0; 256];
            let (result, read, _, count) = parser.read_record(rest, &mut bytes, &mut ends);
            rest = &rest[read..];
            if result == csv_core::ReadRecordResult::Record {
                let starts = [0].iter().chain(&ends);
                let cells = starts.zip(&ends[..count]).map(|(&start, &end)| bytes[start..end].to_vec());
                expected.push(cells.collect::<Vec<_>>());
            }
        }

        let mut found = Vec::new();
        let mut rows = RowReader::new(&text, 0, Separator::Byte(b','), "");
        let mut row = Row::default();
        while rows.read(&mut row).unwrap_or(false) {
            if row.len() > 0 {
                found.push(row.cells().map(<[u8]>::to_vec).collect::<Vec<_>>());
            }
        }
        assert_eq!(found, expected, "{:?}", String::from_utf8_lossy(&text));
    }
}

#[test]
fn a_read_counts_its_bytes_and_ends_when_it_is_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let source = FileSource::new(folder.path().join("t.csv"), Some("x"));
    std::fs::write(&source.path, format!("x\n{}", "1\n".repeat(499))).unwrap();
    let control = Control::default();
    control.expect(2000);
    let read =
        || read_in_blocks(&[&source], ReadContext { control: &control, threads: 2 }, 100, &mut Vec::new());
    assert_eq!(read().unwrap()[0].len(), 499);
    assert_eq!(control.progress(), 0.499);
    control.stop();
    assert!(read().is_err());
    assert_eq!(control.progress(), 0.549, "only one more block is read");
}
