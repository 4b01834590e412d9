//! Each case is a text whose origin stands between `«` and `»`. The snapshots show it before and after.

use std::fmt::Write;

use ruff_python_parser::parse_module;
use ruff_text_size::{TextLen, TextRange, TextSize};

use super::imports::Imports;
use super::named::{NamedFix, Subject};
use super::source::{Rewrite, Source, in_order};

const FUNCTION: Subject = Subject {
    range: TextRange::new(TextSize::new(0), TextSize::new(0)),
    is_method: false,
    has_numpy_operands: true,
    is_compiled: false,
    is_set: false,
    is_totally_ordered: true,
};
const SET: Subject = Subject { is_set: true, ..FUNCTION };
const METHOD: Subject = Subject { is_method: true, ..FUNCTION };

/// The rewrite, and the text after it.
fn fixed(name: &str, subject: Subject, marked: &str) -> Option<(Rewrite, String)> {
    let [before, origin, after] = marked.split(['«', '»']).collect::<Vec<_>>()[..] else {
        panic!("{marked}")
    };
    let text = [before, origin, after].concat();
    let parsed = parse_module(&text).unwrap_or_else(|error| panic!("{error}:\n{text}"));
    let source = Source::new(&text, parsed.syntax(), parsed.tokens());
    let subject = Subject { range: TextRange::at(before.text_len(), origin.text_len()), ..subject };
    let rewrite = NamedFix::parse(name).unwrap().rewrite(&source, &Imports::new(&source), subject)?;
    let mut result = text.clone();
    for edit in in_order(rewrite.import.clone(), rewrite.edits.clone()).iter().rev() {
        result.replace_range(std::ops::Range::<usize>::from(edit.range), &edit.text);
    }
    assert!(parse_module(&result).is_ok(), "the fixed text does not parse:\n{result}");
    assert_eq!(result.matches('#').count(), text.matches('#').count(), "a comment is lost:\n{result}");
    Some((rewrite, result))
}

/// `header` goes before each case, and is left out of the listing.
fn listing(header: &str, cases: &[(&str, Subject, &str)]) -> String {
    let mut listing = String::new();
    for &(name, subject, marked) in cases {
        let marked_file = format!("{header}{marked}\n");
        writeln!(listing, "{marked}").unwrap();
        let Some((rewrite, result)) = fixed(name, subject, &marked_file) else {
            listing += "--- nothing\n\n";
            continue;
        };
        let rank = if rewrite.preferred { "preferred" } else { "offered" };
        writeln!(listing, "--- {rank}: {}\n{}", rewrite.title, result.strip_prefix(header).unwrap()).unwrap();
        let with_crlf = fixed(name, subject, &marked_file.replace('\n', "\r\n")).unwrap().1;
        assert_eq!(with_crlf, result.replace('\n', "\r\n"));
    }
    listing
}

