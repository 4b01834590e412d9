//! Which constant a name reads, and the constants that are predefined.

use lanekeeper_lattice::signature::Name;

use crate::db::Db;
use crate::names::items::{Function, constant_for_query, constant_named};

/// A constant that every file has. A binding, a parameter or a file's own constant hides it.
#[derive(Debug, PartialEq)]
pub struct PredefinedConstant {
    pub name: &'static str,
    pub value: f64,
    pub documentation: &'static str,
}

pub static PREDEFINED_CONSTANTS: [PredefinedConstant; 3] = [
    PredefinedConstant {
        name: "nan",
        value: f64::NAN,
        documentation: "Not a number. It equals nothing, not even itself, so test for it with `isnan`.",
    },
    PredefinedConstant { name: "inf", value: f64::INFINITY, documentation: "Positive infinity." },
    PredefinedConstant {
        name: "pi",
        value: std::f64::consts::PI,
        documentation: "The binary64 number nearest to π, which is 3.141592653589793.",
    },
];

pub fn predefined_constant(name: &str) -> Option<&'static PredefinedConstant> {
    PREDEFINED_CONSTANTS.iter().find(|constant| constant.name == name)
}

/// The constant of its own file that `reader` sees under `name`, where no local name hides it.
///
/// A function sees them all, and a constant only the earlier ones. This interns nothing, so it may be called
/// outside a query.
pub fn visible_constant<'db>(db: &'db Db, reader: Function<'db>, name: &str) -> Option<Function<'db>> {
    let key = reader.key(db);
    let constant = constant_named(db, key.file, name.into())?;
    (!key.is_constant || constant.range(db).start() < reader.range(db).start()).then_some(constant)
}

/// [`visible_constant`] for a query, which then does not run again when declarations move, come and go.
pub(crate) fn constant_read_in<'db>(db: &'db Db, reader: Function<'db>, name: &str) -> Option<Function<'db>> {
    let key = reader.key(db);
    if key.is_constant {
        earlier_constant(db, reader, name.into())
    } else {
        constant_for_query(db, key.file, name.into())
    }
}

#[salsa::tracked(returns(copy))]
fn earlier_constant<'db>(
    db: &'db dyn salsa::Database,
    reader: Function<'db>,
    name: Name,
) -> Option<Function<'db>> {
    visible_constant(db, reader, &name)
}
