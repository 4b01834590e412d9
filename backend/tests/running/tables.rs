//! Keys, comparisons with a text and lookups on every target, against a plain model; and how they fail.

use std::cmp::Ordering;
use std::fmt::Write;

use fastrand::Rng;
use lanekeeper_analysis::{Verdict, check, entry_named};
use lanekeeper_backend::{Argument, ArgumentValue, Control, Failure, Job, Output, Request};
use lanekeeper_base::source::FileSource;
use lanekeeper_data::Column;
use tempfile::TempDir;

use crate::{bits, targets};

type Label = Vec<&'static str>;

/// The last has a word among numbers, so its order depends on whether that word occurs.
const POOLS: [&[&str]; 4] = [
    &["b", "a", "B", "", "Åland", "NA"],
    &["10", "9", "-1", "9.0", "", "0.5"],
    &["only"],
    &["10", "9", "100", "2", "30", "4", "50", "6", "x"],
];
const TEXT_COLUMNS: [&str; 3] = ["a", "b", "c"];

struct Table {
    /// Each row has a cell for each of [`TEXT_COLUMNS`].
    rows: Vec<Label>,
    /// These are whole, so that the model's sums are exact.
    x: Vec<f64>,
}

impl Table {
    fn random(random: &mut Rng, pools: &[&[&'static str]], length: usize) -> Self {
        let mut row = || pools.iter().map(|pool| pool[random.usize(..pool.len())]).collect();
        let rows = (0..length).map(|_| row()).collect();
        Self { rows, x: (0..length).map(|_| f64::from(random.i32(-1_000_000..1_000_000))).collect() }
    }

    fn csv(&self) -> String {
        let lines = self.rows.iter().zip(&self.x).map(|(row, x)| format!("{},{x}\n", row.join(",")));
        format!("a,b,c,x\n{}", lines.collect::<String>())
    }

    fn labels(&self, columns: &[usize]) -> Vec<Label> {
        self.rows.iter().map(|row| columns.iter().map(|&column| row[column]).collect()).collect()
    }

    fn order(&self, column: usize, left: &str, right: &str) -> Ordering {
        let value = |text: &str| if text.is_empty() { Ok(f64::NEG_INFINITY) } else { text.parse::<f64>() };
        if self.rows.iter().all(|row| value(row[column]).is_ok()) {
            value(left).unwrap().total_cmp(&value(right).unwrap()).then(left.cmp(right))
        } else {
            left.cmp(right)
        }
    }

    /// The labels of the key of these columns, and the total of each.
    fn totals(&self, columns: &[usize]) -> (Vec<Label>, Vec<f64>) {
        let labels = self.labels(columns);
        let mut groups = labels.clone();
        groups.sort();
        groups.dedup();
        groups.sort_by(|left, right| {
            let orders = (0..columns.len()).map(|part| self.order(columns[part], left[part], right[part]));
            orders.fold(Ordering::Equal, Ordering::then)
        });
        let total = |group: &Label| {
            let own = labels.iter().zip(&self.x).filter(|(label, _)| *label == group);
            own.fold(0.0, |total, (_, x)| total + x)
        };
        let totals = groups.iter().map(total).collect();
        (groups, totals)
    }

    /// Keeps the first row of each label.
    fn without_repeats(self, columns: &[usize]) -> Self {
        let labels = self.labels(columns);
        let kept = (0..labels.len()).filter(|&row| !labels[..row].contains(&labels[row]));
        let (rows, x) = kept.map(|row| (self.rows[row].clone(), self.x[row])).unzip();
        Self { rows, x }
    }
}

fn looked_up(values: &[f64], known: &[Label], sought: &[Label]) -> Vec<f64> {
    let value = |label| known.iter().position(|other| other == label).map_or(0.5, |row| values[row]);
    sought.iter().map(value).collect()
}

/// One of the ways to write the key of these columns.
fn written_key(random: &mut Rng, table: &str, columns: &[usize]) -> String {
    let fields: Vec<_> = columns.iter().map(|&column| format!("{table}.{}", TEXT_COLUMNS[column])).collect();
    match &fields[..] {
        [only] if random.bool() => only.clone(),
        [first, rest @ ..] if !rest.is_empty() && random.bool() => {
            format!("key({first}, key({}))", rest.join(", "))
        }
        _ => format!("key({})", fields.join(", ")),
    }
}

/// A folder of tables, and the way to open programs on them.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    /// Opens a function named `f`, in whose text `DIR` stands for the folder.
    fn open(&self, function: &str, arguments: Vec<Argument>) -> Result<Job, Failure> {
        let folder = self.0.path().to_str().unwrap().replace('\\', "/");
        let text = format!("package p\n{}\n", function.replace("DIR", &folder));
        let (database, file) = lanekeeper_testing::database(&text);
        assert_eq!(check(&database, file).verdict, Verdict::Accepted, "{text}");
        let entry = entry_named(&database, file, "f").unwrap();
        Job::new(entry, &Request { arguments, ..Request::default() }, &Control::default())
    }

    /// Opens a body that can read the tables `t` and `u`.
    fn job(&self, result: &str, body: &str) -> Result<Job, Failure> {
        let tables = "t := table(file: \"DIR/t.csv\")\nu := table(file: \"DIR/u.csv\")";
        self.open(&format!("func f() {result} {{\n{tables}\n{body}\n}}"), Vec::new())
    }

    fn argument(&self, name: &str, file: &str, column: Option<&str>) -> Argument {
        let value = ArgumentValue::File(FileSource::new(self.0.path().join(file), column));
        Argument { name: name.to_owned(), text: file.to_owned(), value }
    }
}

fn labels_of(output: &Output) -> Option<Vec<Vec<&str>>> {
    let labels = output.labels.as_ref()?;
    Some((0..labels.group_count()).map(|group| labels.of_group(group).collect()).collect())
}

#[test]
fn random_tables_give_the_models_rows_and_labels_on_every_target() {
    let targets = targets();
    for seed in 0..20 {
        let random = &mut Rng::with_seed(seed);
        let pools = TEXT_COLUMNS.map(|_| POOLS[random.usize(..POOLS.len())]);
        let columns: Vec<usize> = (0..random.usize(1..=3)).map(|_| random.usize(..3)).collect();
        let t = Table::random(random, &pools, [1, 2, 7, 150, 300][seed as usize % 5]);
        let u = Table::random(random, &pools, [30, 1, 5][seed as usize % 3]).without_repeats(&columns);
        let text = pools[0][random.usize(..pools[0].len())];
        let body = format!(
            "k := {}\nj := {}\ntotals := fsum(t.x, key: k)\nothers := fsum(u.x, key: j)
            return {{totals, differs: t.a != \"{text}\", joined: lookup(u.x, key: j, at: k, fill: 0.5),
                spread: lookup(totals, at: k), aligned: lookup(others, at: totals, fill: 0.5)}}",
            written_key(random, "t", &columns),
            written_key(random, "u", &columns),
        );

        let (groups, totals) = t.totals(&columns);
        let differs = t.rows.iter().map(|row| f64::from(u8::from(row[0] != text))).collect();
        let expected = [
            (totals.clone(), Some(groups.clone())),
            (differs, None),
            (looked_up(&u.x, &u.labels(&columns), &t.labels(&columns)), None),
            (looked_up(&totals, &groups, &t.labels(&columns)), None),
            (looked_up(&u.x, &u.labels(&columns), &groups), Some(groups.clone())),
        ];

        let folder = Folder::with(&[("t.csv", &t.csv()), ("u.csv", &u.csv())]);
        let result = "Record[totals Column, differs Column, joined Column, spread Column, aligned Column]";
        let job = folder.job(result, &body).unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
        // Each seed runs on the oracle, and on a share of the other targets.
        for (name, run) in targets[..1].iter().chain(targets.iter().skip(1 + seed as usize % 4).step_by(4)) {
            for (output, (elements, labels)) in run(&job).unwrap().iter().zip(&expected) {
                let context = format!("`{}` of seed {seed} on {name}:\n{body}", output.name);
                assert_eq!(bits(&output.elements), bits(elements), "{context}");
                assert_eq!(labels_of(output), *labels, "{context}");
            }
        }
    }
}

fn sales() -> Folder {
    let t = "region,month,x\nwest,10,1\neast,9,2\nwest,9,4\n";
    Folder::with(&[("t.csv", t), ("u.csv", "region,month,y\nwest,9,8\nnorth,,16\n")])
}

fn on_oracle(job: &Job) -> Output {
    lanekeeper_backend::oracle::run(job, &Control::default()).unwrap().remove(0)
}

#[test]
fn each_misuse_of_labels_says_its_cause() {
    let folder = sales();
    let mut report = String::new();
    for result in [
        "key(t.x + 1)",
        "key(iterate(times: 2, from: key(t.region), with: (k, _tick) => k))",
        "source(file: \"DIR/t.csv\", column: \"x\") == \"1\"",
        "key(t.region, u.region)",
        "key(source(file: \"DIR/u.csv\", column: \"month\", as: key, missing: -1))",
        "key(t.region, t.month) == \"west\"",
        "lookup(u.y, key: u.region, at: key(t.region, t.month))",
        "lookup(t.x, key: t.region, at: u.region, fill: 0)",
        "lookup(u.y, key: key(u.region, u.month), at: key(t.region, t.month))",
        "lookup(t.x, key: u.region, at: t.region, fill: 0)",
        "lookup(t.x, at: t.region)",
        "lookup(u.y, key: u.region, at: t.x * 2)",
        "lookup(u.y, key: fsum(t.x, key: t.region), at: t.region)",
        "old == \"west\"",
        "lookup(fsum(t.x, key: old), at: u.region, fill: 0)",
    ] {
        let old = "@bless(1) old := source(file: \"DIR/t.csv\", column: \"region\", as: key)\n";
        let body = format!("{}return {result}", if result.contains("old") { old } else { "" });
        let failure = folder.job("Column", &body).err().unwrap_or_else(|| panic!("{result} ran"));
        assert!(failure.site().is_some(), "{result}");
        writeln!(report, "{result}\n    {failure}").unwrap();
    }
    insta::assert_snapshot!(report);
}

#[test]
fn what_is_only_measured_is_neither_parsed_nor_looked_up() {
    let folder = sales();
    for (body, expected) in [
        ("return len(t.region)", 3.0),
        ("_dead := lookup(t.x, key: t.region, at: u.region)\nreturn t.x[2] + 0 * len(u.month)", 4.0),
        ("return len(lookup(t.x, key: t.region, at: u.region))", 2.0),
        ("return len(fsum(t.region, where: t.x + 1 == \"2\"))", 1.0),
        ("return groups(t.region)", 2.0),
        ("return fsum(t.month, where: t.month == \"9\")", 18.0),
    ] {
        let job = folder.job("Float", body).unwrap_or_else(|failure| panic!("{body}: {failure}"));
        for (name, run) in targets() {
            assert_eq!(run(&job).unwrap()[0].elements[..], [expected], "{body} on {name}");
        }
    }
}

#[test]
fn a_record_takes_a_table_or_arrays_alike() {
    let folder = sales();
    let function = "func f(t Record[month Column, x Column, absent Column]) Column {
        return fsum(t.x * t.month, key: t.month) }";
    let array = |name, elements: &[f64]| Argument::from_array(name, Column::from(elements.to_vec()));
    let table = || folder.argument("t", "t.csv", None);
    for (arguments, expected) in [
        (vec![table()], [54.0, 10.0]),
        (vec![table(), Argument::from_number("t.x", 1.0)], [18.0, 10.0]),
        (
            vec![
                array("t.month", &[10.0, 9.0, 9.0]),
                array("t.x", &[1.0, 2.0, 4.0]),
                array("t.absent", &[0.0]),
            ],
            [54.0, 10.0],
        ),
    ] {
        let output = on_oracle(&folder.open(function, arguments).unwrap());
        assert_eq!(output.elements[..], expected);
        assert_eq!(labels_of(&output).unwrap(), [["9"], ["10"]]);
        assert_eq!(output.labels.unwrap().parts[0].name, "month");
    }
}