#[test]
fn stand_ins() {
    let matmul = |text| ("stand-in:matmul", FUNCTION, text);
    let power = |text| ("stand-in:power", FUNCTION, text);
    let norm = |text| ("stand-in:norm", FUNCTION, text);
    let dot = |text| ("stand-in:dot", METHOD, text);
    let cases = [
        matmul("y = «a @ b»  # lane: replay"),
        matmul("y = «(a + 1)@(b.T)» + c"),
        matmul("y = («a @ b»).sum()"),
        matmul("y = f(«a @ b») * 2"),
        matmul("y = «a @ b» @ c"),
        matmul("y = «a @ b @ c»"),
        matmul("y = (\n    «a  # rows\n    @ b»  # columns\n)"),
        matmul("y = («a @  # rows\n     b»)"),
        matmul("y = «a \\\n    @ b»"),
        matmul("def f():\n    return«(a)@b»"),
        matmul("def f():\n    y = «(yield) @ (c := b)»"),
        matmul("«a @= b»"),
        matmul("«self.a[i] @= b + c»"),
        matmul("«a[next(i)] @= b»"),
        matmul("y = «np.matmul(a, b)»"),
        matmul("«np.matmul(a, b, out=c)»"),
        matmul("y = «np.matmul(*pair)»"),
        ("stand-in:matmul", Subject { has_numpy_operands: false, ..FUNCTION }, "y = «a @ b»"),
        ("stand-in:matmul", Subject { is_compiled: true, ..FUNCTION }, "y = «a @ b»"),
        dot("y = «a.T.dot(b)»"),
        dot("y = «(a - m).dot(\n    b,  # weights\n)»"),
        dot("y = (\n    «a  # rows\n    .dot(b)»\n)"),
        dot("«a.dot(b, c)»"),
        power("y = -«x ** -1.7»"),
        power("«x **= p»"),
        power("«x[1:] **= p»"),
        norm("y = «magnitude(x, keepdims=True)»"),
        norm("y = «np.linalg.norm(x, 'fro')»"),
        norm("y = «np.linalg.norm(x, ord=2)»"),
        norm("y = «np.linalg.norm(x, 3)»"),
        ("stand-in:exp", FUNCTION, "y = «np.exp(x, where=w)»"),
        ("stand-in:exp", FUNCTION, "y = «np.exp(2j * x)»"),
        ("stand-in:log", FUNCTION, "y = «math.log(x, 2)»"),
        ("stand-in:solve", FUNCTION, "y = «solve(a, b=b)»"),
        ("stand-in:solve", FUNCTION, "y = «solve(a, b, assume_a='pos')»"),
    ];
    insta::assert_snapshot!(listing("import lanekeeper as lk\n", &cases));
}

#[test]
fn imports() {
    let texts = [
        "«a @ b»",
        "'''Risk.'''\n\nfrom __future__ import annotations  # first\n\ny = «a @ b»",
        "'''Risk.'''\ny = «a @ b»",
        "import os\n\nimport numpy as np\n\ny = «a @ b»",
        "# Arrays.\nimport numpy as np\ny = «a @ b»",
        "import numpy as np; y = «a @ b»",
        "#!/usr/bin/env python\n# coding: utf-8\n# lane: replay\ny = «a @ b»",
        "\u{feff}y = «a @ b»",
        "@cache\ndef f():\n    return «a @ b»",
        "import lanekeeper as pinned\ny = «a @ b»",
        "import lanekeeper\ny = «a @ b»",
        "from lanekeeper import matmul as product\ny = «a @ b»",
        "from lanekeeper import dot\ny = «a @ b»",
        "import lightkurve as lk\ny = «a @ b»",
        "import lanekeeper as lk\ndef f(lk):\n    return «a @ b»",
        "def f():\n    import lanekeeper as lk\n    return «a @ b»",
        "def f():\n    return «a @ b»\nimport lanekeeper as lk",
        "if TYPE_CHECKING:\n    import lanekeeper as lk\ny = «a @ b»",
    ];
    insta::assert_snapshot!(listing("", &texts.map(|text| ("stand-in:matmul", FUNCTION, text))));
}

