//! Lines of C, and the user's words made safe for them.

/// Nested loops would otherwise make a file quadratic in their depth.
const MAX_INDENT: usize = 24;

#[derive(Default)]
pub(super) struct Text {
    pub(super) text: String,
    depth: usize,
}

impl Text {
    /// Returns an empty text for the inside of a function.
    pub(super) fn indented() -> Self {
        Self { text: String::new(), depth: 1 }
    }

    /// Adds a line. A brace at its start or its end changes the indent.
    pub(super) fn line(&mut self, line: impl AsRef<str>) {
        let line = line.as_ref();
        if line.starts_with('}') {
            self.depth -= 1;
        }
        if !line.is_empty() {
            self.text += &"    ".repeat(self.depth.min(MAX_INDENT));
        }
        self.text += line;
        self.text += "\n";
        if line.ends_with('{') {
            self.depth += 1;
        }
    }

    pub(super) fn comment(&mut self, lines: &[String]) {
        for (index, line) in lines.iter().enumerate() {
            let start = if index == 0 { "/*" } else { " *" };
            let end = if index + 1 == lines.len() { " */" } else { "" };
            let line = format!("{start} {}{end}", in_comment(line));
            if line.ends_with(['{', '\\']) {
                // The full stop keeps that last character from opening a block or joining two lines.
                self.line(line + " .");
            } else {
                self.line(line.trim_end());
            }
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

/// Returns the text as printable ASCII that neither ends a comment, opens one, nor holds a trigraph.
fn in_comment(text: &str) -> String {
    let plain = text.replace(|character: char| !character.is_ascii_graphic() && character != ' ', "_");
    plain.replace("*/", "* /").replace("/*", "/ *").replace('?', "_")
}

/// Keeps the letters, digits and underscores of a name. Callers put a prefix of their own before it, so that it
/// is never a keyword or a macro.
pub(super) fn in_identifier(name: &str) -> String {
    name.replace(|character: char| !character.is_ascii_alphanumeric(), "_")
}

/// Returns a C expression that has exactly this value.
pub(super) fn number(value: f64) -> String {
    if value.is_nan() {
        "(double)NAN".to_owned()
    } else if value.is_sign_negative() {
        format!("(-{})", number(-value))
    } else if value.is_infinite() {
        "(double)INFINITY".to_owned()
    } else {
        // Rust prints the shortest digits that read back as the same bits.
        format!("{value:?}")
    }
}
