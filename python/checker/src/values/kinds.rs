//! What sort of thing a value is, which decides the catalogue's row for a method or an operator.

use std::sync::Arc;

use lanekeeper_analysis::File;

use crate::ir::{Name, Site, UnitKey};

/// A value that may be of more kinds than this is of unknown kind.
const MAX_ALTERNATIVES: usize = 8;

pub(crate) const NUMPY_ARRAY: &str = "numpy.ndarray";

/// An index into the frames of one run of the analysis.
pub(crate) type FrameId = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// There is no value yet.
    #[default]
    Never,
    Unknown,
    None,
    /// The `None` that an annotation allows. It is an input, and so is no missing seed.
    Optional,
    Number,
    Text,
    Slice,
    /// A list or an iterator.
    List,
    Tuple,
    /// A set, and where it was made. Its order gets a mark only when it is walked.
    Set(Option<Site>),
    Dict,
    /// The keys or the items of a dictionary.
    Keys,
    /// An object of a kind that the catalogue names.
    Library(&'static str),
    /// An expression over a table's columns. Its literal is the column's name.
    Column {
        is_summed: bool,
    },
    /// The qualified name of something outside the project.
    Path(Name),
    /// A module of the project, by the name that `importer` gives it.
    Module {
        importer: File,
        name: Name,
    },
    Function(Arc<Closure>),
    Class(UnitKey, Option<FrameId>),
    /// If it is open, it was made elsewhere, and any of its methods may have run.
    Instance {
        class: UnitKey,
        frame: Option<FrameId>,
        is_open: bool,
    },
    /// A callable with some of its arguments, as a bound method is. The callable is its `key`.
    Partial,
    /// The method of this name, of the value that is its `key`.
    Method(Name),
    /// What `super()` gives in this class. The instance is its `key`.
    Super(UnitKey),
    /// Numba's decorator, with its options.
    Jit(Jit),
    /// A `prange`, and where it is called.
    Prange(Site),
    Either(Arc<[Kind]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Closure {
    pub(crate) unit: UnitKey,
    /// The frame that it was defined in.
    pub(crate) frame: Option<FrameId>,
    pub(crate) jit: Option<Jit>,
    /// The mode that a decorator turns on for each call, such as a thread limit.
    pub(crate) mode: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Jit {
    /// Whether it may be parallel.
    pub(crate) is_parallel: bool,
    pub(crate) fastmath: Option<Site>,
}

impl Kind {
    pub(crate) fn alternatives(&self) -> &[Self] {
        match self {
            Self::Either(kinds) => kinds,
            Self::Never => &[],
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn may_be(&self, test: impl Fn(&Self) -> bool) -> bool {
        self.alternatives().iter().any(test)
    }

    pub(crate) fn may_be_set(&self) -> bool {
        self.may_be(|kind| matches!(kind, Self::Set(_)))
    }

    /// Whether it is read by key or by membership, if it is a container at all.
    pub(crate) fn is_keyed(&self) -> bool {
        self.may_be(|kind| matches!(kind, Self::Set(_) | Self::Dict))
            && !self.may_be(|kind| matches!(kind, Self::List | Self::Tuple | Self::Library(_)))
    }

    /// Whether it may be one of Python's own containers.
    pub(crate) fn is_container(&self) -> bool {
        self.may_be(|kind| matches!(kind, Self::List | Self::Tuple | Self::Set(_) | Self::Dict | Self::Keys))
    }

    pub(crate) fn is_mutable(&self) -> bool {
        self.is_container()
            || self.may_be(|kind| matches!(kind, Self::Unknown | Self::Library(_) | Self::Instance { .. }))
    }

    pub(crate) fn library(&self) -> Option<&'static str> {
        self.alternatives()
            .iter()
            .find_map(|kind| if let Self::Library(name) = kind { Some(*name) } else { None })
    }

    /// The prefix of the catalogue's names for its methods.
    pub(crate) fn prefix(&self) -> Option<&'static str> {
        Some(match self {
            Self::Library(name) => name,
            Self::Column { .. } => "polars.Expr",
            Self::Number => "builtins.float",
            Self::Text => "builtins.str",
            Self::List | Self::Tuple => "builtins.list",
            Self::Set(_) | Self::Keys => "builtins.set",
            Self::Dict => "builtins.dict",
            _ => return None,
        })
    }

    pub(crate) fn covers(&self, other: &Self) -> bool {
        let has =
            |new: &Self| self.may_be(|kind| kind == new) || matches!(new, Self::Set(_)) && self.may_be_set();
        other.alternatives().iter().all(has)
    }

    pub(crate) fn join(&self, other: &Self) -> Self {
        if self.covers(other) {
            return self.clone();
        }
        if *self == Self::Never {
            return other.clone();
        }
        let new = other.alternatives().iter().filter(|kind| !self.covers(kind));
        let kinds: Arc<[Self]> = self.alternatives().iter().chain(new).cloned().collect();
        if kinds.len() > MAX_ALTERNATIVES { Self::Unknown } else { Self::Either(kinds) }
    }
}

/// What the numbers in a value are. Of two, the later one covers both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Dtype {
    /// It has none.
    #[default]
    Empty,
    /// Integers or booleans.
    Int,
    Text,
    /// An accumulator that does not round.
    Exact,
    Unknown,
    Float,
    Complex,
}

impl Dtype {
    pub(crate) fn may_be_float(self) -> bool {
        self >= Self::Unknown
    }

    /// The dtype that a type's name stands for, such as `numpy.int64` or `"f8"`.
    pub(crate) fn named(name: &str) -> Self {
        let name =
            name.rsplit('.').next().unwrap_or_default().trim_start_matches(['<', '>', '=']).to_lowercase();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        if starts(&[
            "int", "uint", "bool", "short", "decimal", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8",
        ]) || name == "long"
        {
            Self::Int
        } else if starts(&["float", "bfloat", "double", "half", "single", "f2", "f4", "f8"]) {
            Self::Float
        } else if starts(&["complex", "cfloat", "cdouble"]) {
            Self::Complex
        } else if starts(&["str", "bytes", "utf8"]) {
            Self::Text
        } else {
            Self::Unknown
        }
    }
}
