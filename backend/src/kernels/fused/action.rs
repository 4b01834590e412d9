//! What one step of a fused loop does to the strip.

use lanekeeper_lattice::scalar::Elementwise;

/// Calls `$then!` with the elementwise operations that a fused loop can do: first those that pulp has a method for,
/// and then those that are applied lane by lane.
macro_rules! with_fused_operations {
    ($then:ident) => {
        $then! {
            by_vector: Add add_f64s, Subtract sub_f64s, Multiply mul_f64s, Divide div_f64s;
            by_lane: Negate, Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual, And, Or, Not, Choose, Abs,
                IsNan, Sqrt, Floor, Ceil, Trunc, Round, Fma, Min, Max;
        }
    };
}
pub(super) use with_fused_operations;

macro_rules! declare_action {
    (by_vector: $($by_vector:ident $_method:ident),+; by_lane: $($by_lane:ident),+;) => {
        /// An elementwise action takes the strip as its first operand, and its places as the others.
        ///
        /// The enum is flat, so that one jump reaches any action.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Action {
            Load,
            Store,
            /// These two take the strip as their second operand.
            SubtractFrom,
            DivideInto,
            /// This multiplies the strip by itself.
            Square,
            /// These three add the strip up, and leave it as it is. The first two add to totals, and the last writes subtrees.
            SumInAnyOrder,
            SumLeftToRight,
            SumAsTree,
            $($by_vector,)+
            $($by_lane,)+
        }

        impl Action {
            /// Returns `None` for an operation that is a long function, whose call would spill the strip.
            pub(super) fn map(op: Elementwise) -> Option<Self> {
                use Elementwise::*;
                match op {
                    $($by_vector => Some(Self::$by_vector),)+
                    $($by_lane => Some(Self::$by_lane),)+
                    Mod | Exp | Log | Sin | Cos | Tanh | Expm1 | Log1p | Erf | Pow => None,
                }
            }
        }
    };
}

with_fused_operations!(declare_action);

impl Action {
    /// Returns the action that gives the same result with its two operands exchanged. Only a NaN's payload may
    /// differ, which no program can see.
    pub(super) fn mirrored(self) -> Option<Self> {
        use Action::*;
        let pairs =
            [(Subtract, SubtractFrom), (Divide, DivideInto), (Less, Greater), (LessEqual, GreaterEqual)];
        for (first, second) in pairs {
            if self == first || self == second {
                return Some(if self == first { second } else { first });
            }
        }
        [Add, Multiply, Equal, NotEqual, And, Or, Min, Max].contains(&self).then_some(self)
    }

    /// Whether each vector of the strip must come from a block of its own.
    pub(super) fn needs_blocks(self) -> bool {
        matches!(self, Self::SumLeftToRight | Self::SumAsTree)
    }
}