#[test]
fn orders() {
    let keep_order = |text| ("keep-order:maintain_order=True", METHOD, text);
    let cases = [
        ("stable", FUNCTION, "i = «np.argsort(-(x))»"),
        ("stable", FUNCTION, "i = «np.argsort(x, -1, 'quicksort')»"),
        ("stable", FUNCTION, "i = «np.argsort(x, stable=False)»"),
        ("stable", FUNCTION, "i = «np.argsort(x, kind=kind)»"),
        ("stable", FUNCTION, "i = «np.argsort(x, **options)»"),
        ("stable", FUNCTION, "print(f\"{«np.argsort(x)»}\")"),
        ("stable", Subject { is_compiled: true, ..FUNCTION }, "i = «np.argsort(x)»"),
        ("stable", METHOD, "i = «x.argsort()»"),
        ("stable", Subject { has_numpy_operands: false, ..METHOD }, "import torch\ni = «x.argsort()»"),
        ("stable", METHOD, "t = «t.sort_values(\n    'price',  # lowest first\n)»"),
        ("stable", METHOD, "t = «t.sort_values(\n    'price'  # lowest first\n)»"),
        keep_order("g = «t.group_by('page')».len()"),
        keep_order("g = «t.group_by(c for c in keys)»"),
        keep_order("g = «t.unique(maintain_order=False)»"),
        ("sorted", FUNCTION, "for name in «os.listdir(folder)»: pass"),
        ("sorted", FUNCTION, "paths = list(«folder.glob('*.csv')»)"),
        ("sorted", FUNCTION, "first = next(«folder.iterdir()», None)"),
        ("sorted", FUNCTION, "paths = «folder.iterdir()»\nfirst = next(paths)"),
        ("sorted", FUNCTION, "names = sorted(«os.listdir()», key=len)"),
        ("sorted", FUNCTION, "names = sorted(«os.listdir()»)"),
        ("sorted", SET, "rows = [x for x in«{'a'} | b»]"),
        ("sorted", FUNCTION, "sorted = True\nnames = «os.listdir()»"),
        ("sorted", Subject { is_totally_ordered: false, ..SET }, "numbered = enumerate(«members»)"),
        ("sorted", SET, "first = «names».pop()"),
        ("sorted", SET, "print(«names.pop()»)"),
        ("sorted", SET, "first, second = «names»"),
        (
            "executor-map",
            FUNCTION,
            "jobs = [pool.submit(f, x) for x in xs]\nfor job in «as_completed(jobs)»:\n    total += job.result()",
        ),
        ("executor-map", FUNCTION, "for job in «as_completed(jobs)»:\n    totals[jobs[job]] = job.result()"),
        ("executor-map", METHOD, "total = sum(«pool.imap_unordered(f, xs)»)"),
    ];
    insta::assert_snapshot!(listing("", &cases));
}

#[test]
fn numba() {
    let fastmath = |text| ("drop-fastmath", FUNCTION, text);
    let cases = [
        ("range", FUNCTION, "for i in «numba.prange(n)»:\n    total += x[i]"),
        ("range", FUNCTION, "from numba import prange as each\nfor i in each(n):\n    «out[k[i]] += 1»"),
        ("range", FUNCTION, "total = «x.sum()»"),
        ("drop-parallel", FUNCTION, "@njit(parallel=True, cache=True)\ndef f(x):\n    return «x.sum()»"),
        fastmath("@njit(«fastmath=True»)\ndef f(): pass"),
        fastmath("@njit('f8(f8)', «fastmath={'reassoc'}»)\ndef f(): pass"),
        fastmath("@njit(\n    cache=True,\n    «fastmath=True»,\n)\ndef f(): pass"),
        fastmath("@njit(\n    «fastmath=True»,  # twice as fast\n    cache=True,\n)\ndef f(): pass"),
        fastmath("g = njit(«fastmath=True»)(f)"),
        fastmath("OPTIONS = {'fastmath': True, 'cache': True}\n@njit(«**OPTIONS»)\ndef f(): pass"),
        fastmath("OPTIONS = dict(cache=True, fastmath=True)\n@«njit(**OPTIONS)»\ndef f(): pass"),
    ];
    insta::assert_snapshot!(listing("", &cases));
}

#[test]
fn settings() {
    let numpy_seed = |text| ("setup:numpy.random.seed(0)", FUNCTION, text);
    let cases = [
        ("seed", FUNCTION, "rng = «default_rng()»"),
        ("seed", FUNCTION, "rng = «default_rng(seed=None)»"),
        ("seed", FUNCTION, "rng = «default_rng(seed)»"),
        ("keyword:random_state=0", FUNCTION, "parts = «train_test_split(x, y)»"),
        numpy_seed("import numpy as np\nimport os\n\nfor _ in range(3):\n    x = «np.random.rand()»"),
        numpy_seed("from numpy.random import rand\n\nx = «rand()»"),
        (
            "limit-threads",
            FUNCTION,
            "def f(a):\n    # lane: replay\n    return («inv(a)»,\n        '''a\n b''')",
        ),
        ("limit-threads", FUNCTION, "if wanted: y = «inv(a)»"),
    ];
    insta::assert_snapshot!(listing("", &cases));
}

#[test]
fn the_catalogue_names_only_fixes_that_exist() {
    for name in
        crate::catalogue::libraries().iter().flat_map(|library| &library.row).flat_map(|row| &row.fixes)
    {
        assert!(NamedFix::parse(name).is_some(), "{name}");
    }
}
