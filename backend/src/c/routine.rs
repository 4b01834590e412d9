//! A C function whose use of the stack does not grow with its length.
//!
//! A compiler may give every variable and temporary of a function its own place on the stack. So statements
//! share nothing but the frame, which is on the heap, and those past a limit go to functions of their own.

use std::mem;

use super::text::Text;

/// A C function takes no further statement once it has this many operations.
const MAX_OPERATIONS: usize = 128;

/// This decides what a routine and each of its continuations receive.
#[derive(Clone, Copy)]
pub(super) enum RoutineKind {
    /// It receives only the frame.
    Frame,
    /// It receives the parameters of the runtime's `lk_tile_function`.
    Tile,
}

impl RoutineKind {
    fn parameter_declarations(self) -> &'static str {
        match self {
            Self::Frame => "struct lk_frame *restrict s",
            Self::Tile => {
                "struct lk_frame *restrict s, double *restrict work, size_t block, size_t first, size_t count"
            }
        }
    }

    fn parameter_names(self) -> &'static [&'static str] {
        match self {
            Self::Frame => &["s"],
            Self::Tile => &["s", "work", "block", "first", "count"],
        }
    }
}

/// Lines of one C function, and how many operations they hold.
struct Statements {
    text: Text,
    operations: usize,
}

impl Statements {
    fn new() -> Self {
        Self { text: Text::indented(), operations: 0 }
    }
}

/// A C function that returns a `lane_status`. Its statements may return one early.
pub(super) struct Routine {
    name: String,
    kind: RoutineKind,
    body: Statements,
    /// Once the body is full, statements gather here, and the body calls them as a function.
    continuation: Statements,
    finished_continuations: Vec<String>,
    /// This is written just before the next line, wherever that goes.
    pending_comment: Option<Vec<String>>,
}

impl Routine {
    pub(super) fn new(name: String, kind: RoutineKind) -> Self {
        Self {
            name,
            kind,
            body: Statements::new(),
            continuation: Statements::new(),
            finished_continuations: Vec::new(),
            pending_comment: None,
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn comment(&mut self, lines: Vec<String>) {
        self.pending_comment = Some(lines);
    }

    /// Adds a statement, which must declare nothing that a later one uses.
    pub(super) fn statement(&mut self, code: impl AsRef<str>) {
        self.compound_statement(code.as_ref(), 1);
    }

    pub(super) fn compound_statement(&mut self, code: &str, operations: usize) {
        if self.continuation.operations >= MAX_OPERATIONS {
            self.finish_continuation();
        }
        let body =
            if self.body.operations < MAX_OPERATIONS { &mut self.body } else { &mut self.continuation };
        write(&mut body.text, self.pending_comment.take(), code);
        body.operations += operations;
    }

    pub(super) fn fail_if(&mut self, condition: &str, status: &str) {
        self.statement(format!("if ({condition}) return {status};"));
    }

    /// Adds a call that returns a status, and passes a failure on.
    pub(super) fn try_call(&mut self, call: &str) {
        self.statement(checked_call(call));
    }

    /// Adds a line that opens, leaves or closes a block. Such lines all stay in the routine's own body.
    pub(super) fn control(&mut self, line: impl AsRef<str>) {
        self.finish_continuation();
        write(&mut self.body.text, self.pending_comment.take(), line.as_ref());
    }

    /// Returns the definitions of the routine's continuations and of the routine.
    pub(super) fn finish(mut self) -> String {
        self.finish_continuation();
        self.finished_continuations.concat() + &self.definition(&self.name, &self.body)
    }

    fn finish_continuation(&mut self) {
        if self.continuation.operations == 0 {
            return;
        }
        let continuation = mem::replace(&mut self.continuation, Statements::new());
        let name = format!("{}_{}", self.name, self.finished_continuations.len() + 1);
        self.finished_continuations.push(self.definition(&name, &continuation));
        self.body.text.line(checked_call(&format!("{name}({})", self.kind.parameter_names().join(", "))));
    }

    fn definition(&self, name: &str, body: &Statements) -> String {
        let unused: Vec<_> = self.kind.parameter_names().iter().map(|name| format!("(void){name}")).collect();
        format!(
            "static LK_NOINLINE int {name}({}) {{\n    int status = LANE_OK;\n    {};\n{}    return status;\n}}\n\n",
            self.kind.parameter_declarations(),
            unused.join(", "),
            body.text.text
        )
    }
}

fn checked_call(call: &str) -> String {
    format!("if ((status = {call}) != LANE_OK) return status;")
}

fn write(text: &mut Text, comment: Option<Vec<String>>, code: &str) {
    if let Some(comment) = comment {
        text.line("");
        text.comment(&comment);
    }
    for line in code.lines() {
        text.line(line);
    }
}
