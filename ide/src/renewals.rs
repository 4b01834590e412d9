//! The fix that renews a checksum. A check reads no data and cannot tell a stale checksum, so each one has it.

use lanekeeper_analysis::{Database, File, Fix, Verdict, check, source_map, sources_to_bless};
use lanekeeper_syntax::TextRange;

use crate::tree::functions_touching;

/// A fix for each binding with a checksum that is written on `lines`.
pub(crate) fn renewals(db: &Database, file: File, lines: TextRange) -> Vec<Fix> {
    if file.is_python(db) {
        return Vec::new();
    }
    let mut bindings = Vec::new();
    for (function, start) in functions_touching(db, file, lines) {
        let locals = source_map(db, function).locals.iter().filter(|local| local.has_checksum);
        let placed = locals.map(|local| (local.declaration + start, &local.name));
        bindings.extend(placed.filter(|(range, _)| range.intersect(lines).is_some_and(|it| !it.is_empty())));
    }
    // Listing the sources builds every root, which is too much for each move of the cursor.
    if bindings.is_empty() || check(db, file).verdict == Verdict::Malformed {
        return Vec::new();
    }

    let mut fixes = Vec::new();
    for source in sources_to_bless(db, file) {
        if let (Some(_), Ok(fix)) = (source.present, source.fix)
            && let annotation = fix.edits[0].span
            && annotation.file == file
            && let Some((_, name)) =
                bindings.iter().find(|(range, _)| range.start() == annotation.range.start())
        {
            let title = format!("Renew the checksum of `{name}`: bless the data as it is now");
            fixes.push(Fix { title, ..fix });
        }
    }
    fixes
}
