//! One JSON object a line for each file. Scripts rely on these field names: add, but do not rename or drop.

use std::io::{self, Write};

use lanekeeper_analysis::{
    BindingClass, Cause, Diagnostic, File, Link, LinkRole, Severity, Span, Verdict, entry_named, values,
};
use lanekeeper_lattice::Class;
use serde::Serialize;

use super::CheckedFile;

#[derive(Serialize)]
struct FileObject<'a> {
    path: String,
    verdict: Verdict,
    result_class: Option<Class>,
    declarations: usize,
    healed: usize,
    values: Vec<ValueObject<'a>>,
    kernels: Vec<KernelObject>,
    diagnostics: Vec<DiagnosticObject<'a>>,
    omitted_errors: usize,
    omitted_warnings: usize,
}

#[derive(Serialize)]
struct ValueObject<'a> {
    function: &'a str,
    name: &'a str,
    line: u32,
    column: u32,
    class: Option<Class>,
}

#[derive(Serialize)]
struct KernelObject {
    /// Only a kernel that is written in an import has a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    line: u32,
    column: u32,
    kernel: &'static str,
}

#[derive(Serialize)]
struct DiagnosticObject<'a> {
    code: &'static str,
    severity: Severity,
    message: &'a str,
    #[serde(flatten)]
    span: SpanObject,
    computed: Option<Class>,
    demanded: Option<Class>,
    /// Only a diagnostic in Python has causes.
    #[serde(skip_serializing_if = "Option::is_none")]
    causes: Option<&'a [Cause]>,
    chain: Vec<LinkObject<'a>>,
    help: Option<&'a str>,
}

#[derive(Serialize)]
struct LinkObject<'a> {
    role: LinkRole,
    #[serde(flatten)]
    span: SpanObject,
    message: &'a str,
}

#[derive(Serialize)]
struct SpanObject {
    path: String,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
}

pub(crate) fn write(checked: &CheckedFile, out: &mut dyn Write) -> io::Result<()> {
    let report = &checked.report;
    let values = values(checked.db(), checked.file, report);
    let object = FileObject {
        path: path(checked, checked.file),
        verdict: report.verdict,
        result_class: report.result_class,
        declarations: report.demands,
        healed: report.healed,
        values: values.iter().map(|binding| value_object(checked, binding)).collect(),
        kernels: kernels(checked),
        diagnostics: diagnostic_objects(checked),
        omitted_errors: report.omitted_errors,
        omitted_warnings: report.omitted_warnings,
    };
    serde_json::to_writer(&mut *out, &object)?;
    writeln!(out)
}

/// The array that a file's object has as `diagnostics`.
pub(crate) fn diagnostics(checked: &CheckedFile) -> String {
    serde_json::to_string(&diagnostic_objects(checked)).expect("every key is a text")
}

fn diagnostic_objects<'a>(checked: &'a CheckedFile) -> Vec<DiagnosticObject<'a>> {
    checked.report.diagnostics.iter().map(|diagnostic| diagnostic_object(checked, diagnostic)).collect()
}

fn path(checked: &CheckedFile, file: File) -> String {
    checked.inputs.path(file, checked.file).to_string_lossy().into_owned()
}

fn span_object(checked: &CheckedFile, span: Span) -> SpanObject {
    let start = span.start(checked.db());
    let end = span.end(checked.db());
    SpanObject {
        path: path(checked, span.file),
        line: start.line,
        column: start.column,
        end_line: end.line,
        end_column: end.column,
    }
}

fn value_object<'a>(checked: &CheckedFile, binding: &'a BindingClass) -> ValueObject<'a> {
    let start = binding.span.start(checked.db());
    ValueObject {
        function: &binding.function,
        name: &binding.name,
        line: start.line,
        column: start.column,
        class: binding.class,
    }
}

/// The kernels of `main`. A malformed file has none, since its graph has holes or is too large to build.
fn kernels(checked: &CheckedFile) -> Vec<KernelObject> {
    if checked.report.verdict == Verdict::Malformed {
        return Vec::new();
    }
    let Ok(main) = entry_named(checked.db(), checked.file, "main") else { return Vec::new() };
    let mut kernels = Vec::new();
    for node in main.checked.graph.ids() {
        let Some(kernel) = main.checked.graph[node].op.kernel() else { continue };
        let span = checked.inputs.span(&main.location_of(node));
        let start = span.start(checked.db());
        kernels.push(KernelObject {
            path: (span.file != checked.file).then(|| path(checked, span.file)),
            line: start.line,
            column: start.column,
            kernel: kernel.name(),
        });
    }
    kernels
}

fn link_object<'a>(checked: &CheckedFile, link: &'a Link) -> LinkObject<'a> {
    LinkObject { role: link.role, span: span_object(checked, link.span), message: &link.message }
}

fn diagnostic_object<'a>(checked: &CheckedFile, diagnostic: &'a Diagnostic) -> DiagnosticObject<'a> {
    DiagnosticObject {
        code: diagnostic.code.name(),
        severity: diagnostic.severity(),
        message: &diagnostic.message,
        span: span_object(checked, diagnostic.span),
        computed: diagnostic.computed,
        demanded: diagnostic.demanded,
        causes: checked.file.is_python(checked.db()).then_some(diagnostic.causes.as_slice()),
        chain: diagnostic.chain.iter().map(|link| link_object(checked, link)).collect(),
        help: diagnostic.help.as_deref(),
    }
}
