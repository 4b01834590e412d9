//! Jobs whose arguments are arrays in the caller's memory.

use std::sync::Arc;

use lanekeeper_analysis::entry_named;
use lanekeeper_backend::failure::RequestError;
use lanekeeper_backend::target::Target;
use lanekeeper_backend::{Argument, ArgumentValue, Control, Failure, Job, Request, device};
use lanekeeper_base::source::{FileSource, ReadAs};
use lanekeeper_data::Column;
use lanekeeper_data::labels::keys_from_texts;

use crate::bits;

const SCALED_SUM: &str = "func f(x Column[Float], k Float) Float { return sum(x * k, order: tree) }";

fn open(function: &str, arguments: Vec<Argument>) -> Result<Job, Failure> {
    let (database, file) = lanekeeper_testing::database(&format!("package p\n{function}\n"));
    let entry = entry_named(&database, file, "f").unwrap();
    Job::new(entry, &Request { arguments, ..Request::default() }, &Control::default())
}

fn targets() -> [Target; 3] {
    [Target::Oracle, Target::default(), Target::Device(device::Options::default())]
}

/// Returns numbers of many magnitudes, whose sum depends on the order of the additions.
fn numbers(seed: u64, length: usize) -> Arc<Vec<f64>> {
    let mut random = fastrand::Rng::with_seed(seed);
    Arc::new((0..length).map(|_| (random.f64() - 0.5) * 2f64.powi(random.i32(-30..30))).collect())
}

fn borrowed(name: &str, array: &Arc<Vec<f64>>) -> Argument {
    Argument::from_array(name, Column::borrowed(array.clone()))
}

fn scaled_sum(array: &Arc<Vec<f64>>, scale: f64) -> Job {
    open(SCALED_SUM, vec![borrowed("x", array), Argument::from_number("k", scale)]).unwrap()
}

fn result(target: Target, job: &Job) -> Vec<u64> {
    bits(&target.run(job, &Control::default()).unwrap()[0].elements)
}

#[test]
fn arrays_and_texts_give_the_bits_that_a_file_gives() {
    let function = "func f(x Column[Float], k Column[Float]) Column[Float] {\n\
                    return sum_by(x, key: k, groups: groups(k), order: blocks) }";
    let amounts = numbers(1, 500);
    let regions: Vec<_> = (0..500).map(|row| ["west", "East", "north"][row * row % 7 % 3]).collect();
    let mut table = "x,k\n".to_owned();
    for (amount, region) in amounts.iter().zip(&regions) {
        table += &format!("{amount:e},{region}\n");
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sales.csv");
    std::fs::write(&path, table).unwrap();
    let column = |name: &str, read_as| Argument {
        name: name.to_owned(),
        text: format!("sales.csv:{name}"),
        value: ArgumentValue::File(FileSource { read_as, ..FileSource::new(&path, Some(name)) }),
    };

    let from_file = open(function, vec![column("x", ReadAs::Numbers), column("k", ReadAs::Key)]).unwrap();
    let keys = Argument::from_array("k", keys_from_texts(&regions));
    let from_arrays = open(function, vec![borrowed("x", &amounts), keys]).unwrap();
    for target in targets() {
        let totals = result(target, &from_arrays);
        assert_eq!(totals.len(), 3);
        assert_eq!(totals, result(target, &from_file), "{target:?}");
    }
}

#[test]
fn an_array_is_not_copied_and_a_plan_does_not_keep_it() {
    let array = numbers(2, 500);
    let job =
        open("func f(x Column[Float]) Column[Float] { return x }", vec![borrowed("x", &array)]).unwrap();
    let plan = Target::default().plan(&job).unwrap();
    let run = plan.run(&job, &Control::default()).unwrap();
    assert!(std::ptr::eq(&run.outputs[0].elements[..], &array[..]));
    drop((job, run));
    assert_eq!(Arc::strong_count(&array), 1);
}

#[test]
fn one_plan_runs_on_other_arguments_of_the_same_shapes() {
    let first = scaled_sum(&numbers(3, 500), 1.5);
    let second = scaled_sum(&numbers(4, 500), 0.3);
    let longer = scaled_sum(&numbers(4, 501), 0.3);
    for target in targets() {
        let plan = target.plan(&first).unwrap();
        let again = bits(&plan.run(&second, &Control::default()).unwrap().outputs[0].elements);
        assert_eq!(again, result(target, &second), "{target:?}");
        assert_ne!(again, result(target, &first), "{target:?}");
        let refusal = plan.run(&longer, &Control::default());
        assert!(matches!(refusal, Err(Failure::Request(RequestError::OtherShapes { .. }))), "{target:?}");
    }
}

#[test]
fn an_empty_array_is_refused_by_name() {
    let refusal = open(SCALED_SUM, vec![borrowed("x", &numbers(5, 0)), Argument::from_number("k", 1.0)]);
    assert!(matches!(refusal, Err(Failure::Request(RequestError::EmptyArgument { name })) if name == "x"));
}

fn column_sums(array: &Arc<Vec<f64>>, width: usize) -> Result<Job, Failure> {
    let matrix = Argument::from_array("m", Column::borrowed(array.clone()).with_width(width));
    open("func f(m Matrix) Matrix { return sum(m, order: oracle) }", vec![matrix])
}

#[test]
fn a_plan_for_a_matrix_runs_again_only_on_the_same_rows_and_width() {
    let array = numbers(6, 12);
    let first = column_sums(&numbers(7, 12), 3).unwrap();
    let second = column_sums(&array, 3).unwrap();
    let reshaped = column_sums(&array, 4).unwrap();
    let sums: Vec<f64> = (0..3).map(|column| array[column..].iter().step_by(3).sum()).collect();
    for target in targets() {
        let plan = target.plan(&first).unwrap();
        let again = plan.run(&second, &Control::default()).unwrap();
        assert_eq!(bits(&again.outputs[0].elements), bits(&sums), "{target:?}");
        assert!(!plan.serves(&reshaped), "{target:?}");
    }
}

#[test]
fn an_array_that_does_not_fill_its_rows_is_refused() {
    for width in [0, 5] {
        let refusal = column_sums(&numbers(8, 12), width);
        assert!(matches!(refusal, Err(Failure::Request(RequestError::PartialRow { .. }))), "{width}");
    }
}
