//! The `main` that `-DLANE_MAIN` adds, which makes an executable of a function that needs no input.

use super::interface::Interface;
use super::text::Text;

/// Returns a `main` that prints what `lane run` prints.
pub(super) fn main_function(interface: &Interface) -> String {
    let mut text = Text::default();
    text.line("#ifdef LANE_MAIN");
    if interface.inputs.is_empty() {
        text.line("#include <stdio.h>\n");
        text.line("int main(void) {");
        write_variables(&mut text, interface);
        write_calls(&mut text, interface);
        write_printing(&mut text, interface);
        text.line("return status == LANE_OK ? 0 : 4;");
        text.line("}");
    } else {
        text.line("#error \"LANE_MAIN is for a function that takes no arguments and reads no files.\"");
    }
    text.line("#endif");
    text.text
}

fn has_matrix(interface: &Interface) -> bool {
    interface.results.iter().any(|result| result.is_matrix)
}

fn write_variables(text: &mut Text, interface: &Interface) {
    text.line("static const char *const meanings[] = {");
    for meaning in interface.status_meanings() {
        text.line(format!("\"{meaning}\","));
    }
    text.line("};");
    let is_plain = matches!(&interface.results[..], [only] if only.output.name == "result");
    let mut headings = Vec::new();
    let mut lengths = Vec::new();
    for result in &interface.results {
        let heading = if is_plain {
            String::new()
        } else {
            format!("# {} ({})\\n", result.output.name, result.output.class)
        };
        headings.push(format!("\"{heading}\""));
        lengths.push(if result.is_scalar { "1" } else { "0" });
    }
    text.line(format!("static const char *const headings[] = {{{}}};", headings.join(", ")));
    text.line(format!("size_t lengths[] = {{{}}};", lengths.join(", ")));
    if has_matrix(interface) {
        text.line(format!("size_t widths[] = {{{}}};", vec!["1"; interface.results.len()].join(", ")));
    }
    text.line(format!("double *outputs[{}] = {{NULL}};", interface.results.len()));
}

/// A first call with no room asks for the columns' lengths, and a second one computes the outputs.
fn write_calls(text: &mut Text, interface: &Interface) {
    let mut arguments = Vec::new();
    for (index, result) in interface.results.iter().enumerate() {
        arguments.push(format!("outputs[{index}]"));
        if !result.is_scalar {
            arguments.push(format!("&lengths[{index}]"));
        }
        if result.is_matrix {
            arguments.push(format!("&widths[{index}]"));
        }
    }
    let call = format!("{}({})", interface.function, arguments.join(", "));
    if interface.results.iter().all(|result| result.is_scalar) {
        text.line("int status = LANE_OUTPUT_TOO_SMALL;");
    } else {
        text.line(format!("int status = {call};"));
    }
    let count = interface.results.len();
    text.line(format!("for (size_t k = 0; k < {count} && status == LANE_OUTPUT_TOO_SMALL; k++) {{"));
    text.line("if ((outputs[k] = calloc(lengths[k], sizeof(double))) == NULL) status = LANE_OUT_OF_MEMORY;");
    text.line("}");
    text.line(format!("if (status == LANE_OUTPUT_TOO_SMALL) status = {call};"));
}

fn write_printing(text: &mut Text, interface: &Interface) {
    text.line("if (status != LANE_OK) fprintf(stderr, \"error: %s\\n\", meanings[status]);");
    text.line(format!("for (size_t k = 0; k < {}; k++) {{", interface.results.len()));
    text.line("if (status == LANE_OK) fputs(headings[k], stdout);");
    let print = if has_matrix(interface) {
        r#"printf("%.17g%c", outputs[k][i], (i + 1) % widths[k] == 0 ? '\n' : ' ');"#
    } else {
        r#"printf("%.17g\n", outputs[k][i]);"#
    };
    text.line(format!("for (size_t i = 0; status == LANE_OK && i < lengths[k]; i++) {print}"));
    text.line("free(outputs[k]);");
    text.line("}");
}
