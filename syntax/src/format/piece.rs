//! The tree as the formatter sees it: measured, and with blanks, comments and commas set aside.

use rowan::{GreenNodeData, Language, NodeOrToken};

use crate::kind::LaneLanguage;
use crate::kind::SyntaxKind::{self, *};

/// What a body counts for, so that whatever holds one is wider than its neighbours.
pub(super) const BODY_WIDTH: usize = 1 << 16;

/// The blanks, comments and comma between two tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap<'a>(pub(super) &'a str);

impl Gap<'_> {
    pub(super) fn has_comment(self) -> bool {
        self.0.contains('/')
    }

    pub(super) fn has_line_end(self) -> bool {
        self.0.contains(['\n', '\r'])
    }

    /// Before a closing bracket, this is how an author asks for one item a line.
    pub(super) fn keeps_list_open(self) -> bool {
        self.has_comment() || (self.0.contains(',') && self.has_line_end())
    }
}

/// A token, or a node with more than one child.
pub(super) struct Piece<'a> {
    pub(super) kind: SyntaxKind,
    /// What precedes the piece. A first child's gap is its parent's.
    pub(super) gap: Gap<'a>,
    /// A token's text. It is empty for a node.
    pub(super) text: &'a str,
    pub(super) children: Vec<Piece<'a>>,
    /// The width on one line, without comments. Formatting never changes it.
    pub(super) width: usize,
    /// Whether it holds a comment, a body or a list that is kept open.
    pub(super) needs_lines: bool,
}

/// What stands between two children of `parent` when they share a line.
pub(super) fn separator(parent: SyntaxKind, before: SyntaxKind, after: SyntaxKind) -> &'static str {
    match (parent, before, after) {
        // `1.x` would be one bad number.
        (_, Number, Dot) => " ",
        (Negation | Bless, ..)
        | (Column, Minus, _)
        | (_, LParen | LBracket | LBrace | Dot, _)
        | (.., RParen | RBracket | RBrace | LBracket | Dot | Colon | ArgList | ParamList) => "",
        (ArgList | ParamList | StepParams | Record | Column | Matrix | Type, ..) => ", ",
        _ => " ",
    }
}

/// Makes pieces in the order of the text. It recurses as deep as the parser did.
pub(super) struct Reader<'a> {
    text: &'a str,
    offset: usize,
    gap_start: usize,
    pub(super) return_is_a_name: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, gap_start: usize) -> Self {
        Self { text, offset: 0, gap_start, return_is_a_name: false }
    }

    /// What follows the last token read.
    pub(super) fn rest(&self) -> Gap<'a> {
        Gap(&self.text[self.gap_start..])
    }

    pub(super) fn node(&mut self, node: &GreenNodeData) -> Piece<'a> {
        let mut children = Vec::with_capacity(node.children().len());
        for child in node.children() {
            match child {
                NodeOrToken::Node(child) => children.push(self.node(child)),
                NodeOrToken::Token(token) => {
                    let kind = LaneLanguage::kind_from_raw(token.kind());
                    if let Some(piece) = self.token(kind, token.text().len()) {
                        children.push(piece);
                    }
                }
            }
        }
        measured(LaneLanguage::kind_from_raw(node.kind()), children)
    }

    fn token(&mut self, kind: SyntaxKind, length: usize) -> Option<Piece<'a>> {
        let start = self.offset;
        self.offset += length;
        if kind.is_trivia() || kind == Comma {
            return None;
        }
        let gap = Gap(&self.text[self.gap_start..start]);
        let text = &self.text[start..self.offset];
        self.gap_start = self.offset;
        self.return_is_a_name |= kind == Name && text == "return";
        Some(Piece { kind, gap, text, children: Vec::new(), width: text.chars().count(), needs_lines: false })
    }
}

fn measured(kind: SyntaxKind, mut children: Vec<Piece<'_>>) -> Piece<'_> {
    if children.len() == 1 && kind != File {
        return children.swap_remove(0);
    }
    let gap = children.first_mut().map(|first| std::mem::take(&mut first.gap)).unwrap_or_default();
    let may_be_kept_open = kind != StepParams;
    let needs_lines = kind == Body
        || children.iter().any(|child| child.needs_lines || child.gap.has_comment())
        || children.last().is_some_and(|last| may_be_kept_open && last.gap.keeps_list_open());
    let width = if kind == Body { BODY_WIDTH } else { width_of(kind, &children) };
    Piece { kind, gap, text: "", children, width, needs_lines }
}

/// The width of neighbouring children of `parent`, with what separates them.
pub(super) fn width_of(parent: SyntaxKind, run: &[Piece]) -> usize {
    let separators = run.windows(2).map(|pair| separator(parent, pair[0].kind, pair[1].kind).len());
    run.iter().map(|piece| piece.width).chain(separators).fold(0, usize::saturating_add)
}
