//! The scalar operations. Sizes, constant folding and every target share this one implementation.

/// The lesser of two numbers. Any NaN wins, and −0 is below +0; `f64::min` promises neither.
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    let low = if a < b { a } else { b };
    let tie = f64::from_bits(a.to_bits() | b.to_bits());
    let ordered = if a == b { tie } else { low };
    if a.is_nan() { a } else { ordered }
}

#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

/// Calls `$then!` with every elementwise operation: variant, spelling, operands and definition.
/// A target that expands this gets one tight loop per operation.
#[macro_export]
macro_rules! with_elementwise {
    ($then:ident) => {
        $then! {
            Add "+" |a, b| a + b;
            Subtract "-" |a, b| a - b;
            Multiply "*" |a, b| a * b;
            Divide "/" |a, b| a / b;
            Negate "-" |a| -a;
            Less "<" |a, b| if a < b { 1.0 } else { 0.0 };
            LessEqual "<=" |a, b| if a <= b { 1.0 } else { 0.0 };
            Greater ">" |a, b| if a > b { 1.0 } else { 0.0 };
            GreaterEqual ">=" |a, b| if a >= b { 1.0 } else { 0.0 };
            Equal "==" |a, b| if a == b { 1.0 } else { 0.0 };
            NotEqual "!=" |a, b| if a != b { 1.0 } else { 0.0 };
            And "and" |a, b| if a != 0.0 && b != 0.0 { 1.0 } else { 0.0 };
            Or "or" |a, b| if a != 0.0 || b != 0.0 { 1.0 } else { 0.0 };
            Not "not" |a| if a == 0.0 { 1.0 } else { 0.0 };
            Choose "choose" |when, then, otherwise| if when != 0.0 { then } else { otherwise };
            Abs "abs" |a| a.abs();
            IsNan "isnan" |a| if a.is_nan() { 1.0 } else { 0.0 };
            Sqrt "sqrt" |a| a.sqrt();
            Floor "floor" |a| a.floor();
            Ceil "ceil" |a| a.ceil();
            Trunc "trunc" |a| a.trunc();
            Round "round" |a| a.round_ties_even();
            Fma "fma" |a, b, c| a.mul_add(b, c);
            Mod "mod" |a, b| a % b;
            Exp "exp" |a| $crate::elementary::exp(a);
            Log "log" |a| $crate::elementary::log(a);
            Sin "sin" |a| $crate::elementary::sin(a);
            Cos "cos" |a| $crate::elementary::cos(a);
            Tanh "tanh" |a| $crate::elementary::tanh(a);
            Expm1 "expm1" |a| $crate::elementary::expm1(a);
            Log1p "log1p" |a| $crate::elementary::log1p(a);
            Erf "erf" |a| $crate::elementary::erf(a);
            Pow "pow" |a, b| $crate::elementary::pow(a, b);
            Min "min" |a, b| $crate::scalar::min(a, b);
            Max "max" |a, b| $crate::scalar::max(a, b);
        }
    };
}

macro_rules! declare {
    ($($variant:ident $name:literal |$($operand:ident),+| $definition:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Elementwise { $($variant,)* }

        impl Elementwise {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(Self::$variant => [$(stringify!($operand)),+].len(),)* }
            }

            /// Operands past the arity are ignored.
            #[inline(always)]
            pub fn apply(self, operands: [f64; 3]) -> f64 {
                match self {
                    $(Self::$variant => {
                        let [$($operand,)+ ..] = operands;
                        $definition
                    })*
                }
            }
        }
    };
}

with_elementwise!(declare);

/// How an elementwise operation is written, and where its bits come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    ArithmeticOperator,
    ComparisonOperator,
    LogicalOperator,
    /// A function whose result is exact or correctly rounded.
    ExactFunction,
    ElementaryFunction,
}

impl Elementwise {
    fn form(self) -> Form {
        use Elementwise::*;
        match self {
            Add | Subtract | Multiply | Divide | Negate => Form::ArithmeticOperator,
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual => Form::ComparisonOperator,
            And | Or => Form::LogicalOperator,
            Not | Choose | Abs | IsNan | Sqrt | Floor | Ceil | Trunc | Round | Fma | Mod | Min | Max => {
                Form::ExactFunction
            }
            Exp | Log | Sin | Cos | Tanh | Expm1 | Log1p | Erf | Pow => Form::ElementaryFunction,
        }
    }

    /// Whether it is one of the six operators that compare two numbers.
    pub fn is_comparison(self) -> bool {
        self.form() == Form::ComparisonOperator
    }

    /// Whether it is written between or before its operands, not called.
    pub fn is_operator(self) -> bool {
        matches!(self.form(), Form::ArithmeticOperator | Form::ComparisonOperator | Form::LogicalOperator)
    }

    /// Whether its result is only within some ulps of the true one, so that it must come from [`crate::elementary`].
    pub fn is_elementary(self) -> bool {
        self.form() == Form::ElementaryFunction
    }
}
