//! One line for each diagnostic, in the form that editors' error lists and `grep` expect.

use super::{CheckedFile, Seen, severity_name};
use crate::console::{Console, printable};

pub(crate) fn print(checked: &CheckedFile, seen: &mut Seen, console: &mut Console) {
    console.result(|out| {
        for diagnostic in checked.unseen(seen) {
            let place = checked.place(diagnostic.span);
            let severity = severity_name(diagnostic.severity());
            let code = diagnostic.code.name();
            writeln!(out, "{place}: {severity}[{code}]: {}", printable(&diagnostic.message))?;
        }
        Ok(())
    });
    for omission in checked.omissions() {
        console.message(omission);
    }
}
