//! What stands over `func main`: its commands, and the size of its plan.

use std::sync::Arc;

use lanekeeper_analysis::{Database, File, Span, entry_named, function_named, plan_of};
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::Plan;
use lanekeeper_plan::view::PlanView;
use lanekeeper_syntax::{TextRange, TextSize};

/// The function that the lenses stand over, and that their commands act on.
pub const LENS_ENTRY: &str = "main";

pub struct Lenses {
    /// The text from `func` to the name, or to the end of the line if the name is on a later one.
    pub span: Span,
    /// The size of the plan, or `None` for a program that has no plan.
    pub plan: Option<PlanSize>,
}

/// What is needed to describe a plan's size. Describing it cannot be interrupted, so this holds no snapshot, and the
/// caller lets its snapshot go first.
pub struct PlanSize {
    entry: Entry,
    plan: Arc<Plan>,
}

impl PlanSize {
    pub fn in_words(&self) -> String {
        PlanView::new(&self.entry, &self.plan).size_in_words()
    }
}

pub fn lenses(db: &Database, file: File) -> Option<Lenses> {
    let main = function_named(db, file, LENS_ENTRY.into())?;
    let header = TextRange::up_to(main.syntax(db).name()?.text_range().end()) + main.range(db).start();
    let line = file.parse(db).text()[header].split(['\n', '\r']).next()?;
    let range = TextRange::at(header.start(), TextSize::of(line));
    let plan = plan_of(db, main).and_then(|plan| {
        let entry = entry_named(db, file, LENS_ENTRY).ok()?;
        Some(PlanSize { entry, plan })
    });
    Some(Lenses { span: Span { file, range }, plan })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    fn shown(text: &str) -> Option<(String, Option<String>)> {
        let Fixture { db, file, .. } = Fixture::new(text);
        lenses(&db, file).map(|it| (it.span.text(&db).to_owned(), it.plan.map(|plan| plan.in_words())))
    }

    #[test]
    fn only_an_accepted_main_has_a_size() {
        let (place, size) = shown(&in_main("return sum(x)").replace("func", "// Adds.\nfunc")).unwrap();
        assert_eq!((&*place, size.as_deref()), ("func main", Some("1 fused loop, 1 group, 0 slots")));
        for lines in ["s := sum(x)\nreplay t := s * 2\nreturn s + t", "return x *"] {
            assert_eq!(shown(&in_main(lines)), Some(("func main".to_owned(), None)));
        }
    }

    #[test]
    fn a_library_has_none() {
        assert_eq!(shown("package p func f() Float { return 1 }"), None);
    }
}
