//! Ties the model in `proofs/` to the checker.

use std::collections::BTreeMap;

use lanekeeper_analysis::catalogue::BUILTINS;
use lanekeeper_lattice::Kernel;

#[test]
fn the_proofs_table_of_kernel_classes_is_the_checkers_and_the_catalogues() {
    let (_, table) = include_str!("../../../proofs/Classes.v").split_once("Definition kernel_class").unwrap();
    let rows = table.lines().filter_map(|line| line.trim().strip_prefix("| ")?.split_once(" => "));
    let of_model: BTreeMap<_, _> = rows.map(|(kernel, class)| (kernel, class.to_lowercase())).collect();
    let of_checker = Kernel::ALL.iter().map(|kernel| (kernel.name(), kernel.class().name().to_owned()));
    assert_eq!(of_model, of_checker.collect());

    let of_builtins =
        BUILTINS.iter().flat_map(|builtin| [builtin.kernels(false), builtin.kernels(true)]).flatten();
    let of_builtins = of_builtins.map(|kernel| (kernel.name(), kernel.class().name().to_owned()));
    assert_eq!(of_model, of_builtins.collect());
}
