//! Why bits move.

use std::ops::BitOr;

use lanekeeper_analysis::Cause;
use serde::Deserialize;

/// A set of causes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(from = "Vec<Cause>")]
pub struct Causes(u8);

impl Causes {
    pub const NONE: Self = Self(0);
    pub const RUN: Self = Self(1);
    pub const WORKERS: Self = Self(2);
    pub const CPU: Self = Self(4);

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn list(self) -> Vec<Cause> {
        Cause::ALL.into_iter().filter(|cause| self.intersects(Self::only(*cause))).collect()
    }

    fn only(cause: Cause) -> Self {
        match cause {
            Cause::Run => Self::RUN,
            Cause::Workers => Self::WORKERS,
            Cause::Cpu => Self::CPU,
        }
    }
}

impl BitOr for Causes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl From<Vec<Cause>> for Causes {
    fn from(causes: Vec<Cause>) -> Self {
        causes.into_iter().map(Self::only).fold(Self::NONE, Self::bitor)
    }
}
