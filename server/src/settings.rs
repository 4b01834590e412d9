//! Reads the user's settings. One that is wrong is reported and skipped, and the rest apply.

use std::collections::BTreeMap;

use lanekeeper_analysis::{Code, Severity};
use lanekeeper_base::spelling::{closest, list};
use lanekeeper_ide::{EditorSeverity, Settings};
use serde_json::Value;

const SECTION: &str = "lane";
const NAMES: [&str; 6] =
    ["inlayHints", "inlayHints.classes", "inlayHints.kernels", "codeLens", "originHints", "warnings"];

/// `base` with what `given` sets, bare or under [`SECTION`], and a sentence for each thing that is wrong.
pub(crate) fn read(base: &Settings, given: &Value) -> (Settings, Vec<String>) {
    let mut reader = SettingsReader { settings: base.clone(), problems: Vec::new() };
    for (name, value) in reader.entries(SECTION, given.get(SECTION).unwrap_or(given)) {
        reader.set(name, value);
    }
    (reader.settings, reader.problems)
}

struct SettingsReader {
    settings: Settings,
    problems: Vec<String>,
}

impl SettingsReader {
    fn entries<'a>(&mut self, name: &str, group: &'a Value) -> Vec<(&'a String, &'a Value)> {
        match group {
            Value::Object(entries) => return entries.iter().filter(|(_, value)| !value.is_null()).collect(),
            Value::Null => {}
            // Lua cannot tell an empty object from an empty list.
            Value::Array(items) if items.is_empty() => {}
            _ => self.problems.push(format!("`{name}` must be an object, not {group}.")),
        }
        Vec::new()
    }

    fn set(&mut self, name: &str, value: &Value) {
        let switch = match name {
            "inlayHints.classes" => &mut self.settings.class_hints,
            "inlayHints.kernels" => &mut self.settings.kernel_hints,
            "codeLens" => &mut self.settings.lenses,
            "originHints" => &mut self.settings.origin_hints,
            "warnings" => return self.set_warnings(value),
            "inlayHints" => {
                for (part, value) in self.entries(name, value) {
                    self.set(&format!("{name}.{part}"), value);
                }
                return;
            }
            _ => return self.report_unknown(name),
        };
        match value.as_bool() {
            Some(is_on) => *switch = is_on,
            None => self.problems.push(format!("`{name}` must be true or false, not {value}.")),
        }
    }

    /// Editor plugins keep settings of their own beside ours, so only a likely slip is reported.
    fn report_unknown(&mut self, name: &str) {
        match closest(name, NAMES) {
            Some(meant) => {
                self.problems.push(format!("There is no setting `{name}`; did you mean `{meant}`?"))
            }
            None if name.starts_with("inlayHints.") => {
                self.problems.push(format!("There is no setting `{name}`."))
            }
            None => {}
        }
    }

    fn set_warnings(&mut self, levels: &Value) {
        let warnings = || Code::ALL.iter().copied().filter(|code| code.severity() == Severity::Warning);
        self.settings.warnings = BTreeMap::new();
        for (name, level) in self.entries("warnings", levels) {
            let Some(code) = warnings().find(|code| code.name() == name) else {
                let known = list(warnings().map(Code::name), "and");
                self.problems.push(format!("`{name}` in `warnings` is not a warning; those are {known}."));
                continue;
            };
            let level = match level.as_str() {
                Some("off") => None,
                Some("hint") => Some(EditorSeverity::Hint),
                Some("warning") => Some(EditorSeverity::Warning),
                Some("error") => Some(EditorSeverity::Error),
                _ => {
                    let levels = r#""off", "hint", "warning" or "error""#;
                    self.problems.push(format!("`{name}` in `warnings` must be {levels}, not {level}."));
                    continue;
                }
            };
            self.settings.warnings.insert(code, level);
        }
    }
}
