//! The features write Markdown. A client that has not declared it gets the same words as plain text.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use tower_lsp::lsp_types::{Documentation, MarkupContent, MarkupKind};

pub(crate) fn content(markdown: &str, takes_markdown: bool) -> MarkupContent {
    if takes_markdown {
        MarkupContent { kind: MarkupKind::Markdown, value: markdown.to_owned() }
    } else {
        MarkupContent { kind: MarkupKind::PlainText, value: plain_text(markdown) }
    }
}

pub(crate) fn documentation(markdown: &str, takes_markdown: bool) -> Documentation {
    if takes_markdown {
        Documentation::MarkupContent(content(markdown, true))
    } else {
        Documentation::String(plain_text(markdown))
    }
}

/// Names keep their backticks, as they do in diagnostics, and a table keeps its bars.
fn plain_text(markdown: &str) -> String {
    let mut text = String::new();
    for event in Parser::new(markdown) {
        match event {
            Event::Text(words) | Event::Html(words) | Event::InlineHtml(words) => text += &words,
            Event::Code(code) => text += &format!("`{code}`"),
            Event::Start(Tag::Item) => text += "- ",
            Event::End(TagEnd::Paragraph) => text += "\n\n",
            Event::SoftBreak
            | Event::HardBreak
            | Event::End(TagEnd::Item | TagEnd::List(_) | TagEnd::CodeBlock) => text.push('\n'),
            _ => {}
        }
    }
    text.trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_has_the_words_without_the_markup() {
        let markdown = "```lane\nexact x Float\n```\n\n**exact**: `a * b` in \\<a\\_b\\>.\n\n- One.\n- Two.\n\n---\n\nEnd";
        assert_eq!(
            plain_text(markdown),
            "exact x Float\n\nexact: `a * b` in <a_b>.\n\n- One.\n- Two.\n\nEnd"
        );
    }
}
