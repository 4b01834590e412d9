//! What can be written at the cursor. The token before the word decides, since the parser has placed that
//! one whatever follows it.

use lanekeeper_syntax::SyntaxKind::*;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxNode, SyntaxToken};

use crate::cursor::{OpenCall, is_closed};

pub(super) enum CompletionContext {
    /// Only the keywords and types of these groups can follow.
    Keywords(&'static [&'static [Keyword]]),
    Value,
    /// The cursor follows a whole value on its line, so only `and` or `or` can be typed as a word.
    Operator,
    /// The cursor is at the start of an argument.
    Argument(OpenCall),
    /// The cursor follows the colon of a label.
    AfterLabel(OpenCall),
    /// The cursor follows a dot, and this expression stands before the dot.
    Member(ast::Expr),
    /// The cursor follows the dot of a call into this package.
    Package(SyntaxToken),
    /// The cursor is at the start of a field of this record literal.
    FieldName(SyntaxNode),
}

/// A word, and the snippet that it starts.
pub(super) type Keyword = (&'static str, &'static str);

const PACKAGE: &[Keyword] = &[("package", "package $0")];
const IMPORT: &[Keyword] = &[("import", "import \"$0\"")];
const DECLARATIONS: &[Keyword] =
    &[("func", "func ${1:name}($2) ${3:Float} {\n\treturn $0\n}"), ("const", "const ${1:name} := $0")];
pub(super) const OPERATORS: &[Keyword] = &[("and", "and $0"), ("or", "or $0")];
const CLASSES: &[Keyword] = &[("exact", "exact $0"), ("replay", "replay $0"), ("approx", "approx $0")];
const UNGROUNDED: &[Keyword] = &[("ungrounded", "ungrounded $0")];
const STATEMENT: &[Keyword] = &[("return", "return $0"), ("@bless", "@bless $0")];
const BLESS: &[Keyword] = &[("bless", "bless $0")];
const FLOAT: &[Keyword] = &[("Float", "Float")];
const ARRAYS: &[Keyword] = &[("Column[Float]", "Column[Float]"), ("Matrix", "Matrix")];
const RECORD: &[Keyword] = &[("Record", "Record[${1:name} ${2:Float}]")];

impl CompletionContext {
    /// The context after `previous`, or `None` if nothing can be offered there. `on_new_line` says that a line ends
    /// between that token and the cursor.
    pub(super) fn after(previous: Option<&SyntaxToken>, on_new_line: bool) -> Option<Self> {
        let Some(previous) = previous else { return Some(Self::Keywords(&[PACKAGE])) };
        let parent = previous.parent()?;
        let ends_function =
            previous.kind() == RBrace && parent.parent().is_some_and(|it| it.kind() == Function);
        match parent
            .ancestors()
            .map(|node| node.kind())
            .find(|kind| matches!(kind, Body | Function | Constant))
        {
            Some(Body) if !ends_function => Self::in_body(previous, parent, on_new_line),
            Some(Function) => Self::in_header(previous, &parent),
            Some(Constant) if !(on_new_line && ends_value(previous)) => {
                Self::in_body(previous, parent, on_new_line)
            }
            _ if !on_new_line => None,
            _ if matches!(parent.kind(), Package | Import) => Some(Self::Keywords(&[IMPORT, DECLARATIONS])),
            _ => Some(Self::Keywords(&[DECLARATIONS])),
        }
    }

    fn in_header(previous: &SyntaxToken, parent: &SyntaxNode) -> Option<Self> {
        Some(Self::Keywords(match (parent.kind(), previous.kind()) {
            (ParamList, LParen | Comma) => &[CLASSES],
            (ParamList, RParen) => &[FLOAT, ARRAYS, RECORD, CLASSES, UNGROUNDED],
            (Function, UngroundedKw) => &[FLOAT, ARRAYS, RECORD, CLASSES],
            (Param, Name) | (Function, ExactKw | ReplayKw | ApproxKw) => &[FLOAT, ARRAYS, RECORD],
            (FieldType, Name) => &[FLOAT, ARRAYS],
            (Type | Error, LBracket)
                if parent.ancestors().find_map(ast::Type::cast)?.name()?.text() == "Column" =>
            {
                &[FLOAT]
            }
            _ => return None,
        }))
    }

    fn in_body(previous: &SyntaxToken, parent: SyntaxNode, on_new_line: bool) -> Option<Self> {
        match (parent.kind(), previous.kind()) {
            (Bless, At) => Some(Self::Keywords(&[BLESS])),
            // At the start of a line, a lone `@` is likelier to start a binding than to go on with a product.
            (Chain, MatMul) if starts_line(previous) => Some(Self::Keywords(&[BLESS])),
            (Bless, BlessKw | RParen) => Some(Self::Keywords(&[CLASSES])),
            (Body, LBrace) => Some(Self::Keywords(&[CLASSES, STATEMENT])),
            (FieldAccess, Dot) => ast::FieldAccess::cast(parent)?.value().map(Self::Member),
            (Call, Dot) => ast::Call::cast(parent)?.callee()?.0.map(Self::Package),
            (ArgList, LParen | Comma) => OpenCall::after(previous).map(Self::Argument),
            (Arg, Colon) => OpenCall::after(previous).map(Self::AfterLabel),
            (Record, LBrace | Comma) => Some(Self::FieldName(parent)),
            (Field, Colon) | (Paren, LParen) | (Index, LBracket) | (_, Define | Arrow | ReturnKw) => {
                Some(Self::Value)
            }
            (Chain | Negation, operator) if operator.is_operator() => Some(Self::Value),
            (Text, String) | (_, Name | Number | RParen | RBracket | RBrace) if on_new_line => {
                let is_in_brackets = OpenCall::after(previous).is_some_and(|open| is_closed(&open.list));
                let ends_here = |node: &SyntaxNode| node.kind() == Binding || node.kind() == Return;
                let follows_binding =
                    parent.ancestors().find(ends_here).is_some_and(|it| it.kind() == Binding);
                (follows_binding && !is_in_brackets).then_some(Self::Keywords(&[CLASSES, STATEMENT]))
            }
            _ if ends_value(previous) => Some(Self::Operator),
            _ => None,
        }
    }
}

fn ends_value(token: &SyntaxToken) -> bool {
    let parent = token.parent().map(|parent| parent.kind());
    matches!(token.kind(), Name | Number | String | RParen | RBracket)
        && matches!(
            parent,
            Some(Literal | Text | NameRef | FieldAccess | ArgList | Paren | Column | Matrix | Index)
        )
}

fn starts_line(token: &SyntaxToken) -> bool {
    token
        .prev_sibling_or_token()
        .and_then(|before| before.into_token())
        .is_some_and(|blank| blank.text().contains(['\n', '\r']))
}
