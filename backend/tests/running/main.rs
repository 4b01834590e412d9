mod language;
mod rounding;

use lanekeeper_analysis::scalar::canonical_bits;
use lanekeeper_backend::{Control, Failure, Job, Output, Request};

fn job(text: &str) -> Result<Job, Failure> {
    Job::new(lanekeeper_testing::entry(text), &Request::default(), &Control::default())
}

fn program(body: &str) -> String {
    format!("package p\nfunc main() Column[Float] {{\n{body}\n}}\n")
}

fn bits(elements: &[f64]) -> Vec<u64> {
    elements.iter().map(|&element| canonical_bits(element)).collect()
}

type Target = Box<dyn Fn(&Job) -> Result<Vec<Output>, Failure>>;

/// Every way to run a job that must give the oracle's bits for `exact` values.
fn targets() -> Vec<(String, Target)> {
    vec![("oracle".to_owned(), Box::new(|job| lanekeeper_backend::oracle::run(job, &Control::default())))]
}
