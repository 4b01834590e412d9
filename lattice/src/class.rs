//! The classes of values, and their order.

use std::fmt;

use serde::Serialize;

/// What a value promises about its bits. Ordered from strongest to weakest, so a join is a maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Exact,
    Replay,
    Approx,
}

impl Class {
    pub fn satisfies(self, demand: Class) -> bool {
        self <= demand
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Replay => "replay",
            Self::Approx => "approx",
        }
    }

    pub fn promise(self) -> &'static str {
        match self {
            Self::Exact => "the bits equal those of the serial oracle",
            Self::Replay => "the bits are the same under every schedule",
            Self::Approx => "the bits may move with the schedule",
        }
    }

    /// The weakest of some classes. `None` is the unknown class of broken code, and spreads.
    pub fn join(classes: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        classes.into_iter().try_fold(Self::Exact, |weakest, class| Some(weakest.max(class?)))
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
