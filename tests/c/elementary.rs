//! The elementary functions in C, on the arguments where implementations most often differ.

use std::fs;

use lanekeeper_base::number::canonical_bits;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_testing::arguments::{hard_arguments, hard_powers};
use lanekeeper_testing::entry;

use crate::harness::{
    BUILDS, caller, compile, execute, function, lowered, matches_the_engine, narrower_builds, printed_bits,
};

#[test]
fn hard_arguments_give_the_scalar_forms_bits() {
    let text = "package p func f(x Column[Float], base Column[Float], power Column[Float]) \
        Record[a Column[Float], b Column[Float], c Column[Float], d Column[Float], e Column[Float], f Column[Float], \
        g Column[Float], h Column[Float], i Column[Float]] { \
        return {a: exp(x), b: log(x), c: sin(x), d: cos(x), e: tanh(x), f: pow(base, power), \
        g: expm1(x), h: log1p(x), i: erf(x)} }";
    let x = hard_arguments(40_000);
    let (bases, powers): (Vec<_>, Vec<_>) = hard_powers(30_000).into_iter().unzip();
    let folder = caller(&function(text, "f"), &[(&x, 0), (&bases, 0), (&powers, 0)]);
    let cases = [
        (Elementwise::Exp, &x),
        (Elementwise::Log, &x),
        (Elementwise::Sin, &x),
        (Elementwise::Cos, &x),
        (Elementwise::Tanh, &x),
        (Elementwise::Pow, &bases),
        (Elementwise::Expm1, &x),
        (Elementwise::Log1p, &x),
        (Elementwise::Erf, &x),
    ];
    for build in BUILDS
        .into_iter()
        .chain(["clang -O1 -fsanitize=undefined -fsanitize-trap=all"])
        .chain(narrower_builds())
    {
        compile(folder.path(), build).unwrap();
        let outputs = printed_bits(&execute(folder.path(), 3));
        assert_eq!(outputs.len(), cases.len());
        for ((op, arguments), output) in cases.into_iter().zip(outputs) {
            assert_eq!(output.len(), arguments.len());
            for (row, found) in output.into_iter().enumerate() {
                let operands = [arguments[row], powers[row], 0.0];
                assert_eq!(found, canonical_bits(op.apply(operands)), "{op:?} of {operands:?} with {build}");
            }
        }
    }
}

#[test]
fn a_program_gives_the_engines_bits() {
    let text = "package p func main() Record[a Column[Float], b Column[Float], c Float] { \
        x := random(count: 40000, stream: 1) \
        return {a: sin(x * 1e300) + cos(x * 50), b: exp(x * 1450 - 745) * tanh(x) + pow(x, -x), c: log(fsum(x))} }";
    assert_eq!(matches_the_engine(&entry(text), &BUILDS, text), 3);
}

#[test]
fn a_size_may_use_one() {
    let text = "package p func f(k Float) Column[Float] { return range(count: pow(2, k)) }";
    let folder = caller(&function(text, "f"), &[(&[3.0], 0)]);
    compile(folder.path(), BUILDS[0]).unwrap();
    assert_eq!(printed_bits(&execute(folder.path(), 1))[0].len(), 8);
}

#[test]
fn only_the_functions_in_use_are_emitted() {
    let folder = lowered("a.lane", "package p func main() Column[Float] { return cos(range(count: 9)) }");
    let source = fs::read_to_string(folder.path().join("main.c")).unwrap();
    let mut emitted = vec!["exp", "log", "sin", "cos", "tanh", "pow", "expm1", "log1p", "erf"];
    emitted.retain(|name| source.contains(&format!("double lk_{name}(")));
    assert_eq!(emitted, ["cos"]);
}
