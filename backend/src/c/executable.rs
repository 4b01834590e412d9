//! The `main` that `-DLANE_MAIN` adds, which makes an executable of a function that needs no input.

use super::interface::{Interface, Returned, STATUSES};
use super::text::Text;

impl Interface<'_> {
    /// Prints what `lane run` prints.
    pub(super) fn main(&self) -> String {
        let mut text = Text::default();
        text.line("#ifdef LANE_MAIN");
        if !self.arguments.is_empty() {
            text.line(
                "#error \"LANE_MAIN is for a function that takes no arguments and reads no files.\"\n#endif",
            );
            return text.text;
        }
        text.line("#include <stdio.h>\n");
        text.line("int main(void) {");
        text.line("static const char *const meanings[] = {");
        STATUSES.iter().for_each(|(_, meaning)| text.line(format!("\"{meaning}\",")));
        text.line("};");
        let names: Vec<_> = self
            .results
            .iter()
            .map(|result| format!("\"# {} ({})\\n\"", result.output.name, result.output.class))
            .collect();
        let is_plain = matches!(&self.results[..], [only] if only.output.name == "result");
        text.line(format!(
            "static const char *const headings[] = {{{}}};",
            if is_plain { "\"\"".to_owned() } else { names.join(", ") }
        ));
        let (count, lengths) =
            (self.results.len(), self.results.iter().map(|result| if result.is_scalar { "1" } else { "0" }));
        text.line(format!("size_t lengths[] = {{{}}};", lengths.collect::<Vec<_>>().join(", ")));
        text.line(format!("double *outputs[{count}] = {{NULL}};"));
        let argument = |(index, result): (usize, &Returned)| {
            if result.is_scalar {
                format!("outputs[{index}]")
            } else {
                format!("outputs[{index}], &lengths[{index}]")
            }
        };
        let call = format!(
            "{}({})",
            self.function,
            self.results.iter().enumerate().map(argument).collect::<Vec<_>>().join(", ")
        );
        let asked =
            if self.results.iter().all(|result| result.is_scalar) { "LANE_OUTPUT_TOO_SMALL" } else { &call };
        for line in [
            &format!("int status = {asked};"),
            &format!("for (size_t k = 0; k < {count} && status == LANE_OUTPUT_TOO_SMALL; k++) {{"),
            "if ((outputs[k] = calloc(lengths[k], sizeof(double))) == NULL) status = LANE_OUT_OF_MEMORY;",
            "}",
            &format!("if (status == LANE_OUTPUT_TOO_SMALL) status = {call};"),
            "if (status != LANE_OK) fprintf(stderr, \"error: %s\\n\", meanings[status]);",
            &format!("for (size_t k = 0; k < {count}; k++) {{"),
            "if (status == LANE_OK) fputs(headings[k], stdout);",
            "for (size_t i = 0; status == LANE_OK && i < lengths[k]; i++) printf(\"%.17g\\n\", outputs[k][i]);",
            "free(outputs[k]);",
            "}",
            "return status == LANE_OK ? 0 : 4;",
            "}\n#endif",
        ] {
            text.line(line);
        }
        text.text
    }
}
