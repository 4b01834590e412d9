//! What each name stands for, and a value's class. The editor's grammar colours everything else.

use lanekeeper_analysis::catalogue::builtins_named;
use lanekeeper_analysis::{
    Database, File, Function, called_function, field_classes, local_classes, source_map,
};
use lanekeeper_lattice::Class;
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxKind, SyntaxToken, TextRange, TextSize};
use rustc_hash::FxHashMap;

use crate::names::{Definition, resolve_member, resolve_outside_locals};
use crate::tree::functions_touching;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Package,
    Type,
    Function,
    /// A parameter, a carry or a tick.
    Parameter,
    /// A binding or a constant.
    Binding,
    Field,
    /// A word that a builtin defines, such as what follows `order:` or `as:`.
    Word,
}

#[derive(Clone, Copy, Debug)]
pub struct SemanticToken {
    pub range: TextRange,
    pub kind: TokenKind,
    pub is_declaration: bool,
    pub is_builtin: bool,
    pub class: Option<Class>,
}

impl SemanticToken {
    fn plain(range: TextRange, kind: TokenKind) -> Self {
        Self { range, kind, is_declaration: false, is_builtin: false, class: None }
    }
}

/// The names that touch `range`, in written order. Only the functions there are checked.
pub fn tokens(db: &Database, file: File, range: TextRange) -> Vec<SemanticToken> {
    let mut tokens = Vec::new();
    if let Some(name) = file.parse(db).file().package().and_then(|package| package.name()) {
        let token = SemanticToken::plain(name.text_range(), TokenKind::Package);
        tokens.push(SemanticToken { is_declaration: true, ..token });
    }
    for (function, start) in functions_touching(db, file, range) {
        let values = value_tokens(db, function);
        let fields: FxHashMap<_, _> = field_classes(db, function).into_iter().collect();
        for element in function.syntax(db).syntax().descendants_with_tokens() {
            let Some(name) = element.into_token().filter(|token| token.kind() == SyntaxKind::Name) else {
                continue;
            };
            let value = values.get(&name.text_range().start()).copied();
            let is_local = |offset| values.contains_key(&offset);
            if let Some(token) = value.or_else(|| other_token(db, function, &name, is_local)) {
                let class = token.class.or_else(|| *fields.get(&token.range)?);
                tokens.push(SemanticToken { range: token.range + start, class, ..token });
            }
        }
    }
    tokens.retain(|token| token.range.intersect(range).is_some());
    // A misplaced `package` line may follow a function.
    tokens.sort_by_key(|token| token.range.start());
    tokens
}

/// Every declaration and read of a local, by its offset in the function.
fn value_tokens<'db>(db: &'db Database, function: Function<'db>) -> FxHashMap<TextSize, SemanticToken> {
    let map = source_map(db, function);
    let classes = local_classes(db, function);
    let token_for = |local: usize, range: TextRange| {
        let kind = match map.locals[local].kind {
            LocalKind::Binding | LocalKind::StepBinding => TokenKind::Binding,
            LocalKind::Parameter | LocalKind::Carry | LocalKind::Tick | LocalKind::Row => {
                TokenKind::Parameter
            }
        };
        SemanticToken { class: classes[local], ..SemanticToken::plain(range, kind) }
    };
    let mut tokens = FxHashMap::default();
    for (index, local) in map.locals.iter().enumerate() {
        tokens.insert(
            local.range.start(),
            SemanticToken { is_declaration: true, ..token_for(index, local.range) },
        );
    }
    for read in &map.references {
        tokens.insert(read.range.start(), token_for(read.local as usize, read.range));
    }
    tokens
}

