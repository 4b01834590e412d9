//! A drawing as text for Graphviz.

use std::fmt::Write;

use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Class;

use super::drawing::Drawing;

impl Drawing {
    pub fn to_dot(&self) -> String {
        let mut dot = format!("digraph {} {{\n", quoted(&self.name));
        dot += "    node [shape=box, style=\"filled,rounded\", fontname=\"Helvetica\", color=\"#5f6368\"];\n    edge [color=\"#5f6368\"];\n";
        const BOLD: &str = ", penwidth=3, color=\"#b3261e\"";
        for node in &self.nodes {
            let fill = match node.class {
                Some(Class::Exact) => "#cdebd3",
                Some(Class::Replay) => "#cfe2fb",
                Some(Class::Approx) => "#fde2b8",
                None => "#e8e8e8",
            };
            let name = node.name.as_ref().map_or_else(String::new, |name| format!("{} := ", shorten(name)));
            let mut label = format!(
                "{name}{}\n{}, line {}",
                node.label,
                node.class.map_or("unknown", Class::name),
                node.location.start().line
            );
            if node.location.file.path != self.path {
                label += &format!(" of {}", node.location.file_name());
            }
            if node.is_origin {
                label += if node.is_blamed_origin { "\norigin" } else { "\nother origin" };
            }
            let _ = writeln!(
                dot,
                "    n{} [label={}, tooltip={}, fillcolor=\"{fill}\"{}{}{}];",
                node.id.0,
                quoted(&label),
                quoted(&node.location.to_string()),
                if node.is_demand { ", shape=hexagon" } else { "" },
                if node.is_result { ", peripheries=2" } else { "" },
                if node.is_blamed { BOLD } else { "" },
            );
        }
        for edge in &self.edges {
            let style = match (edge.is_carried, edge.is_blamed) {
                (false, false) => String::new(),
                (true, false) => " [style=dashed]".to_owned(),
                (false, true) => format!(" [style=bold{BOLD}]"),
                (true, true) => format!(" [style=\"dashed,bold\"{BOLD}]"),
            };
            let _ = writeln!(dot, "    n{} -> n{}{style};", edge.from.0, edge.reader.0);
        }
        dot + "}\n"
    }
}

/// A DOT string that shows `text` as it is. Graphviz reads both backslash escapes and HTML entities in one.
fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\n");
    format!("\"{}\"", escaped.replace(char::is_control, "\u{fffd}"))
}
