//! Properties of matrices over random inputs: batch invariance, and one answer on every target.

use lanekeeper_backend::{Control, Output, oracle};
use lanekeeper_testing::matrix_program;

use crate::schedules::model;
use crate::{bits, job, targets};

/// Each computes a row of its result from the same row of `m` alone. `w` has a row for each column of `m`.
const ROW_BY_ROW: &[&str] = &[
    "m @ w",
    "matmul(m, w, order: tree)",
    "matmul(m, w, order: oracle)",
    "m @ sum(w, axis: 1)",
    "sum(m, axis: 1)",
    "sum(m, axis: 1, order: tree)",
    "mean(m, axis: 1, where: m < 2)",
    "dot(m, m, axis: 1)",
    "variance(m, ddof: 1, axis: 1)",
    "fmean(m, axis: 1)",
    "scan(m, axis: 1)",
    "quantile(m, at: 0.3, axis: 1)",
    "argsort(m, axis: 1)",
    "exp(m - max(m, axis: 1)) / sum(exp(m - max(m, axis: 1)), axis: 1) @ w",
];

#[test]
fn a_row_has_the_same_bits_alone_as_in_any_batch() {
    let targets = targets();
    let mut rng = fastrand::Rng::with_seed(1);
    for (case, expression) in ROW_BY_ROW.iter().cycle().take(6 * ROW_BY_ROW.len()).enumerate() {
        let rows = rng.usize(2..200);
        let width = rng.usize(2..200);
        let result_width = rng.usize(1..40);
        let batch_rows = if rng.bool() { 1 } else { rng.usize(1..rows) };
        let first = rng.usize(..=rows - batch_rows);
        let text = format!(
            "package p
            func noise(size Float, stream Float) Column {{
                return (random(count: size, stream: stream) - 0.5) / (random(count: size, stream: 0) + 1e-6)
            }}
            func layer(m Matrix, w Matrix) Matrix {{
                replay result := {expression}
                return result
            }}
            func main() Record[whole Matrix, batch Matrix] {{
                m := reshape(noise({rows} * {width}, 1), width: {width})
                w := reshape(noise({width} * {result_width}, 2), width: {result_width})
                picked := {first} + range(count: {batch_rows})
                return {{whole: layer(m, w)[picked], batch: layer(m[picked], w)}}
            }}"
        );
        let job = job(&text).unwrap();
        // A third of the targets take each case, in turn.
        for (target, run) in targets.iter().skip(case % 3).step_by(3) {
            let outputs = run(&job).unwrap();
            assert!(bits(&outputs[0].elements) == bits(&outputs[1].elements), "on {target}:\n{text}");
        }
    }
}

fn all_bits(outputs: &[Output]) -> Vec<Vec<u64>> {
    outputs.iter().map(|output| bits(&output.elements)).collect()
}

#[test]
fn random_programs_over_matrices_give_the_bits_that_their_kernels_define() {
    let targets = targets();
    for seed in 0..200 {
        let text = matrix_program(seed);
        let job = job(&text).unwrap_or_else(|failure| panic!("seed {seed}: {failure}\n{text}"));
        let expected = oracle::run_adding(&job, &Control::default(), model)
            .unwrap_or_else(|failure| panic!("{failure}\n{text}"));
        // The first target is the oracle, whose sums are all serial.
        for (target, run) in targets.iter().skip(1 + seed as usize % 3).step_by(3) {
            let found =
                run(&job).unwrap_or_else(|failure| panic!("seed {seed} on {target}: {failure}\n{text}"));
            assert!(all_bits(&found) == all_bits(&expected), "seed {seed} on {target}:\n{text}");
        }
    }
}
