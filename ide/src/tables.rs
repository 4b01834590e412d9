//! The fields of tables. They are declared by a data file, so all that is known of them is where they are read.

use lanekeeper_analysis::{Database, Function, Span, field_identity, function_at, source_map, tables};
use lanekeeper_lattice::signature::Layout;
use lanekeeper_lattice::table::WrittenTable;
use lanekeeper_syntax::ast::{self, AstNode};

use crate::records::RecordResolver;
use crate::tree::{node_at, placed_syntax, span_in, span_of};

/// One `table` call. A table never leaves its function, so all its fields are read there.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Table<'db> {
    pub(crate) function: Function<'db>,
    pub(crate) index: u32,
}

impl<'db> Table<'db> {
    /// The table that the local at `name` is.
    pub(crate) fn named_at(db: &'db Database, name: Span) -> Option<Self> {
        let function = function_at(db, name.file, name.range.start())?;
        let map = source_map(db, function);
        let (local, _) = map.local_at(name.range.start() - function.range(db).start())?;
        let Layout::Table(index) = map.locals[local].layout else { return None };
        Some(Self { function, index })
    }

    /// The table that the field at `field` is read from.
    pub(crate) fn of_field(db: &'db Database, field: Span) -> Option<Self> {
        let access = ast::FieldAccess::cast(node_at(db, field)?)?;
        Self::of_value(db, function_at(db, field.file, field.range.start())?, access.value()?)
    }

    /// The table that an expression of `function` is.
    pub(crate) fn of_value(db: &'db Database, function: Function<'db>, value: ast::Expr) -> Option<Self> {
        let index = RecordResolver::of(db, function).table_index(value)?;
        Some(Self { function, index })
    }

    pub(crate) fn written(self, db: &'db Database) -> &'db WrittenTable {
        &tables(db, self.function)[self.index as usize]
    }

    /// Where the word `table` is written.
    pub(crate) fn call(self, db: &'db Database) -> Span {
        span_in(
            db,
            self.function,
            source_map(db, self.function).ranges[self.written(db).instruction as usize],
        )
    }

    pub(crate) fn file_name(self, db: &'db Database) -> String {
        self.written(db).source.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Each place where this field is read with a dot, however it is spelt there.
    pub(crate) fn reads(self, db: &'db Database, field: &str) -> Vec<Span> {
        let identity = field_identity(field);
        let resolver = RecordResolver::of(db, self.function);
        let read = |access: ast::FieldAccess| {
            let name = access.name().filter(|name| field_identity(name.text()) == identity)?;
            (resolver.table_index(access.value()?) == Some(self.index))
                .then(|| span_of(self.function.key(db).file, &name))
        };
        let nodes = placed_syntax(db, self.function).into_iter().flat_map(|it| it.syntax().descendants());
        nodes.filter_map(ast::FieldAccess::cast).filter_map(read).collect()
    }
}
