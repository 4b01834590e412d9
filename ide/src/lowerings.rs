//! The lowerings on offer at the cursor: those of the function around it.
//!
//! Nothing is checked here. A rejected program is offered them too, and picking one says what is in the way.

use lanekeeper_analysis::{Database, File, function_at};
use lanekeeper_lattice::signature::Name;
use lanekeeper_syntax::TextSize;

use crate::commands::{EditorTarget, Emit};

pub struct LoweringOffer {
    pub title: &'static str,
    pub entry: Name,
    pub target: EditorTarget,
    pub emit: Option<Emit>,
}

pub fn lowerings(db: &Database, file: File, cursor: TextSize) -> Vec<LoweringOffer> {
    let Some(entry) = entry_at(db, file, cursor) else { return Vec::new() };
    let offer = |title, target, emit| LoweringOffer { title, entry: entry.clone(), target, emit };
    vec![
        offer("Lower for CPU", EditorTarget::Cpu, None),
        offer("Lower for simulated device", EditorTarget::Device, None),
        offer("Lower to C", EditorTarget::Cpu, Some(Emit::C)),
    ]
}

/// The name of the function around `cursor`, once it has one.
pub fn entry_at(db: &Database, file: File, cursor: TextSize) -> Option<Name> {
    let key = function_at(db, file, cursor)?.key(db);
    (!key.is_constant && !key.name.is_empty()).then(|| key.name.clone())
}
