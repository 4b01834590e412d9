//! Runs each example on the oracle, against answers that are worked out here.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Project, Ran};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

fn lane(words: &str) -> Ran {
    Ran::from(Project::new().command(words).current_dir(EXAMPLES))
}

fn outputs(example: &str) -> BTreeMap<String, Vec<f64>> {
    let report = lane(&format!("run {example}.lane --target oracle --format json")).exits(0).json();
    let number = |bits: &str| f64::from_bits(u64::from_str_radix(&bits[2..], 16).unwrap());
    let mut outputs = BTreeMap::new();
    for output in report["outputs"].as_array().unwrap() {
        let values = output["bits"].as_array().unwrap().iter().map(|bits| number(bits.as_str().unwrap()));
        outputs.insert(output["name"].as_str().unwrap().to_owned(), values.collect());
    }
    outputs
}

/// The last two cells of each row that starts with a number.
fn last_cells(file: &str, delimiter: char) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(Path::new(EXAMPLES).join("data").join(file)).unwrap();
    let rows =
        text.lines().filter(|row| row.starts_with(|first: char| first.is_ascii_digit() || first == '-'));
    let cells = rows.map(|row| {
        let mut cells = row.rsplit(delimiter).map(|cell| cell.trim().to_owned());
        let last = cells.next().unwrap();
        (cells.next().unwrap(), last)
    });
    cells.collect()
}

/// A decimal in units of its last digit, so that the expected sums are exact.
fn whole(decimal: &str) -> i64 {
    if decimal.is_empty() { 0 } else { decimal.replace(['.', ','], "").parse().unwrap() }
}

/// Each key's total in cents, and its number of rows.
fn ledger(file: &str, delimiter: char) -> Vec<(i64, f64)> {
    let mut ledger = BTreeMap::<_, (i64, f64)>::new();
    for (key, amount) in last_cells(file, delimiter) {
        let (cents, rows) = ledger.entry(key).or_default();
        *cents += whole(&amount);
        *rows += 1.0;
    }
    ledger.into_values().collect()
}

/// For answers that come from another formula, and so round differently.
#[track_caller]
fn assert_close(found: &[f64], expected: impl IntoIterator<Item = f64>) {
    let expected: Vec<_> = expected.into_iter().collect();
    let are_close =
        found.iter().zip(&expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-12);
    assert!(found.len() == expected.len() && are_close, "{found:?} is not {expected:?}");
}

#[test]
fn every_example_is_formatted() {
    lane("fmt --check .").prints("").exits(0);
}

#[test]
fn every_example_is_listed_and_has_only_the_diagnostic_that_it_is_about() {
    let listing = include_str!("../../examples/README.md");
    for line in lane("check --format json .").exits(1).stdout.lines() {
        let report: Value = serde_json::from_str(line).unwrap();
        let name = Path::new(report["path"].as_str().unwrap()).file_name().unwrap().to_str().unwrap();
        let codes: Vec<_> =
            report["diagnostics"].as_array().unwrap().iter().map(|found| &found["code"]).collect();
        let expected: &[&str] = match name {
            "audit.lane" | "mix.lane" => &["class-violation"],
            "top_supplier.lane" => &["unstable-decision"],
            _ => &[],
        };
        assert_eq!(codes, expected, "{name}");
        assert!(listing.contains(&format!("({name})")), "examples/README.md does not list {name}");
    }
}

#[test]
fn four_numbers() {
    let sums = outputs("four_numbers");
    let sums = ["free", "serial", "blocks", "tree", "reversed", "fsum"].map(|name| sums[name][0]);
    assert_eq!(sums, [1.0, 1.0, 1.0, 1.0, 0.0, 2.0]);
}

