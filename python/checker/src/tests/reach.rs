//! That the checker passes over what cannot matter, and over nothing else.

use std::sync::{Arc, Mutex};

use lanekeeper_analysis::Database;

use super::{hold, load};
use crate::flow::{Reach, summary};
use crate::ir::UnitId;
use crate::{check, may_seed};

/// How often a check of `before`, and then one after its first file has become `after`, executes a query.
pub(super) fn executions(query: &'static str, before: &str, after: &str) -> [usize; 2] {
    let count = Arc::new(Mutex::new(0));
    let counter = count.clone();
    let mut db = Database::observed(move |name| *counter.lock().unwrap() += usize::from(name == query));
    let file = load(&mut db, before)[0];
    check(&db, file);
    let cold = std::mem::take(&mut *count.lock().unwrap());
    db.set_contents(file, Ok(after.into()));
    check(&db, file);
    [cold, *count.lock().unwrap()]
}

#[test]
fn a_name_is_not_looked_for_in_each_starred_module() {
    let main = "import package\ndef f(x):\n    return package.first(x)  # lane: replay\n";
    let stars: String = (10..40).map(|n| format!("from part{n} import *\n")).collect();
    let parts: String = (11..40).map(|n| format!("\n--- part{n}\nother{n} = 1\n")).collect();
    let text = format!("{main}\n--- package\n{stars}\n--- part10\ndef first(x):\n    return x\n{parts}");
    let [cold, _] = executions("binding", &text, main);
    assert!((1..10).contains(&cold), "{cold}");
}

#[test]
fn a_new_global_redoes_only_the_top_level() {
    let functions: String =
        (0..20).map(|n| format!("def f{n}(x):\n    return len(x)  # lane: replay\n")).collect();
    let main = format!("from tools import *\n{functions}");
    let text = format!("{main}\n--- tools\nfrom main import *\n");
    assert_eq!(executions("summary", &text, &format!("{main}added = 1\n")), [21, 1]);
}

#[test]
fn a_top_level_of_definitions_applies_no_decorator() {
    let main = "import tools\n@tools.wrap\ndef f(x):\n    return x\n";
    let tools = "\n--- tools\nSETTING = 1\ndef wrap(f):\n    return f if SETTING else None\n";
    let text = format!("{main}y = 1  # lane: replay\n{tools}");
    // The decorator is the only reader of `SETTING`.
    let readers = |text: &str| {
        let count = Arc::new(Mutex::new(0));
        let counter = count.clone();
        let mut db =
            Database::observed(move |name| *counter.lock().unwrap() += usize::from(name == "stored"));
        let file = load(&mut db, text)[0];
        summary(&db, file, UnitId::MODULE, Reach::THOROUGH);
        *count.lock().unwrap()
    };
    assert_eq!(readers(&text), 0);
    assert_eq!(readers(&text.replace("y = 1", "y = f(1)")), 1);
}

#[test]
fn only_what_leads_to_a_contract_is_followed_in_full() {
    let main = "import package\ndef near(x):\n    return package.kept(x)\n\
                def far(x):\n    return package.plain(x)\n";
    let modules = "\n--- package\nfrom strict import kept\nfrom loose import plain\n\
                   \n--- strict\ndef kept(x):\n    return x  # lane: replay\n\
                   \n--- loose\nRATE = 1\ndef plain(x):\n    return [x * RATE for _ in (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)]\n";
    // Only a full run follows `plain`, and so asks for `RATE`.
    assert_eq!(executions("stored", &format!("{main}{modules}"), main)[0], 0);
    let both = main.replace("plain(x)", "plain(package.kept(x))");
    assert_eq!(executions("stored", &format!("{both}{modules}"), &both)[0], 1);
}

#[test]
fn what_is_passed_over_is_found_where_it_matters() {
    hold(include_str!("reach.txt"));
}

#[test]
fn only_a_call_may_seed() {
    assert!(may_seed("np.random.seed(1)") && may_seed("torch.cuda.manual_seed_all \\\n (1)"));
    assert!(!may_seed("def f(seed=None):\n    return g(seed=seed)\n"));
}
