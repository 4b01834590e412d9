//! The hovers for a table and for its fields.

use lanekeeper_analysis::{Database, field_identity, table_facts};
use lanekeeper_base::spelling::{list, shorten};

use crate::markdown;
use crate::tables::Table;

const UNGROUNDED: &str = "Ungrounded: without `@bless` on the table,";

/// The hover for `name`, which is bound to the table.
pub(crate) fn of_table<'db>(db: &'db Database, table: Table<'db>, name: &str) -> Option<String> {
    let facts = table_facts(db, table.function, table.index)?;
    let fields = match &facts.fields[..] {
        [] => "No field is read".to_owned(),
        fields => format!("It is read for {}", list(fields.iter().map(|(name, _)| name), "and")),
    };
    let blessing = if facts.has_checksum {
        "Blessed. A run compares the file's bytes with the checksum.".to_owned()
    } else if facts.is_blessed {
        "Blessed, with no checksum. `lane bless` records one.".to_owned()
    } else {
        format!("{UNGROUNDED} its fields meet no `replay` or `exact` demand.")
    };
    Some(format!(
        "```lane\nexact {name} table\n```\n\nThe table in {}. {fields}.\n\n- {blessing}",
        file_name(db, table)
    ))
}

pub(crate) fn of_field<'db>(db: &'db Database, table: Table<'db>, name: &str) -> Option<String> {
    let facts = table_facts(db, table.function, table.index)?;
    let (_, is_blessed) =
        facts.fields.iter().find(|(field, _)| field_identity(field) == field_identity(name))?;
    let mut hover = format!(
        "```lane\nexact {name} Column[Float]\n```\n\nThe column of {} with this name, apart from letter case, blanks and \
         `_`. It gives labels to `key`, `lookup` and a comparison with a text, and otherwise numbers.",
        file_name(db, table)
    );
    if !is_blessed {
        hover += &format!("\n\n- {UNGROUNDED} it meets no `replay` or `exact` demand.");
    }
    Some(hover)
}

fn file_name<'db>(db: &'db Database, table: Table<'db>) -> String {
    markdown::escape(&shorten(&table.file_name(db)))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::hover::hover;
    use crate::testing::{Fixture, in_main};

    #[test]
    fn a_table_a_field_and_a_key_say_what_they_are() {
        let cases = [
            "$0t := table(file: \"*a*.csv\")\nreturn fsum(t.unit_price * t.UnitPrice * t.n)",
            "@bless t := table(file: \"a.csv\")\nu := $0t\nreturn 1",
            "t := table(file: \"a.csv\")\nreturn fsum(t.$0price)",
            "@bless p := table(file: \"a.csv\").$0price\nreturn fsum(p)",
            "@bless t := table(file: \"a.csv\")\n$0k := key(t.flag, t.status)\nreturn groups(k)",
            "@bless t := table(file: \"a.csv\")\n$0r := {n: count(key: t.flag)}\nreturn fsum(r.n)",
        ];
        let shown = cases.map(|lines| {
            let Fixture { db, file, cursor } = Fixture::new(&in_main(lines));
            format!(">>> {}\n{}", lines.replace('\n', "\n>>> "), hover(&db, file, cursor).unwrap().markdown)
        });
        assert_snapshot!(shown.join("\n\n"));
    }
}
