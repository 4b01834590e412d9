//! What people who think in Python type. Each habit costs one message, and each of its fixes gives a program that checks.

use insta::assert_snapshot;
use lanekeeper_analysis::{Severity, Verdict, apply_edits, check, fixes, pin_all};
use lanekeeper_testing::database;

use crate::diagnostics;

/// A function that has `lines` in its body. They bind `y`, unless they return.
fn in_function(lines: &str) -> String {
    let body = lines.replace("\\n", "\n    ");
    let result = if lines.contains("return") { "" } else { "return y" };
    format!(
        "package p\nfunc f(x Column, z Column, m Matrix, c Float) Matrix {{\n    df := table(file: \"t.csv\")\n    \
         {body}\n    {result}\n}}\n"
    )
}

/// The program's one error, with what each fix changes its line to.
fn only_error(program: &str) -> String {
    let (db, file) = database(program);
    let mut errors = check(&db, file).diagnostics;
    errors.retain(|found| found.severity() == Severity::Error);
    let [error] = &errors[..] else { panic!("{program}\n{errors:#?}") };
    assert_eq!(pin_all(&db, file, |_| true), [], "`lane fix` must leave it alone");
    let mut shown = format!("    {}: {}\n", error.code.name(), error.message);
    for fix in fixes(&db, error) {
        let fixed = apply_edits(&db, file, &fix.edits);
        let (db, file) = database(&fixed);
        assert_eq!(check(&db, file).verdict, Verdict::Accepted, "{fixed}");
        let (_, line) = program.lines().zip(fixed.lines()).find(|(old, new)| old != new).unwrap();
        shown += format!("    fix: {}", line.trim()).trim_end();
        shown.push('\n');
    }
    shown
}

fn listing(habits: &str) -> String {
    habits.lines().map(|lines| format!("{lines}\n{}", only_error(&in_function(lines)))).collect()
}

#[test]
fn statements_and_operators() {
    assert_snapshot!(listing(include_str!("habits/syntax.txt")));
}

#[test]
fn names_methods_and_attributes() {
    assert_snapshot!(listing(include_str!("habits/names.txt")));
}

#[test]
fn declarations() {
    let mut listing = String::new();
    for lines in [
        "import numpy as np\nfunc main() Float { return 1 }",
        "from math import sqrt\nfunc main() Float { return sqrt(2) }",
        "def half(v):\n    h = v / 2\n    return h\n\nfunc main() Float { return half(1) }",
        "func main() Float { return half(1) }\ndef half(v: float) -> float:\n    return v / 2",
        "def main() Float { return 1 }",
        "func main() Float { return 1 }\nif __name__ == \"__main__\":\n    print(main())",
        "const turn := 2 * math.pi",
        "const pi := np.pi",
        "func len(v Column) Float { return 1 }\nfunc f(v Column) Column { return v[1:] }",
        "func max(v Column) Float { return 1 }\nfunc f(v Column) Column { return np.max(v) }",
    ] {
        listing +=
            &format!("{}\n{}", lines.replace('\n', "\\n"), only_error(&format!("package p\n{lines}\n")));
    }
    assert_snapshot!(listing);
}

#[test]
fn each_of_several_lines_has_its_own_message() {
    let program = in_function(r"a = 1 # one\nb = a % 2\nif b:\n    y = 1\nfor v in x:\n    y += v\nprint(y)");
    let (db, file) = database(&program);
    let lines: Vec<_> = check(&db, file).diagnostics.iter().map(|found| found.span.start(&db).line).collect();
    assert_eq!(lines, [4, 4, 5, 6, 8, 10]);
}

#[test]
fn pythons_words_are_still_names() {
    let words = "package p func std ( for Float ) Float { if := for lambda := if else := lambda def := else \
        print := { T : def , shape : 1 } np := print in := np . T is := in True := is while := True and lambda \
        return while } func main ( ) Float { return std ( for : 1 ) }";
    for blank in [" ", "\n", "\n  "] {
        assert_eq!(diagnostics(&words.replace(' ', blank)), []);
    }
}

#[test]
fn a_real_name_is_not_taken_for_a_misspelling() {
    let message = |name: &str| diagnostics(&in_function(&format!("y := {name}(x)"))).remove(0).message;
    let real = "var std tan sinh cosh asin acos atanh log2 log10 exp2 erfc sign argwhere cummax amin amax fmax fmin \
                mode modf det cov isin isna arange nanmedian gmean einsum sqrtm groupby choice around sem";
    for name in real.split_whitespace() {
        assert!(!message(name).contains("Did you mean"), "{}", message(name));
    }
    for (typed, meant) in
        [("sqr", "sqrt"), ("meen", "mean"), ("varaince", "variance"), ("tranpose", "transpose")]
    {
        assert!(message(typed).ends_with(&format!("Did you mean `{meant}`?")), "{}", message(typed));
    }
}

#[test]
fn a_spelling_that_repeats_its_operand_cannot_grow_without_bound() {
    let nested = format!("y := {}x{}", "np.sign(".repeat(100), ")".repeat(100));
    assert!(!only_error(&in_function(&nested)).contains("fix:"));
}
