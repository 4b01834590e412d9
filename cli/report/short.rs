//! One line for each diagnostic, in the form that editors' error lists and `grep` expect.

use super::{CheckedFile, Seen, severity_name};
use crate::console::{Console, printable};

pub(crate) fn print(checked: &CheckedFile, seen: &mut Seen, console: &mut Console) {
    console.result(|out| {
        checked.unseen(seen).into_iter().try_for_each(|diagnostic| {
            let (place, severity) = (checked.place(diagnostic.span), severity_name(diagnostic.severity()));
            writeln!(
                out,
                "{place}: {severity}[{}]: {}",
                diagnostic.code.name(),
                printable(&diagnostic.message)
            )
        })
    });
    checked.omissions().for_each(|omission| console.message(omission));
}