#[test]
fn a_column_is_a_key_where_it_is_used_as_one() {
    let folder = sales();
    let run = |result: &str, column| {
        let arguments =
            vec![folder.argument("x", "t.csv", Some("x")), folder.argument("k", "t.csv", Some(column))];
        folder.open(&format!("func f(x Column, k Column) Column {{ return {result} }}"), arguments)
    };
    for (result, column, expected) in [
        ("fsum(x, key: k)", "region", &[2.0, 5.0][..]),
        ("fsum(x, key: k)[k]", "month", &[1.0, 6.0, 6.0]),
        ("fsum_by(x, key: k, groups: groups(k))", "month", &[6.0, 1.0]),
        ("fsum_by(x, key: k, groups: 3)", "region", &[2.0, 5.0, 0.0]),
        ("fsum_by(x, key: k, groups: 11)[[9, 10]]", "month", &[6.0, 1.0]),
        ("(k == \"west\") + k", "region", &[2.0, 0.0, 2.0]),
        ("(k == \"9\") + k", "month", &[10.0, 10.0, 10.0]),
        ("lookup(fsum(x, key: k), at: k)", "region", &[5.0, 2.0, 5.0]),
    ] {
        let job = run(result, column).unwrap_or_else(|failure| panic!("{result}: {failure}"));
        assert_eq!(on_oracle(&job).elements[..], *expected, "{result}");
    }
    assert!(matches!(run("x + k", "region"), Err(Failure::Unreadable { .. })));
}
