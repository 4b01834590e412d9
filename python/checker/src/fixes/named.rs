//! The fixes that a row of the catalogue can name, and when each is preferred.

use ruff_python_ast::ExprCall;
use ruff_text_size::TextRange;

use super::arguments::{has_unpacking, set_keyword};
use super::imports::Imports;
use super::source::{Rewrite, Source};
use super::stand_in::Operation;
use super::{numba, order, settings, stand_in};

/// An entry of a row's `fixes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NamedFix<'a> {
    StandIn(&'a str),
    Stable,
    Sorted,
    /// A keyword that orders the rows and changes nothing else.
    KeepOrder(&'a str, &'a str),
    Range,
    DropFastmath,
    DropParallel,
    ExecutorMap,
    Seed,
    Keyword(&'a str, &'a str),
    Setup(&'a str),
    LimitThreads,
}

/// The place to be fixed, and what the analysis knows of it.
#[derive(Clone, Copy)]
pub(super) struct Subject {
    pub(super) range: TextRange,
    pub(super) is_method: bool,
    pub(super) has_numpy_operands: bool,
    /// Whether Numba compiles it.
    pub(super) is_compiled: bool,
    /// Whether it is a set, which other code may go on using as one.
    pub(super) is_set: bool,
    /// Whether no two members can tie or fail to compare, so that sorting gives one order.
    pub(super) is_totally_ordered: bool,
}

impl<'a> NamedFix<'a> {
    pub(super) fn parse(name: &'a str) -> Option<Self> {
        Some(match name.split_once(':').unwrap_or((name, "")) {
            ("stand-in", function) => Self::StandIn(function),
            ("stable", "") => Self::Stable,
            ("sorted", "") => Self::Sorted,
            ("keep-order", argument) => {
                argument.split_once('=').map(|(name, value)| Self::KeepOrder(name, value))?
            }
            ("range", "") => Self::Range,
            ("drop-fastmath", "") => Self::DropFastmath,
            ("drop-parallel", "") => Self::DropParallel,
            ("executor-map", "") => Self::ExecutorMap,
            ("seed", "") => Self::Seed,
            ("keyword", argument) => {
                argument.split_once('=').map(|(name, value)| Self::Keyword(name, value))?
            }
            ("setup", call) => Self::Setup(call),
            ("limit-threads", "") => Self::LimitThreads,
            _ => return None,
        })
    }

    pub(super) fn rewrite(
        self,
        source: &Source<'_>,
        imports: &Imports<'_, '_>,
        subject: Subject,
    ) -> Option<Rewrite> {
        let Subject { range, is_method, has_numpy_operands, is_compiled, is_set, is_totally_ordered } =
            subject;
        match self {
            // Numba can compile neither our package nor a thread limit, and keeps generators of its own.
            Self::StandIn(_) | Self::LimitThreads | Self::Setup(_) if is_compiled => None,
            Self::StandIn(name) => {
                stand_in::replace(source, imports, Operation { range, is_method, has_numpy_operands }, name)
            }
            Self::Stable => {
                let call = source.call_at(range)?;
                let rewrite = order::stable_sort(source, call, is_method, is_compiled)?;
                // Their arrays have an `argsort` too, which takes no `kind`.
                let may_be_foreign = is_method
                    && !has_numpy_operands
                    && imports.may_name(&call.func, "argsort")
                    && ["torch", "jax"].into_iter().any(|library| imports.has(library));
                Some(Rewrite { preferred: rewrite.preferred && !may_be_foreign, ..rewrite })
            }
            Self::Sorted if is_set && !order::is_only_walked(source, range) => None,
            Self::Sorted => Some(order::sorted(source, imports, range)?.preferred_if(is_totally_ordered)),
            Self::KeepOrder(name, value) => {
                let call = source.call_at(range)?;
                let given = call.arguments.find_keyword(name);
                let is_plain = !has_unpacking(&call.arguments)
                    && given.is_none_or(|given| given.value.is_literal_expr());
                Some(pass_keyword(source, call, name, value)?.preferred_if(is_plain))
            }
            Self::Range => Some(numba::serial_loop(source, imports, range)?.preferred_if(true)),
            Self::DropFastmath => Some(numba::drop_option(source, range, "fastmath")?.preferred_if(true)),
            Self::DropParallel => numba::drop_option(source, range, "parallel"),
            Self::ExecutorMap => order::in_submitted_order(source, source.call_at(range)?),
            Self::Seed => settings::seed(source, source.call_at(range)?),
            Self::Keyword(name, value) => pass_keyword(source, source.call_at(range)?, name, value),
            Self::Setup(call) => settings::setup(imports, call),
            Self::LimitThreads => settings::limit_threads(source, imports, range),
        }
    }
}

fn pass_keyword(source: &Source<'_>, call: &ExprCall, name: &str, value: &str) -> Option<Rewrite> {
    Some(Rewrite::offered(format!("Pass `{name}={value}`"), set_keyword(source, call, name, value)?))
}