/// The token for a name that is not a local. A name that means nothing gets none, so that it does not look sound.
/// Neither does an argument's label: it is no value, and themes give parameters colours like those of the classes.
fn other_token<'db>(
    db: &'db Database,
    function: Function<'db>,
    name: &SyntaxToken,
    is_local: impl Fn(TextSize) -> bool,
) -> Option<SemanticToken> {
    let file = function.key(db).file;
    let parent = name.parent()?;
    let plain = |kind: TokenKind| SemanticToken::plain(name.text_range(), kind);
    let constant = SemanticToken { class: Some(Class::Exact), ..plain(TokenKind::Binding) };
    let referring_to = |definition: Definition| match definition {
        Definition::Constant(_) => Some(constant),
        Definition::Predefined(_) => Some(SemanticToken { is_builtin: true, ..constant }),
        Definition::Package(_) => Some(plain(TokenKind::Package)),
        Definition::Field => Some(plain(TokenKind::Field)),
        Definition::PartOfBuiltin => Some(plain(TokenKind::Word)),
        Definition::Local(..) | Definition::Function(_) | Definition::Builtin => None,
    };
    match parent.kind() {
        SyntaxKind::Constant => Some(SemanticToken { is_declaration: true, ..constant }),
        SyntaxKind::Function => Some(SemanticToken { is_declaration: true, ..plain(TokenKind::Function) }),
        SyntaxKind::Type => Some(SemanticToken { is_builtin: true, ..plain(TokenKind::Type) }),
        SyntaxKind::Field | SyntaxKind::FieldType => Some(plain(TokenKind::Field)),
        SyntaxKind::FieldAccess => {
            referring_to(resolve_member(db, file, &ast::FieldAccess::cast(parent)?, is_local)?)
        }
        SyntaxKind::NameRef => {
            referring_to(resolve_outside_locals(db, function, &ast::NameRef::cast(parent)?)?)
        }
        SyntaxKind::Call => {
            let call = ast::Call::cast(parent)?;
            let (package, _) = call.callee()?;
            if package.as_ref() == Some(name) {
                Some(plain(TokenKind::Package))
            } else if called_function(db, file, &call).is_some() {
                Some(plain(TokenKind::Function))
            } else if package.is_none() && builtins_named(name.text()).next().is_some() {
                Some(SemanticToken { is_builtin: true, ..plain(TokenKind::Function) })
            } else {
                None
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    /// The tokens from the cursor on.
    fn shown(Fixture { db, file, cursor }: Fixture) -> Vec<String> {
        let text = file.parse(&db).text();
        let show = |token: SemanticToken| {
            let modifiers = [
                token.is_declaration.then_some("declared"),
                token.is_builtin.then_some("builtin"),
                token.class.map(Class::name),
            ];
            let modifiers: String = modifiers.into_iter().flatten().map(|word| format!(" {word}")).collect();
            format!("{} {:?}{modifiers}", &text[token.range], token.kind)
        };
        tokens(&db, file, TextRange::new(cursor, TextSize::of(text))).into_iter().map(show).collect()
    }

    #[test]
    fn a_value_has_its_class_wherever_it_stands() {
        assert_eq!(
            shown(Fixture::new(&in_main("$0s := sum(x, order: tree)\nr := {a: sum(s)}\nreturn r.a"))),
            [
                "s Binding declared replay",
                "sum Function builtin",
                "x Binding exact",
                "tree Word",
                "r Binding declared approx",
                "a Field approx",
                "sum Function builtin",
                "s Binding replay",
                "r Binding approx",
                "a Field approx",
            ]
        );
    }

    #[test]
    fn each_field_has_a_class_of_its_own() {
        let tokens = shown(Fixture::new(&in_main(
            "$0r := {top: max(x), loose: sum(x)}\nreturn r.top + r.loose + r.no",
        )));
        let fields: Vec<_> = tokens.iter().filter(|token| token.contains("Field")).collect();
        assert_eq!(
            fields,
            ["top Field exact", "loose Field approx", "top Field exact", "loose Field approx", "no Field"]
        );
    }

    #[test]
    fn a_function_hides_a_builtin_and_an_unknown_name_has_no_token() {
        let main = "package m import \"l.lane\"\nfunc abs(v Float) Float { return l.f(v) }\n\
                    func g() Float { return abs(missing) + nothing(1) + l.sum(1) }";
        assert_eq!(
            shown(Fixture::importing(main, &[("l.lane", "package l func f(a Float) Float { return a }")])),
            [
                "m Package declared",
                "abs Function declared",
                "v Parameter declared exact",
                "Float Type builtin",
                "Float Type builtin",
                "l Package",
                "f Function",
                "v Parameter exact",
                "g Function declared",
                "Float Type builtin",
                "abs Function",
                "l Package",
            ]
        );
    }

    #[test]
    fn constants_are_exact_values_wherever_they_come_from() {
        let main =
            "package m import \"l.lane\"\n$0const c := l.k * pi func f() Matrix { return {c}.c + l.no }";
        assert_eq!(
            shown(Fixture::importing(main, &[("l.lane", "package l const k := 1")])),
            [
                "c Binding declared exact",
                "l Package",
                "k Binding exact",
                "pi Binding builtin exact",
                "f Function declared",
                "Matrix Type builtin",
                "c Binding exact",
                "c Field exact",
                "l Package",
            ]
        );
    }

    #[test]
    fn a_value_that_reads_broken_code_has_no_class() {
        assert_eq!(shown(Fixture::new(&in_main("a := x *\nb := a\nreturn $0b"))), ["b Binding"]);
    }
}
