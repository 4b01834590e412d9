//! Reads the user's settings. One that is wrong is reported and skipped, and the rest apply.

use std::collections::BTreeMap;

use lanekeeper_analysis::{Code, Severity};
use lanekeeper_base::spelling::{closest, list};
use lanekeeper_ide::{EditorSeverity, Settings};
use serde_json::Value;

const SECTION: &str = "lane";
const NAMES: [&str; 9] = [
    "inlayHints",
    "inlayHints.classes",
    "inlayHints.kernels",
    "codeLens",
    "originHints",
    "warnings",
    "python",
    "python.enable",
    "python.path",
];

/// Why a setting was skipped.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SettingError {
    #[error("`{name}` must be an object, not {value}.")]
    NotAnObject { name: String, value: Value },
    #[error("`{name}` must be true or false, not {value}.")]
    NotABoolean { name: String, value: Value },
    #[error("`{name}` must be a string, not {value}.")]
    NotAString { name: String, value: Value },
    #[error("There is no setting `{name}`; did you mean `{meant}`?")]
    Misspelt { name: String, meant: String },
    #[error("There is no setting `{0}`.")]
    Unknown(String),
    #[error("`{0}` in `warnings` is not a warning; those are {known}.", known = list(warning_codes().map(Code::name), "and"))]
    UnknownWarning(String),
    #[error(r#"`{name}` in `warnings` must be "off", "hint", "warning" or "error", not {value}."#)]
    UnknownSeverity { name: String, value: Value },
}

fn warning_codes() -> impl Iterator<Item = Code> {
    Code::ALL.iter().copied().filter(|code| code.severity() == Severity::Warning)
}

/// Lays the settings of `given`, which may be bare or under [`SECTION`], over `base`. It also returns those that it
/// skipped.
pub(crate) fn read(base: &Settings, given: &Value) -> (Settings, Vec<SettingError>) {
    let mut reader = SettingsReader { settings: base.clone(), problems: Vec::new() };
    for (name, value) in reader.entries(SECTION, given.get(SECTION).unwrap_or(given)) {
        reader.set(name, value);
    }
    (reader.settings, reader.problems)
}

struct SettingsReader {
    settings: Settings,
    problems: Vec<SettingError>,
}

impl SettingsReader {
    fn entries<'a>(&mut self, name: &str, group: &'a Value) -> Vec<(&'a String, &'a Value)> {
        match group {
            Value::Object(entries) => return entries.iter().filter(|(_, value)| !value.is_null()).collect(),
            Value::Null => {}
            // Lua cannot tell an empty object from an empty list.
            Value::Array(items) if items.is_empty() => {}
            _ => {
                self.problems.push(SettingError::NotAnObject { name: name.to_owned(), value: group.clone() })
            }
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
            "python.enable" => &mut self.settings.python,
            "python.path" => return self.set_python_path(name, value),
            "inlayHints" | "python" => {
                for (part, value) in self.entries(name, value) {
                    self.set(&format!("{name}.{part}"), value);
                }
                return;
            }
            _ => return self.report_unknown(name),
        };
        match value.as_bool() {
            Some(is_on) => *switch = is_on,
            None => {
                self.problems.push(SettingError::NotABoolean { name: name.to_owned(), value: value.clone() })
            }
        }
    }

    /// Editor plugins keep settings of their own beside ours, so only a likely slip is reported.
    fn report_unknown(&mut self, name: &str) {
        if let Some(meant) = closest(name, NAMES) {
            self.problems.push(SettingError::Misspelt { name: name.to_owned(), meant: meant.to_owned() });
        } else if name.starts_with("inlayHints.") {
            self.problems.push(SettingError::Unknown(name.to_owned()));
        } else {
            tracing::debug!(name, "an unknown setting is ignored");
        }
    }

    /// An empty text is how a settings form says that there is no path.
    fn set_python_path(&mut self, name: &str, value: &Value) {
        match value.as_str() {
            Some(path) => self.settings.python_path = (!path.is_empty()).then(|| path.into()),
            None => {
                self.problems.push(SettingError::NotAString { name: name.to_owned(), value: value.clone() })
            }
        }
    }

    fn set_warnings(&mut self, severities: &Value) {
        self.settings.warnings = BTreeMap::new();
        for (name, value) in self.entries("warnings", severities) {
            let Some(code) = warning_codes().find(|code| code.name() == name) else {
                self.problems.push(SettingError::UnknownWarning(name.clone()));
                continue;
            };
            let severity = match value.as_str() {
                Some("off") => None,
                Some("hint") => Some(EditorSeverity::Hint),
                Some("warning") => Some(EditorSeverity::Warning),
                Some("error") => Some(EditorSeverity::Error),
                _ => {
                    self.problems
                        .push(SettingError::UnknownSeverity { name: name.clone(), value: value.clone() });
                    continue;
                }
            };
            self.settings.warnings.insert(code, severity);
        }
    }
}
