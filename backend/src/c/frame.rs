//! The frame: one struct on the heap, `s`, that holds all of a call's arguments, sizes, scalars and buffers.

use rustc_hash::FxHashSet;

use super::interface::Interface;
use super::text::Text;

#[derive(Default)]
pub(super) struct CallFrame {
    declarations: Vec<String>,
    names: FxHashSet<String>,
    /// This counts the heap blocks that the frame owns.
    allocations: usize,
}

impl CallFrame {
    pub(super) fn new(interface: &Interface) -> Self {
        let mut frame = Self::default();
        for parameter in interface.parameters().concat() {
            frame.field(parameter.c_type, &parameter.name);
        }
        frame
    }

    /// Declares a field, unless it is already declared, and returns the expression for it.
    pub(super) fn field(&mut self, c_type: &str, name: &str) -> String {
        if self.names.insert(name.to_owned()) {
            self.declarations.push(declaration(c_type, name));
        }
        format!("s->{name}")
    }

    /// Returns an expression that points `pointer` to one more heap block of the frame's, and is true if that fails.
    pub(super) fn failing_allocation(&mut self, pointer: &str, count: &str, element_size: &str) -> String {
        let owner = self.allocations;
        self.allocations += 1;
        format!("({pointer} = s->memory[{owner}] = lk_allocate({count}, {element_size})) == NULL")
    }

    pub(super) fn definition(&self) -> String {
        let mut text = Text::default();
        text.line("struct lk_frame {");
        text.line("lk_call call;");
        text.line(format!("void *memory[{}];", self.allocations.max(1)));
        for declaration in &self.declarations {
            text.line(format!("{declaration};"));
        }
        text.line("};\n");
        text.text
    }
}

pub(super) fn declaration(c_type: &str, name: &str) -> String {
    if c_type.ends_with('*') { format!("{c_type}{name}") } else { format!("{c_type} {name}") }
}

/// Returns the public function. It owns the frame and the caller's floating-point environment, and does no
/// arithmetic of its own, so that none can be moved outside the environment that it sets.
pub(super) fn entry_point(interface: &Interface, has_two_plans: bool) -> String {
    let mut text = Text::indented();
    text.line("struct lk_frame *const s = calloc(1, sizeof *s);");
    text.line("if (s == NULL) return LANE_OUT_OF_MEMORY;");
    for parameter in interface.parameters().concat() {
        text.line(format!("s->{0} = {0};", parameter.name));
    }
    text.line("int status = LANE_UNSAFE_ARITHMETIC;");
    text.line("if (fegetenv(&s->call.caller) == 0) {");
    text.line("if (lk_use_strict_arithmetic()) status = lk_measure(s);");
    for step in ["prepare", "run"] {
        let choice = if has_two_plans {
            format!("s->broadcasts ? lk_broadcasting_{step}(s) : ")
        } else {
            String::new()
        };
        text.line(format!("if (status == LANE_OK) status = {choice}lk_{step}(s);"));
    }
    text.line("fesetenv(&s->call.caller);");
    text.line("}");
    text.line("for (size_t k = 0; k < sizeof s->memory / sizeof s->memory[0]; k++) free(s->memory[k]);");
    text.line("free(s);");
    text.line("return status;");
    format!("{} {{\n{}}}\n", interface.declaration(), text.text)
}
