//! What is known of library calls. The facts are in `catalogue/*.toml`, which are parsed on first use.

mod row;

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use self::row::Document;
pub use self::row::{Condition, Device, Evidence, Library, OrderEffect, ResultDtype, Row, Rule};

const DOCUMENTS: [&str; 2] =
    [include_str!("../../catalogue/language.toml"), include_str!("../../catalogue/libraries.toml")];

static LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let _span = tracing::debug_span!("catalogue").entered();
    let read = |text| toml::from_str::<Document>(text).expect("the catalogue fits its schema").library;
    DOCUMENTS.into_iter().flat_map(read).collect()
});

static INDEX: LazyLock<Index> = LazyLock::new(Index::new);

pub fn libraries() -> &'static [Library] {
    &LIBRARIES
}

impl Row {
    /// Its names, with each `{a,b}` written out.
    pub fn qualified_names(&self) -> Vec<String> {
        self.names.iter().flat_map(|name| expand(name)).collect()
    }
}

/// Rows are compared by identity, as each is loaded once.
impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Row {}

fn expand(name: &str) -> Vec<String> {
    let Some((before, rest)) = name.split_once('{') else { return vec![name.to_owned()] };
    let (choices, after) = rest.split_once('}').expect("a brace in the catalogue is closed");
    choices.split(',').flat_map(|choice| expand(&[before, choice.trim(), after].concat())).collect()
}

#[derive(Default)]
struct Index {
    calls: FxHashMap<String, Vec<&'static Row>>,
    attributes: FxHashMap<String, Vec<&'static Row>>,
    /// The rows for `PREFIX.*`, by their prefix.
    wildcards: FxHashMap<String, Vec<&'static Row>>,
    aliases: FxHashMap<&'static str, &'static str>,
    arrays: FxHashSet<&'static str>,
    tables: FxHashSet<&'static str>,
    kinds: FxHashSet<&'static str>,
    in_place_modules: Vec<&'static str>,
    /// The last parts of the names whose results are in an arbitrary order.
    order_words: FxHashSet<String>,
}

impl Index {
    fn new() -> Self {
        let mut index = Self::default();
        for library in libraries() {
            index.aliases.extend(library.aliases.iter().map(|(from, to)| (from.as_str(), to.as_str())));
            index.arrays.extend(library.arrays.iter().chain(&library.tables).map(String::as_str));
            index.tables.extend(library.tables.iter().map(String::as_str));
            if library.in_place_suffix {
                index.in_place_modules.push(&library.module);
            }
            for row in &library.row {
                index.kinds.extend(Some(row.result.as_str()).filter(|kind| kind.contains('.')));
                row.qualified_names().into_iter().for_each(|name| index.add(name, row));
            }
        }
        index
    }

    fn add(&mut self, name: String, row: &'static Row) {
        if row.order == OrderEffect::Arbitrary || row.result == "set" {
            self.order_words.extend(name.rsplit('.').next().map(str::to_owned));
        }
        let rows = match name.strip_suffix(".*") {
            _ if row.attribute => self.attributes.entry(name),
            Some(prefix) => self.wildcards.entry(prefix.to_owned()),
            None => self.calls.entry(name),
        };
        rows.or_default().push(row);
    }

    /// The name with its longest aliased prefix replaced.
    fn unaliased(&self, name: &str) -> Option<String> {
        let mut prefixes = name.rmatch_indices('.').map(|(dot, _)| name.split_at(dot));
        prefixes.find_map(|(prefix, rest)| Some([self.aliases.get(prefix)?, rest].concat()))
    }

    fn find<'a>(
        &self,
        table: &'a FxHashMap<String, Vec<&'static Row>>,
        name: &str,
    ) -> Option<&'a [&'static Row]> {
        let mut name = std::borrow::Cow::Borrowed(name);
        // An alias may lead to another. The bound keeps a circle of them harmless.
        for _ in 0..3 {
            if let Some(rows) = table.get(&*name) {
                return Some(rows);
            }
            name = self.unaliased(&name)?.into();
        }
        None
    }
}

/// The rows for a called name.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(crate) rows: &'static [&'static Row],
    /// Whether the name is the `f_` of the rows' `f`.
    pub(crate) is_in_place: bool,
}

pub(crate) fn call(name: &str) -> Option<Entry> {
    let index: &'static Index = &INDEX;
    let plain = name.strip_suffix('_').filter(|plain| {
        !plain.ends_with('_') && index.in_place_modules.contains(&plain.split('.').next().unwrap_or_default())
    });
    let rows = index.find(&index.calls, name).or_else(|| index.find(&index.calls, plain?));
    let rows = rows.or_else(|| Some(index.wildcards.get(name.rsplit_once('.')?.0)?.as_slice()))?;
    Some(Entry { rows, is_in_place: plain.is_some() })
}

pub(crate) fn attribute(name: &str) -> Option<Entry> {
    let index: &'static Index = &INDEX;
    Some(Entry { rows: index.find(&index.attributes, name)?, is_in_place: false })
}

/// A row for an origin that is no call, such as `numba:race`.
pub(crate) fn construct(name: &str) -> &'static Row {
    call(name).expect("the language's catalogue has a row for each construct").rows[0]
}

pub(crate) fn is_array(kind: &str) -> bool {
    INDEX.arrays.contains(kind)
}

pub(crate) fn is_table(kind: &str) -> bool {
    INDEX.tables.contains(kind)
}

/// The kind of a column of this kind of table.
pub(crate) fn column_of(table: &str) -> Option<&'static str> {
    INDEX.arrays.get(format!("{}.Series", table.split('.').next()?).as_str()).copied()
}

/// Whether a function or a method of this name may give a set, or something else in an arbitrary order.
pub(crate) fn may_give_order(word: &str) -> bool {
    INDEX.order_words.contains(word)
}

/// The kind of this qualified name, if some row gives one.
pub(crate) fn kind_named(name: &str) -> Option<&'static str> {
    INDEX.kinds.get(name).or_else(|| INDEX.arrays.get(name)).copied()
}

/// The rows that name this very call, and not everything under its prefix.
pub(crate) fn exact_call(name: &str) -> Option<Entry> {
    let index: &'static Index = &INDEX;
    Some(Entry { rows: index.find(&index.calls, name)?, is_in_place: false })
}
