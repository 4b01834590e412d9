//! How many threads a read may use, and who watches it.

use std::sync::LazyLock;

use lanekeeper_base::control::Control;

use crate::machine;

#[derive(Clone, Copy, Debug)]
pub struct ReadContext<'a> {
    /// Its progress counts the bytes of the tables that are read. Once it is stopped, the read fails promptly.
    pub control: &'a Control,
    pub threads: usize,
}

impl Default for ReadContext<'_> {
    /// A read on all cores, which nobody watches.
    fn default() -> Self {
        static UNWATCHED: LazyLock<Control> = LazyLock::new(Control::default);
        Self { control: &UNWATCHED, threads: machine::usable_cores() }
    }
}
