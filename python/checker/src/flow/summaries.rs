//! The queries that run the analysis: one summary for each function, class body and top level.

use lanekeeper_analysis::File;
use rustc_hash::FxHashMap;

use super::Flow;
use super::top_level::Definitions;
use crate::contracts::ContractKind;
use crate::ir::{Name, Site, UnitId, UnitKey};
use crate::source::Db;
use crate::values::{Aspect, Marks, Value};

/// How far a summary looks. A summary asks only for others of a smaller reach, so the queries form no cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reach {
    /// Whether every cause is followed. Where there are no contracts, only order and races can give a diagnostic.
    pub(crate) is_thorough: bool,
    /// Through how many more top levels a computed global is followed.
    pub(super) modules: u8,
    /// Through how many more functions a field of `self`, or a global that they write, is followed.
    pub(super) methods: u8,
}

impl Reach {
    pub(crate) const THOROUGH: Self = Self { is_thorough: true, modules: 8, methods: 3 };
    pub(crate) const ORDER: Self = Self { is_thorough: false, modules: 1, methods: 1 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Fault {
    Demand(ContractKind),
    OrderInSum,
    OrderInNumbering,
    OrderInRows,
    Race,
    Decision,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Finding {
    pub(crate) fault: Fault,
    pub(crate) statement: Site,
    pub(crate) marks: Marks,
    /// The calls that led to the statement, outermost first.
    pub(crate) calls: Vec<Site>,
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub(crate) findings: Vec<Finding>,
    /// What it leaves behind: a top level's globals, or a method's fields of `self`.
    pub(super) stores: FxHashMap<Name, Value>,
    /// What a function leaves in the globals that it writes.
    pub(super) globals: FxHashMap<Name, Value>,
    /// The modes that are on at the end.
    pub(super) modes: Vec<(&'static str, Marks)>,
}

/// Follows a unit alone, with its parameters as inputs.
#[salsa::tracked]
pub(crate) fn summary(db: &dyn salsa::Database, file: File, id: UnitId, reach: Reach) -> Summary {
    let _span = tracing::debug_span!("python_summary").entered();
    let root = UnitKey { file, id };
    if id == UnitId::MODULE && reach.is_thorough {
        let mut attempt = Flow { definitions: Definitions::Optional, ..Flow::new(db, root, reach) };
        let summary = attempt.summarise();
        // The chain of a finding should show the import or the definition that its origin came through.
        let comes_through_definition = attempt.definitions == Definitions::Skipped
            && summary
                .findings
                .iter()
                .flat_map(|finding| finding.marks.iter())
                .any(|mark| mark.aspect == Aspect::Unseen || mark.origin().unit != root);
        if attempt.definitions != Definitions::Missed && !comes_through_definition {
            return summary;
        }
    }
    Flow::new(db, root, reach).summarise()
}

/// One of a summary's stores, so that a reader is not redone when another changes.
#[salsa::tracked]
pub(super) fn stored(
    db: &dyn salsa::Database,
    file: File,
    id: UnitId,
    reach: Reach,
    name: Name,
) -> Option<Value> {
    summary(db, file, id, reach).stores.get(&name).cloned()
}

/// What a function leaves in a global.
#[salsa::tracked]
pub(super) fn stored_global(
    db: &dyn salsa::Database,
    file: File,
    id: UnitId,
    reach: Reach,
    name: Name,
) -> Option<Value> {
    summary(db, file, id, reach).globals.get(&name).cloned()
}

#[salsa::tracked]
pub(super) fn top_level_modes(
    db: &dyn salsa::Database,
    file: File,
    reach: Reach,
) -> Vec<(&'static str, Marks)> {
    summary(db, file, UnitId::MODULE, reach).modes.clone()
}

/// What the expression or the target at `site` depends on, whenever `root` reaches it.
pub(crate) fn marks_at(db: &Db, root: UnitKey, site: Site) -> Marks {
    let mut flow = Flow::new(db, root, Reach::THOROUGH);
    flow.probe = Some(site);
    // The site may be in a function that another file calls back.
    flow.is_in_place = true;
    flow.summarise();
    flow.probed
}
