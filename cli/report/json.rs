//! One JSON object a line for each file. Scripts rely on these field names: add, but do not rename or drop.

use std::io::{self, Write};

use lanekeeper_analysis::{BindingClass, Diagnostic, Role, Severity, Span, Verdict, entry_named, values};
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
    /// Only for a kernel that is written in an import.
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
    place: Place,
    computed: Option<Class>,
    demanded: Option<Class>,
    chain: Vec<LinkObject<'a>>,
    help: Option<&'a str>,
}

#[derive(Serialize)]
struct LinkObject<'a> {
    role: Role,
    #[serde(flatten)]
    place: Place,
    message: &'a str,
}

#[derive(Serialize)]
struct Place {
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
        values: values.iter().map(|binding| value(checked, binding)).collect(),
        kernels: kernels(checked),
        diagnostics: report.diagnostics.iter().map(|found| diagnostic(checked, found)).collect(),
        omitted_errors: report.omitted_errors,
        omitted_warnings: report.omitted_warnings,
    };
    serde_json::to_writer(&mut *out, &object)?;
    writeln!(out)
}

fn path(checked: &CheckedFile, file: lanekeeper_analysis::File) -> String {
    checked.inputs.path(file, checked.file).to_string_lossy().into_owned()
}

fn place(checked: &CheckedFile, span: Span) -> Place {
    let (start, end) = (span.start(checked.db()), span.end(checked.db()));
    Place {
        path: path(checked, span.file),
        line: start.line,
        column: start.column,
        end_line: end.line,
        end_column: end.column,
    }
}

fn value<'a>(checked: &CheckedFile, binding: &'a BindingClass) -> ValueObject<'a> {
    let start = binding.span.start(checked.db());
    ValueObject {
        function: &binding.function,
        name: &binding.name,
        line: start.line,
        column: start.column,
        class: binding.class,
    }
}

/// None for a malformed file, whose graph has holes or is too large to build.
fn kernels(checked: &CheckedFile) -> Vec<KernelObject> {
    let is_whole = checked.report.verdict != Verdict::Malformed;
    let Some(Ok(main)) = is_whole.then(|| entry_named(checked.db(), checked.file, "main")) else {
        return Vec::new();
    };
    let object = |node| {
        let (kernel, span) =
            (main.checked[node].op.kernel()?.name(), checked.inputs.span(&main.location_of(node)));
        let (path, start) =
            ((span.file != checked.file).then(|| path(checked, span.file)), span.start(checked.db()));
        Some(KernelObject { path, line: start.line, column: start.column, kernel })
    };
    main.checked.graph.ids().filter_map(object).collect()
}

fn diagnostic<'a>(checked: &CheckedFile, diagnostic: &'a Diagnostic) -> DiagnosticObject<'a> {
    let links = diagnostic.chain.iter();
    DiagnosticObject {
        code: diagnostic.code.name(),
        severity: diagnostic.severity(),
        message: &diagnostic.message,
        place: place(checked, diagnostic.span),
        computed: diagnostic.computed,
        demanded: diagnostic.demanded,
        chain: links
            .map(|link| LinkObject {
                role: link.role,
                place: place(checked, link.span),
                message: &link.message,
            })
            .collect(),
        help: diagnostic.help.as_deref(),
    }
}
