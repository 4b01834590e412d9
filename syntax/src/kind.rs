//! The kinds of tokens and nodes, and their tie to rowan.

macro_rules! syntax_kinds {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum SyntaxKind { $($(#[$doc])* $kind,)* }

        const KINDS: &[SyntaxKind] = &[$(SyntaxKind::$kind,)*];
    };
}

syntax_kinds! {
    /// Blanks, line ends and a leading byte-order mark.
    Whitespace,
    Comment,
    /// A comment that starts with `#`. It is an error, but spoils no statement.
    HashComment,
    Name,
    Number,
    String,
    /// A character that the language does not use.
    Stray,
    PackageKw,
    ImportKw,
    FuncKw,
    ConstKw,
    AndKw,
    OrKw,
    ReturnKw,
    BlessKw,
    ExactKw,
    ReplayKw,
    ApproxKw,
    UngroundedKw,
    LParen,
    RParen,
    LBracket,
    RBracket,
    LBrace,
    RBrace,
    Comma,
    Colon,
    Dot,
    /// The `@` of `@bless`.
    At,
    /// The `@` of a matrix product.
    MatMul,
    /// The `:=` of a binding.
    Define,
    /// The `=>` of a step.
    Arrow,
    /// `=`, which is only ever a mistake.
    Equals,
    Plus,
    Minus,
    Star,
    StarStar,
    Slash,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    EqualEqual,
    NotEqual,
    /// The end of the tokens, which is never in a tree.
    End,

    File,
    Package,
    Import,
    Function,
    Constant,
    ParamList,
    Param,
    Type,
    FieldType,
    Body,
    Binding,
    Bless,
    Return,
    /// A number as an expression.
    Literal,
    /// A string as an argument.
    Text,
    NameRef,
    Call,
    ArgList,
    Arg,
    Step,
    StepParams,
    Paren,
    /// Operands with operators of one precedence between them. It is flat, since dropping a left-deep
    /// tree would overflow the stack. `**` groups to the right, so its chain has only two operands.
    Chain,
    Negation,
    Column,
    /// A matrix literal. Its rows are `Column` nodes.
    Matrix,
    Record,
    /// A field of a record. In the shorthand `{x}`, its only child is a `NameRef`.
    Field,
    FieldAccess,
    /// `value.name(…)`, which is only ever a mistake. With a single name before the dot, it is a `Call`.
    MethodCall,
    /// `x[i]`.
    Index,
    /// Tokens that the parser skipped.
    Error,
    /// An empty last child that marks its statement or function header as holding a syntax error.
    Broken,
}

impl SyntaxKind {
    pub fn is_trivia(self) -> bool {
        matches!(self, Self::Whitespace | Self::Comment | Self::HashComment)
    }

    pub(crate) fn is_class(self) -> bool {
        matches!(self, Self::ExactKw | Self::ReplayKw | Self::ApproxKw)
    }

    pub fn is_comparison(self) -> bool {
        use SyntaxKind::*;
        matches!(self, Less | LessEqual | Greater | GreaterEqual | EqualEqual | NotEqual)
    }

    pub fn is_operator(self) -> bool {
        use SyntaxKind::*;
        matches!(self, Plus | Minus | Star | Slash | MatMul | StarStar | AndKw | OrKw) || self.is_comparison()
    }
}

impl From<SyntaxKind> for rowan::SyntaxKind {
    fn from(kind: SyntaxKind) -> Self {
        Self(kind as u16)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LaneLanguage {}

impl rowan::Language for LaneLanguage {
    type Kind = SyntaxKind;

    fn kind_from_raw(raw: rowan::SyntaxKind) -> SyntaxKind {
        KINDS[usize::from(raw.0)]
    }

    fn kind_to_raw(kind: SyntaxKind) -> rowan::SyntaxKind {
        kind.into()
    }
}

pub type SyntaxNode = rowan::SyntaxNode<LaneLanguage>;
pub type SyntaxToken = rowan::SyntaxToken<LaneLanguage>;
pub type SyntaxElement = rowan::SyntaxElement<LaneLanguage>;
