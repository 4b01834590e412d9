//! Typed views of the tree. Any part may be missing, since any text has a tree.

use rowan::{NodeOrToken, TextRange};

use crate::kind::{SyntaxKind, SyntaxNode, SyntaxToken};
use crate::literal;

pub trait AstNode: Sized {
    fn cast(node: SyntaxNode) -> Option<Self>;
    fn syntax(&self) -> &SyntaxNode;

    fn range(&self) -> TextRange {
        self.syntax().text_range()
    }

    /// Whether this statement, this constant or this function's header holds a syntax error of its own.
    fn is_broken(&self) -> bool {
        let last = self.syntax().green().children().next_back();
        last.is_some_and(|child| child.kind() == SyntaxKind::Broken.into())
    }
}

macro_rules! nodes {
    ($($name:ident)*) => {$(
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(pub(crate) SyntaxNode);

        impl AstNode for $name {
            fn cast(node: SyntaxNode) -> Option<Self> {
                (node.kind() == SyntaxKind::$name).then(|| Self(node))
            }

            fn syntax(&self) -> &SyntaxNode {
                &self.0
            }
        }
    )*};
}

nodes! {
    File Package Import Param Type FieldType Body Binding Bless Return
    Literal Text NameRef Call Arg Step Paren Chain Negation Column Matrix Record Field FieldAccess Index
    MethodCall
}

/// A function, or a constant. A constant is treated as a function without parameters, which is called
/// wherever its name is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function(SyntaxNode);

impl AstNode for Function {
    fn cast(node: SyntaxNode) -> Option<Self> {
        matches!(node.kind(), SyntaxKind::Function | SyntaxKind::Constant).then(|| Self(node))
    }

    fn syntax(&self) -> &SyntaxNode {
        &self.0
    }
}

macro_rules! expressions {
    ($($name:ident)*) => {
        /// `Text` and `Step` stand only as arguments.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Expr { $($name($name),)* }

        impl AstNode for Expr {
            fn cast(node: SyntaxNode) -> Option<Self> {
                match node.kind() {
                    $(SyntaxKind::$name => Some(Self::$name($name(node))),)*
                    _ => None,
                }
            }

            fn syntax(&self) -> &SyntaxNode {
                match self { $(Self::$name(node) => &node.0,)* }
            }
        }
    };
}

expressions! { Literal Text NameRef Call Step Paren Chain Negation Column Matrix Record FieldAccess Index }

fn children<N: AstNode>(node: &SyntaxNode) -> impl Iterator<Item = N> + use<N> {
    node.children().filter_map(N::cast)
}

fn child<N: AstNode>(node: &SyntaxNode) -> Option<N> {
    children(node).next()
}

/// The nodes inside the child of kind `list`.
fn listed<N: AstNode>(node: &SyntaxNode, list: SyntaxKind) -> impl Iterator<Item = N> + use<N> {
    node.children().filter(move |child| child.kind() == list).take(1).flat_map(|list| children(&list))
}