#[test]
fn sales_by_region() {
    let found = outputs("sales_by_region");
    let regions = ledger("sales.csv", ',');
    let all: i64 = regions.iter().map(|&(cents, _)| cents).sum();
    assert_eq!(labels("sales_by_region"), json!([["East"], ["North"], ["South"], ["West"]]));
    assert_close(&found["total"], regions.iter().map(|&(cents, _)| cents as f64 / 100.0));
    assert_close(&found["share"], regions.iter().map(|&(cents, _)| cents as f64 / all as f64));
    assert_close(&found["orders"], regions.iter().map(|&(_, rows)| rows));
}

#[test]
fn top_supplier() {
    let found = outputs("top_supplier");
    let suppliers = ledger("invoices.csv", ';');
    let most = suppliers.iter().map(|&(cents, _)| cents).max().unwrap();
    let top: Vec<_> = suppliers.iter().map(|&(cents, _)| f64::from(cents == most)).collect();
    assert_eq!(found["sound"], top);
    assert_eq!(found["fragile"], [0.0; 5]);
}

/// A row of `lineitem.csv`. Prices are in cents and rates in percent, so that the expected sums are exact.
struct LineItem {
    supplier: String,
    quantity: i64,
    price: i64,
    discount: i64,
    tax: i64,
    group: [String; 2],
    shipped: String,
}

fn line_items() -> Vec<LineItem> {
    let rows = include_str!("../../examples/data/lineitem.csv").lines().skip(1);
    let item = |row: &str| {
        let cells: Vec<&str> = row.split(',').collect();
        LineItem {
            supplier: cells[1].to_owned(),
            quantity: whole(cells[2]),
            price: whole(cells[3]),
            discount: whole(cells[4]),
            tax: whole(cells[5]),
            group: [cells[6].to_owned(), cells[7].to_owned()],
            shipped: cells[8].to_owned(),
        }
    };
    rows.map(item).collect()
}

fn labels(example: &str) -> Value {
    lane(&format!("run {example}.lane --format json")).exits(0).json()["outputs"][0]["labels"].take()
}

#[test]
fn tpch_q1() {
    let mut groups = BTreeMap::<_, Vec<LineItem>>::new();
    for item in line_items().into_iter().filter(|item| item.shipped.as_str() <= "1998-09-02") {
        groups.entry(item.group.clone()).or_default().push(item);
    }
    let totals = |term: fn(&LineItem) -> i64, unit: f64| -> Vec<f64> {
        groups.values().map(|items| items.iter().map(term).sum::<i64>() as f64 / unit).collect()
    };
    let lines = totals(|_| 1, 1.0);
    let means = |term, unit| totals(term, unit).into_iter().zip(&lines).map(|(total, lines)| total / lines);

    let found = outputs("tpch_q1");
    assert_eq!(labels("tpch_q1"), json!([["A", "F"], ["N", "F"], ["N", "O"], ["R", "F"]]));
    assert_eq!(found["lines"], lines);
    assert_eq!(found["quantity"], totals(|item| item.quantity, 1.0));
    assert_close(&found["base_price"], totals(|item| item.price, 1e2));
    assert_close(&found["discounted"], totals(|item| item.price * (100 - item.discount), 1e4));
    assert_close(&found["charge"], totals(|item| item.price * (100 - item.discount) * (100 + item.tax), 1e6));
    assert_close(&found["mean_quantity"], means(|item| item.quantity, 1.0));
    assert_close(&found["mean_price"], means(|item| item.price, 1e2));
    assert_close(&found["mean_discount"], means(|item| item.discount, 1e2));
}

#[test]
fn tpch_q15() {
    let mut items = line_items();
    items.retain(|item| ("1996-01-01".."1996-04-01").contains(&item.shipped.as_str()));
    let mut revenues = BTreeMap::new();
    for row in include_str!("../../examples/data/supplier.csv").lines().skip(1) {
        let (supplier, name) = row.split_once(',').unwrap();
        let sold = items.iter().filter(|item| item.supplier == supplier);
        revenues.insert([name], sold.map(|item| item.price * (100 - item.discount)).sum::<i64>());
    }
    let most = revenues.values().max().unwrap();

    let found = outputs("tpch_q15");
    assert_eq!(labels("tpch_q15"), json!(revenues.keys().collect::<Vec<_>>()));
    assert_eq!(found["top"], revenues.values().map(|revenue| f64::from(revenue == most)).collect::<Vec<_>>());
    let in_units = found["revenue"].iter().map(|revenue| (revenue * 1e4).round() as i64);
    assert!(in_units.eq(revenues.values().copied()), "{found:?}");
}

