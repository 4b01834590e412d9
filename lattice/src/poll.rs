//! Cancellation for long pure passes.

/// Lets a long pure pass be cancelled, without knowing who asks for it.
#[derive(Clone, Copy)]
pub struct Poll<'a>(Option<&'a dyn Fn()>);

impl<'a> Poll<'a> {
    pub const NEVER: Self = Self(None);

    /// `unwind_if_cancelled` is called now and then, and stops the pass by unwinding.
    pub fn new(unwind_if_cancelled: &'a dyn Fn()) -> Self {
        Self(Some(unwind_if_cancelled))
    }

    /// Call this with a rising count of steps.
    #[inline]
    pub fn at(self, step: usize) {
        if step.is_multiple_of(4096)
            && let Some(unwind_if_cancelled) = self.0
        {
            unwind_if_cancelled();
        }
    }
}