fn tokens(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> + use<> {
    node.children_with_tokens().filter_map(|child| child.into_token())
}

fn token(node: &SyntaxNode, kind: SyntaxKind) -> Option<SyntaxToken> {
    tokens(node).find(|token| token.kind() == kind)
}

/// Gives each of the named views a method that finds one of its parts.
macro_rules! parts {
    ($method:ident -> $part:ty = $find:expr; for $($name:ident)*) => {$(
        impl $name {
            pub fn $method(&self) -> Option<$part> {
                $find(&self.0)
            }
        }
    )*};
}

parts!(name -> SyntaxToken = |node| token(node, SyntaxKind::Name);
    for Package Function Param Type FieldType Binding NameRef FieldAccess MethodCall);
parts!(label -> SyntaxToken = |node| token(node, SyntaxKind::Name); for Arg);
parts!(class -> SyntaxToken = |node| tokens(node).find(|token| token.kind().is_class()); for Function Param Binding);
parts!(ungrounded -> SyntaxToken = |node| token(node, SyntaxKind::UngroundedKw); for Function);
parts!(string -> SyntaxToken = |node| token(node, SyntaxKind::String); for Import Bless Text);
parts!(number -> SyntaxToken = |node| token(node, SyntaxKind::Number); for Bless Literal);
parts!(value -> Expr = child; for Binding Return Arg Paren Negation Field FieldAccess Index Step);
parts!(constant_value -> Expr = child; for Function);
parts!(index -> Expr = |node| children(node).nth(1); for Index);
parts!(open_bracket -> SyntaxToken = |node| token(node, SyntaxKind::LBracket); for Index);
parts!(ty -> Type = child; for Function Param FieldType);
parts!(body -> Body = child; for Function Step);
parts!(bless -> Bless = child; for Binding);
parts!(package -> Package = child; for File);
parts!(result -> Return = child; for Body);

impl File {
    pub fn imports(&self) -> impl Iterator<Item = Import> + use<> {
        children(&self.0)
    }

    pub fn functions(&self) -> impl Iterator<Item = Function> + use<> {
        self.declarations().filter(|declaration| !declaration.is_constant())
    }

    /// The functions and the constants, in written order.
    pub fn declarations(&self) -> impl Iterator<Item = Function> + use<> {
        children(&self.0)
    }
}

impl Import {
    pub fn path(&self) -> Option<String> {
        literal::string(self.string()?.text()).ok()
    }
}

impl Function {
    pub fn is_constant(&self) -> bool {
        self.0.kind() == SyntaxKind::Constant
    }

    pub fn params(&self) -> impl Iterator<Item = Param> + use<> {
        listed(&self.0, SyntaxKind::ParamList)
    }
}

impl Type {
    pub fn fields(&self) -> impl Iterator<Item = FieldType> + use<> {
        children(&self.0)
    }
}

impl Body {
    pub fn bindings(&self) -> impl Iterator<Item = Binding> + use<> {
        children(&self.0)
    }
}

impl Literal {
    pub fn value(&self) -> Option<f64> {
        literal::number(self.number()?.text()).ok()
    }
}

impl Text {
    pub fn value(&self) -> Option<String> {
        literal::string(self.string()?.text()).ok()
    }
}

impl Call {
    /// The package, if one is written, and the function's name.
    pub fn callee(&self) -> Option<(Option<SyntaxToken>, SyntaxToken)> {
        let mut names = tokens(&self.0).filter(|token| token.kind() == SyntaxKind::Name);
        let first = names.next()?;
        Some(match names.next() {
            Some(second) => (Some(first), second),
            None => (None, first),
        })
    }

    pub fn args(&self) -> impl Iterator<Item = Arg> + use<> {
        listed(&self.0, SyntaxKind::ArgList)
    }

    pub fn labelled_arg(&self, label: &str) -> Option<Arg> {
        self.args().find(|argument| argument.label().is_some_and(|written| written.text() == label))
    }
}

impl MethodCall {
    /// What stands before the dot, which may be another method call, and so no [`Expr`].
    pub fn receiver(&self) -> Option<SyntaxNode> {
        self.0.first_child()
    }

    pub fn args(&self) -> impl Iterator<Item = Arg> + use<> {
        listed(&self.0, SyntaxKind::ArgList)
    }
}

impl Step {
    pub fn params(&self) -> impl Iterator<Item = SyntaxToken> + use<> {
        let lists = self.0.children().filter(|child| child.kind() == SyntaxKind::StepParams);
        lists.flat_map(|list| tokens(&list)).filter(|token| token.kind() == SyntaxKind::Name)
    }
}

impl Chain {
    /// Each operand with the operator before it.
    pub fn links(&self) -> impl Iterator<Item = (Option<SyntaxToken>, Expr)> + use<> {
        let mut operator = None;
        self.0.children_with_tokens().filter_map(move |child| match child {
            NodeOrToken::Node(node) => Some((operator.take(), Expr::cast(node)?)),
            NodeOrToken::Token(token) => {
                if token.kind().is_operator() {
                    operator = Some(token);
                }
                None
            }
        })
    }
}

impl Column {
    pub fn elements(&self) -> impl Iterator<Item = f64> + use<> {
        let mut negative = false;
        tokens(&self.0).filter_map(move |token| match token.kind() {
            SyntaxKind::Minus => {
                negative = true;
                None
            }
            SyntaxKind::Number => {
                let magnitude = literal::number(token.text()).ok()?;
                let value = if negative { -magnitude } else { magnitude };
                negative = false;
                Some(value)
            }
            _ => None,
        })
    }
}

impl Matrix {
    pub fn rows(&self) -> impl Iterator<Item = Column> + use<> {
        children(&self.0)
    }
}

impl Field {
    pub fn name(&self) -> Option<SyntaxToken> {
        token(&self.0, SyntaxKind::Name).or_else(|| self.shorthand()?.name())
    }

    /// In `{x}`, the `x`, which both names the field and reads its value.
    pub fn shorthand(&self) -> Option<NameRef> {
        NameRef::cast(self.0.first_child_or_token()?.into_node()?)
    }
}

impl Record {
    pub fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        children(&self.0)
    }
}

/// The names that the skipped parts of a broken statement seem to bind, as Python's `a = …`, `a, b = …`, `for a in`
/// and `def a` do.
pub fn skipped_bindings(statement: &SyntaxNode) -> Vec<String> {
    let mut names = Vec::new();
    for skipped in statement.children().filter(|child| child.kind() == SyntaxKind::Error) {
        let words: Vec<_> = tokens(&skipped).filter(|token| !token.kind().is_trivia()).collect();
        for pair in words.windows(2) {
            if matches!(pair[1].text(), "=" | ":=" | "," | "in") {
                names.push(pair[0].text().to_owned());
            } else if pair[0].text() == "def" {
                names.push(pair[1].text().to_owned());
            }
        }
    }
    names
}

/// How many levels are open around `node`, as the limit on nesting counts them.
pub fn nesting_around(node: &SyntaxNode) -> u32 {
    use SyntaxKind::*;
    let mut levels = 0;
    let mut inner = node.clone();
    while let Some(outer) = inner.parent() {
        let is_first = inner.text_range().start() == outer.text_range().start();
        let opens_a_level = match outer.kind() {
            Body | ArgList | Paren | Record | Matrix | Negation => true,
            Index => !is_first,
            Chain => {
                !is_first
                    && tokens(&outer)
                        .find(|token| token.kind().is_operator())
                        .is_some_and(|operator| operator.kind() == StarStar)
            }
            _ => false,
        };
        levels += u32::from(opens_a_level);
        inner = outer;
    }
    levels
}

impl Expr {
    pub fn without_parens(self) -> Self {
        let mut expr = self;
        while let Self::Paren(paren) = &expr
            && let Some(inner) = paren.value()
        {
            expr = inner;
        }
        expr
    }
}