#[test]
fn tpch_q15_loses_its_row_with_a_plain_sum() {
    let text = include_str!("../../examples/tpch_q15.lane").replace("fsum(", "sum(");
    let project = Project::new()
        .with("a.lane", text)
        .with("data/lineitem.csv", include_str!("../../examples/data/lineitem.csv"))
        .with("data/supplier.csv", include_str!("../../examples/data/supplier.csv"));
    let printed = project.lane("run a.lane").exits(0).stdout;
    assert_eq!(printed.split_once("# top (exact)\n").unwrap().1, "0\n".repeat(13));
}

#[test]
fn conjugate_gradient() {
    let found = outputs("conjugate_gradient");
    assert_close(&found["x"], (1..=100).map(|at| 0.001 * f64::from(at * (101 - at)) / 2.0));
    // A symmetric load excites only half of the 100 modes, and each step removes one.
    assert_eq!(found["steps"], [50.0]);
}

#[test]
fn kmeans() {
    let found = outputs("kmeans");
    let cells = last_cells("points.csv", ',');
    let points = cells.iter().map(|(x, y)| (whole(x) as f64 / 1000.0, whole(y) as f64 / 1000.0));
    // The points were scattered around these, too closely for any to belong elsewhere.
    for (cluster, (around_x, around_y)) in [(1.0, 1.0), (6.0, 2.0), (3.0, 7.0)].into_iter().enumerate() {
        let near = points.clone().filter(|(x, y)| (x - around_x).hypot(y - around_y) < 2.6);
        let members = near.clone().count() as f64;
        let mean_x = near.clone().map(|(x, _)| x).sum::<f64>() / members;
        let mean_y = near.map(|(_, y)| y).sum::<f64>() / members;
        assert_close(&found["centres"][2 * cluster..][..2], [mean_x, mean_y]);
        assert_eq!(found["members"][cluster], members);
    }
    assert_eq!(found["members"].iter().sum::<f64>(), cells.len() as f64);
}

