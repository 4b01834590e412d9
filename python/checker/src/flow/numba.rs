//! Numba's rules: parallel loops, their reductions and races, and `fastmath`.

use std::sync::Arc;

use super::calls::Call;
use super::{Fault, Flow};
use crate::catalogue;
use crate::ir::{Site, UnitKey};
use crate::values::{Aspect, Closure, Dtype, Jit, Kind, Mark, Marks, Source, Turn, Value};

#[derive(Clone, Copy)]
pub(super) struct ParallelLoop {
    /// The call of `prange`.
    call: Site,
    /// What was made before this time is shared by its iterations.
    time: u32,
}

impl Flow<'_> {
    /// A call of `jit`: with a function it compiles that, and otherwise it gives the decorator.
    pub(super) fn jit(&mut self, call: &Call) -> Value {
        let is_on =
            |name| call.keyword(name).map(|option| self.heap.read(&option.value).truth() != Some(false));
        let jit = Jit {
            is_parallel: is_on("parallel").unwrap_or(call.spread.is_some()),
            fastmath: call.keyword("fastmath").filter(|_| is_on("fastmath") == Some(true)).map(|it| it.site),
        };
        let first = call.at(0).value;
        if first.kind.may_be(|kind| matches!(kind, Kind::Function(_))) {
            self.compile_and_check(jit, &first)
        } else {
            Value::of(Kind::Jit(jit))
        }
    }

    /// Alone, a function without decorators is not parallel. So if a call compiles it, it is checked again here.
    pub(super) fn compile_and_check(&mut self, jit: Jit, function: &Value) -> Value {
        let compiled = self.compile(jit, function);
        if let Kind::Function(closure) = &compiled.kind
            && self.unit(closure.unit).is_some_and(|unit| unit.mentions_prange && unit.decorators.is_empty())
        {
            self.call(
                &compiled,
                &Call { spread: Some(Value::unknown()), ..Call::new(self.now().statement, []) },
            );
        }
        compiled
    }

    pub(super) fn compile(&self, jit: Jit, function: &Value) -> Value {
        let mut compiled = function.clone();
        if let Kind::Function(closure) = &function.kind
            && closure.jit.is_none()
        {
            compiled.kind = Kind::Function(Arc::new(Closure { jit: Some(jit), ..(**closure).clone() }));
        }
        compiled
    }

    /// The options that its decorators give the function `key`.
    pub(super) fn jit_of(&self, decorated: &Value, key: UnitKey) -> Option<Jit> {
        match &decorated.kind {
            Kind::Function(closure) if closure.unit == key => closure.jit,
            _ => None,
        }
    }

    /// Says whether a loop over this `prange` is parallel. One inside another is not.
    pub(super) fn start_parallel(&mut self, call: Site) -> bool {
        let is_parallel = self.parallel.is_none() && self.frame().jit.is_some_and(|jit| jit.is_parallel);
        if is_parallel {
            self.heap.time += 1;
            self.parallel = Some(ParallelLoop { call, time: self.heap.time });
        }
        is_parallel
    }

    fn numba_mark(&self, construct: &str, site: Site) -> Marks {
        let row = catalogue::construct(construct);
        let walked = self.parallel.map(|parallel| parallel.call);
        let source = Source { in_numba: true, walked, ..Source::new(site, Some(row), construct.into()) };
        Mark::new(source, Aspect::Bits, row.causes).into()
    }

    /// The mark of arithmetic in this dtype, if it is compiled with `fastmath`.
    pub(super) fn fastmath(&self, dtype: Dtype) -> Marks {
        let option = self.frame().jit.and_then(|jit| jit.fastmath).filter(|_| dtype.may_be_float());
        option.map(|site| self.numba_mark("numba:fastmath", site)).unwrap_or_default()
    }

    /// The mark of `+=` on a variable that was bound at `birth`, if that is a parallel reduction.
    pub(super) fn loop_reduction(&self, birth: u32, dtype: Dtype, site: Site) -> Marks {
        let is_reduction =
            dtype.may_be_float() && self.parallel.is_some_and(|parallel| birth < parallel.time);
        if is_reduction { self.numba_mark("numba:reduction", site) } else { Marks::default() }
    }

    /// The mark of a sum over an array, which `parallel=True` spreads over the threads.
    pub(super) fn array_reduction(&self, dtype: Dtype, site: Site) -> Marks {
        let is_spread = self.parallel.is_none() && self.frame().jit.is_some_and(|jit| jit.is_parallel);
        let marks = if is_spread && dtype.may_be_float() {
            self.numba_mark("numba:array-reduction", site)
        } else {
            Marks::default()
        };
        marks.and(&self.fastmath(dtype))
    }

    /// The mark of a draw from a generator, if the threads of a parallel loop make it.
    pub(super) fn parallel_draw(&self, site: Site) -> Marks {
        if self.parallel.is_some() { self.numba_mark("numba:random", site) } else { Marks::default() }
    }

    /// Warns if two iterations can store to one element, and gives the mark of that.
    pub(super) fn race(&mut self, array: &Value, index: &Value) -> Marks {
        let Some(parallel) = self.parallel else { return Marks::default() };
        if self.heap.birth_of(array) >= parallel.time
            || array.turn == Turn::Own
            || self.has_turn(index, Turn::Parallel)
        {
            return Marks::default();
        }
        let marks = self.numba_mark("numba:race", self.now().statement);
        self.warn(Fault::Race, &marks);
        marks.filter_map(|mark| Some(mark.quiet()))
    }

    /// Whether one of the subscripts in an index is this to the enclosing loop.
    pub(super) fn has_turn(&self, index: &Value, turn: Turn) -> bool {
        index.turn == turn || self.heap.read(index).positions().iter().any(|part| part.turn == turn)
    }
}
