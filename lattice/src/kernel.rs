//! The kernels of reductions: how each groups its additions, and the class that this earns.

use crate::Class;

/// What a reduction computes, whatever its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Family {
    Fold,
    Scan,
    Keyed,
}

impl Family {
    /// The kernel that an ambient class picks, and that healing raises to.
    pub fn kernel_under(self, ambient: Option<Class>) -> Kernel {
        match (self, ambient.unwrap_or(Class::Approx)) {
            (Self::Fold, Class::Approx) => Kernel::FoldFree,
            (Self::Fold, Class::Replay) => Kernel::FoldReplay,
            (Self::Fold, Class::Exact) => Kernel::FoldStrict,
            (Self::Scan, Class::Approx) => Kernel::ScanFree,
            (Self::Scan, Class::Replay | Class::Exact) => Kernel::ScanReplay,
            (Self::Keyed, Class::Approx) => Kernel::KeyedFree,
            (Self::Keyed, Class::Replay) => Kernel::KeyedReplay,
            (Self::Keyed, Class::Exact) => Kernel::KeyedStrict,
        }
    }

    /// The `order:` word that a fix writes to reach `class`, which must be `replay` or `exact`, with its kernel.
    pub fn order_reaching(self, class: Class) -> (&'static str, Kernel) {
        let orders = self.orders();
        let serial = orders[0];
        orders.iter().copied().find(|(_, kernel)| kernel.class() == class).unwrap_or(serial)
    }

    /// The `exact` kernel that rounds the true sum once, if the family has one.
    pub fn rounded_once(self) -> Option<Kernel> {
        match self {
            Self::Fold => Some(Kernel::FoldRounded),
            Self::Scan => None,
            Self::Keyed => Some(Kernel::KeyedRounded),
        }
    }

    /// The words that `order:` takes, each with its kernel. The serial one comes first, and of those of one
    /// class, fixes write the earliest.
    pub fn orders(self) -> &'static [(&'static str, Kernel)] {
        match self {
            Self::Fold => {
                &[("oracle", Kernel::FoldStrict), ("tree", Kernel::FoldTree), ("blocks", Kernel::FoldReplay)]
            }
            Self::Scan => &[("oracle", Kernel::ScanStrict), ("blocks", Kernel::ScanReplay)],
            Self::Keyed => &[("oracle", Kernel::KeyedStrict), ("blocks", Kernel::KeyedReplay)],
        }
    }
}

macro_rules! kernels {
    ($($kernel:ident $name:literal $family:ident $class:ident $obligation:literal,)*) => {
        /// How a reduction groups its additions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Kernel { $($kernel,)* }

        impl Kernel {
            pub const ALL: &[Self] = &[$(Self::$kernel,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kernel => $name,)* }
            }

            pub fn family(self) -> Family {
                match self { $(Self::$kernel => Family::$family,)* }
            }

            pub fn class(self) -> Class {
                match self { $(Self::$kernel => Class::$class,)* }
            }

            /// What every target must do to keep this kernel's promise.
            pub fn obligation(self) -> &'static str {
                match self { $(Self::$kernel => $obligation,)* }
            }
        }
    };
}

kernels! {
    FoldFree "fold_free" Fold Approx "one chunk per worker, any grouping",
    FoldReplay "fold_replay" Fold Replay "blocks of 64, totals in order",
    FoldTree "fold_tree" Fold Replay "a fixed tree of neighbouring pairs",
    FoldStrict "fold_strict" Fold Exact "left to right",
    FoldInteger "fold_integer" Fold Exact "whole numbers below 2^53, any grouping",
    FoldRounded "fold_rounded" Fold Exact "the true sum, rounded once",
    ScanFree "scan_free" Scan Approx "one block per worker, any grouping",
    ScanReplay "scan_replay" Scan Replay "blocks of 64, bases in order",
    ScanStrict "scan_strict" Scan Exact "one running sum",
    KeyedFree "keyed_free" Keyed Approx "one table per worker, any grouping",
    KeyedReplay "keyed_replay" Keyed Replay "blocks of max(65536, 8 x groups) rows, tables in order",
    KeyedStrict "keyed_strict" Keyed Exact "rows in order",
    KeyedRounded "keyed_rounded" Keyed Exact "each group's true sum, rounded once",
}

impl Kernel {
    /// Whether one worker must do all the additions.
    pub fn is_serial(self) -> bool {
        use Kernel::*;
        match self {
            FoldStrict | ScanStrict | KeyedStrict => true,
            FoldFree | FoldReplay | FoldTree | FoldInteger | FoldRounded | ScanFree | ScanReplay
            | KeyedFree | KeyedReplay | KeyedRounded => false,
        }
    }
}
