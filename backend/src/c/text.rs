//! Lines of C, and the user's words made safe for them.

/// Nested loops would otherwise make a file quadratic in their depth.
const DEEPEST_INDENT: usize = 24;

#[derive(Default)]
pub(super) struct Text {
    pub(super) text: String,
    depth: usize,
}

impl Text {
    /// For the inside of a function.
    pub(super) fn indented() -> Self {
        Self { text: String::new(), depth: 1 }
    }

    /// Indents by the braces that lines start and end with.
    pub(super) fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        self.depth -= usize::from(line.starts_with('}'));
        if !line.is_empty() {
            self.text += &"    ".repeat(self.depth.min(DEEPEST_INDENT));
        }
        self.text += line;
        self.text += "\n";
        self.depth += usize::from(line.ends_with('{'));
    }

    pub(super) fn comment(&mut self, lines: &[String]) {
        for (index, line) in lines.iter().enumerate() {
            let (start, end) =
                (if index == 0 { "/*" } else { " *" }, if index + 1 == lines.len() { " */" } else { "" });
            // The blank keeps a last `{` or `\` from meaning anything.
            let line = format!("{start} {}{end}", in_comment(line));
            self.line(if line.ends_with(['{', '\\']) { line + " ." } else { line.trim_end().to_owned() });
        }
    }

    pub(super) fn array(&mut self, name: &str, elements: &[f64]) {
        self.line(format!("static const double {name}[] = {{"));
        for row in elements.chunks(8) {
            self.line(row.iter().map(|element| format!("{element:?},")).collect::<Vec<_>>().join(" "));
        }
        self.line("};");
    }
}

/// Printable ASCII that neither ends a comment, opens one, nor holds a trigraph.
fn in_comment(text: &str) -> String {
    let plain = text.replace(|character: char| !character.is_ascii_graphic() && character != ' ', "_");
    plain.replace("*/", "* /").replace("/*", "/ *").replace('?', "_")
}

/// The letters, digits and underscores of a name. Callers put a prefix of their own before it, so that it
/// is never a keyword or a macro.
pub(super) fn in_identifier(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

pub(super) fn number(value: f64) -> String {
    match value {
        _ if value.is_nan() => "(double)NAN".to_owned(),
        _ if value.is_sign_negative() => format!("(-{})", number(-value)),
        f64::INFINITY => "(double)INFINITY".to_owned(),
        // The shortest digits that read back as the same bits.
        _ => format!("{value:?}"),
    }
}