/// Element `index` of `random`, from the definition of Philox4x32-10.
fn random(stream: u32, index: u32) -> f64 {
    let mut words = [index / 2, 0, 0, 0];
    let mut key = [stream, 0];
    for _ in 0..10 {
        let left = u64::from(words[0]) * 0xD251_1F53;
        let right = u64::from(words[2]) * 0xCD9E_8D57;
        let high = |product: u64| (product >> 32) as u32;
        words = [high(right) ^ words[1] ^ key[0], right as u32, high(left) ^ words[3] ^ key[1], left as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    let pair = &words[index as usize % 2 * 2..];
    ((u64::from(pair[1]) << 32 | u64::from(pair[0])) >> 11) as f64 / (1u64 << 53) as f64
}

#[test]
fn monte_carlo() {
    let found = outputs("monte_carlo");
    let points = (0..100_000).map(|index| (random(1, index), random(2, index)));
    let hits = points.filter(|(x, y)| x * x + y * y < 1.0).count();
    assert_eq!(found["pi"], [4.0 * (hits as f64 / 100_000.0)]);
    let miss = (found["pi"][0] - std::f64::consts::PI).abs();
    let standard_error = found["standard_error"][0];
    assert!(miss < 3.0 * standard_error && (0.0051..0.0053).contains(&standard_error), "{found:?}");
}

#[test]
fn heat() {
    // With one cold cell beyond each end.
    let mut rod = [0.0; 43];
    rod[16..=26].fill(100.0);
    for _ in 0..500 {
        let next: Vec<f64> = rod.windows(3).map(|at| at[1] + 0.2 * (at[0] - 2.0 * at[1] + at[2])).collect();
        rod[1..42].copy_from_slice(&next);
    }
    let found = outputs("heat");
    assert_eq!(found["temperature"], rod[1..42]);
    assert_eq!(found["heat_left"], [rod.iter().sum::<f64>() / 1100.0]);
}

#[test]
fn two_files() {
    let rows = last_cells("readings.csv", ',');
    let (x, y): (Vec<_>, Vec<_>) = rows.iter().map(|(x, y)| (whole(x), whole(y))).unzip();
    let scatter = |a: &[i64], b: &[i64]| {
        let products: i64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
        (rows.len() as i64 * products - a.iter().sum::<i64>() * b.iter().sum::<i64>()) as f64
    };
    let found = outputs("two_files");
    assert_close(&found["slope"], [scatter(&x, &y) / scatter(&x, &x)]);
    assert_close(&found["correlation"], [scatter(&x, &y) / (scatter(&x, &x) * scatter(&y, &y)).sqrt()]);
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn standard_deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt()
}

#[test]
fn risk_report() {
    let weights = [0.4, 0.3, 0.2, 0.1];
    let gain =
        |day, asset| weights[asset as usize] * (random(1, day) + random(2, 4 * day + asset) - 1.0) / 50.0;
    let mut losses: Vec<f64> =
        (0..500).map(|day| -(0..4).map(|asset| gain(day, asset)).sum::<f64>()).collect();
    losses.sort_by(f64::total_cmp);
    let found = outputs("risk_report");
    assert_close(&found["volatility"], [standard_deviation(&losses)]);
    // The 95th percentile lies at 0.95 * 499 = 474.05.
    assert_close(&found["var"], [0.95 * losses[474] + 0.05 * losses[475]]);
    assert_close(&found["shortfall"], [mean(&losses[475..])]);
}

#[test]
fn least_squares() {
    let found = outputs("least_squares");
    // The best fit leaves residuals that are orthogonal to 1, t and t².
    let mut projections = [0.0; 3];
    for row in 0..200 {
        let t = f64::from(row) / 20.0;
        let y = 3.0 - 2.0 * t + t * t / 2.0 + (random(1, row) - 0.5) / 10.0;
        let residual = y - found["intercept"][0] - found["slopes"][0] * t - found["slopes"][1] * t * t;
        for (projection, predictor) in projections.iter_mut().zip([1.0, t, t * t]) {
            *projection += residual * predictor;
        }
    }
    assert!(projections.iter().all(|projection| projection.abs() < 1e-8), "{projections:?}");
}

#[test]
fn attention() {
    let found = outputs("attention");
    assert_eq!(found["alone"], found["batch"][3 * 8..4 * 8]);
    let score = |key: u32| (0..8).map(|at| random(1, 3 * 8 + at) * random(2, key * 8 + at)).sum::<f64>();
    let weight = |key| (score(key) / 8f64.sqrt()).exp();
    let total: f64 = (0..100).map(weight).sum();
    let mixed = |at| (0..100).map(|key| weight(key) * random(3, key * 8 + at)).sum::<f64>() / total;
    assert_close(&found["alone"], (0..8).map(mixed));
}

#[test]
fn rolling() {
    let prices: Vec<f64> = (0..30).map(|day| if day == 10 { 1e15 } else { 100.0 + random(1, day) }).collect();
    let found = outputs("rolling");
    assert!(found["average"][..4].iter().all(|average| average.is_nan()));
    assert_close(&found["average"][4..], prices.windows(5).map(mean));
    assert_close(&found["spread"][4..], prices.windows(5).map(standard_deviation));
    for (window, middle) in prices.windows(5).zip(&found["middle"][4..]) {
        assert!(window.contains(middle) && window.iter().filter(|&price| price < middle).count() == 2);
    }
    let mut level = prices[0];
    for (price, &smoothed) in prices.iter().zip(&found["smoothed"]) {
        level += (price - level) / 5.0;
        assert_eq!(smoothed, level);
    }
}
