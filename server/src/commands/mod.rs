//! `workspace/executeCommand`, and the code actions and lenses that carry a command.
//!
//! A command takes its entry from a snapshot and lets the snapshot go. The work then runs on a thread of its own,
//! and stops when the handler's future is dropped, which is what `$/cancelRequest` does.

mod arguments;
mod cache;
mod places;
mod progress;
mod script;
mod turns;

use std::sync::Arc;

use lanekeeper_analysis::File;
use lanekeeper_backend::Control;
use lanekeeper_ide::scripts::{Script, ScriptError};
use lanekeeper_ide::{
    EditorTarget, LENS_ENTRY, LoweringOffer, Settings, entry_at, runnable_at, runnable_instead_of,
    verify_script, with_dependencies,
};
use lanekeeper_plan::entry::Entry;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{
    CodeAction, Command, ExecuteCommandOptions, ExecuteCommandParams, Location, Position, ProgressToken,
    ShowDocumentParams, TextDocumentIdentifier, Url, WorkDoneProgressOptions,
};

use self::arguments::{Call, GRAPH, LOWER, NAMES, RUN, VERIFY};
use self::places::Places;
use self::progress::Reporter;
use self::turns::{Turn, Turns};
use crate::capabilities::ClientCapabilities;
use crate::outbox::Outbox;
use crate::snapshot::Snapshot;
use crate::transport::{internal_error, request_failed};
use crate::uri;
use crate::worker::{OnEdit, Worker, WorkerMessage};

/// The command that carries a fix for a client without code action literals. Its one argument is the edit.
pub(crate) const APPLY_EDIT: &str = "lane.applyEdit";

pub(crate) struct Commands {
    client: Client,
    reporter: Reporter,
    turns: Turns,
}

/// All that a command needs from a snapshot.
struct PreparedCall {
    subject: Subject,
    context: CallContext,
    capabilities: ClientCapabilities,
}

/// What a client needs to show a failure, and to know when a result is stale. It is the `data` of an error.
#[derive(Default, Serialize)]
struct CallContext {
    entry: String,
    /// The document and its imports.
    sources: Vec<TextDocumentIdentifier>,
    /// The functions that could run, where `entry` is missing or takes arguments.
    choices: Vec<String>,
    /// Where the run failed, and then the calls that led there.
    locations: Vec<Location>,
    /// The message without its places, to show at the first of them.
    reason: Option<String>,
}

impl CallContext {
    fn failure(&self, message: String) -> Error {
        Error { data: Some(json!(self)), ..request_failed(message) }
    }
}

/// What a command works on.
enum Subject {
    Entry(Box<Entry>, Places),
    Script(Script),
}

struct StopOnDrop(Arc<Control>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.stop();
    }
}

impl Commands {
    pub(crate) fn new(client: Client, outbox: Outbox) -> Self {
        Self { reporter: Reporter::new(client.clone(), outbox), client, turns: Turns::default() }
    }

    pub(crate) fn options(capabilities: ClientCapabilities) -> ExecuteCommandOptions {
        let mut commands = Vec::from(NAMES.map(str::to_owned));
        if capabilities.takes_fixes_as_commands() {
            commands.push(APPLY_EDIT.to_owned());
        }
        ExecuteCommandOptions {
            commands,
            work_done_progress_options: WorkDoneProgressOptions { work_done_progress: Some(true) },
        }
    }

    pub(crate) async fn execute(&self, worker: &Worker, params: ExecuteCommandParams) -> Result<Value> {
        if let (APPLY_EDIT, [edit]) = (params.command.as_str(), params.arguments.as_slice()) {
            worker.send(WorkerMessage::ApplyEdit(edit.clone()));
            return Ok(Value::Null);
        }
        let call = Call::parse(&params.command, params.arguments)
            .map_err(|error| Error::invalid_params(error.to_string()))?;
        let turn = self.turns.take();
        let asked = call.clone();
        let settings = worker.settings();
        let prepared = worker.ask_in_any_language(call.uri.clone(), OnEdit::Replay, move |snapshot, file| {
            PreparedCall::of(&asked, &settings, snapshot, file)
        });
        let not_open = || Error::invalid_params(format!("{} is not open", uri::spelling(call.uri.as_str())));
        let prepared = prepared.await?.ok_or_else(not_open)??;

        let control = Arc::<Control>::default();
        let _stop = StopOnDrop(control.clone());
        let (title, is_measured) = match &prepared.subject {
            Subject::Entry(entry, _) => (call.command.title(entry), call.command.is_measured()),
            Subject::Script(script) => (format!("Verifying {}", script::name(script)), true),
        };
        let capabilities = prepared.capabilities;
        let show = call.show;
        let token = params.work_done_progress_params.work_done_token;
        let measure = is_measured.then(|| control.clone());
        let progress = self.reporter.report(title, token, capabilities.shows_progress, measure);
        let (latest, answer) = tokio::select! {
            biased;
            () = progress => return Err(Error::request_cancelled()),
            done = spawn_blocking(move || prepared.answer(&call, &control, &turn)) => done.map_err(|_| internal_error())??,
        };
        if let Some(uri) = latest
            && show
            && capabilities.shows_documents
        {
            let client = self.client.clone();
            let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection: None };
            tokio::spawn(async move { client.show_document(params).await });
        }
        Ok(answer)
    }

    /// The user has cancelled the progress that has this token.
    pub(crate) fn cancel(&self, token: &ProgressToken) {
        self.reporter.cancel(token);
    }
}

impl PreparedCall {
    fn of(call: &Call, settings: &Settings, snapshot: &Snapshot, file: File) -> Result<Self> {
        let db = &snapshot.db;
        let identify = |source| snapshot.identify(source).map(|(uri, _)| TextDocumentIdentifier { uri });
        let sources = with_dependencies(db, [file]).into_iter().filter_map(identify).collect();
        let mut context = CallContext { sources, ..CallContext::default() };
        let subject = if file.is_python(db) {
            context.entry = file.name(db);
            let script = script::prepare(call, settings.python_path.as_deref(), snapshot, file);
            Subject::Script(script.map_err(|error| context.failure(error.to_string()))?)
        } else {
            let function_at = if call.command.runs_program() { runnable_at } else { entry_at };
            let around = |position| function_at(db, file, snapshot.offset(file, position));
            let name = call.entry.as_deref().map(Into::into).or_else(|| around(call.position?));
            context.entry = name.as_deref().unwrap_or("main").to_owned();
            if call.command.runs_program() {
                context.choices =
                    runnable_instead_of(db, file, &context.entry).iter().map(ToString::to_string).collect();
            }
            let entry = call.command.entry(db, file, &context.entry);
            let entry = entry.map_err(|error| context.failure(error.to_string()))?;
            Subject::Entry(Box::new(entry), Places::of(snapshot, file))
        };
        Ok(Self { subject, context, capabilities: snapshot.capabilities })
    }

    /// Does the work, and gives the answer. With it comes the file to show, unless a later command has overtaken this.
    fn answer(self, call: &Call, control: &Control, turn: &Turn) -> Result<(Option<Url>, Value)> {
        let mut context = self.context;
        let output = match &self.subject {
            Subject::Entry(entry, places) => call.command.perform(entry, control).map_err(|error| {
                if error.is_stopped() {
                    return Error::request_cancelled();
                }
                context.locations = error.places(entry).iter().filter_map(|at| places.location(at)).collect();
                context.reason = Some(error.to_string());
                context.failure(call.command.explain(entry, &error))
            })?,
            Subject::Script(script) => verify_script(script, control).map_err(|error| match error {
                ScriptError::Stopped => Error::request_cancelled(),
                error => context.failure(format!("{} could not be verified: {error}", context.entry)),
            })?,
        };
        // Planning does not look at the flag, and its late result must not replace a newer file.
        if control.is_stopped() {
            return Err(Error::request_cancelled());
        }
        let stored = cache::store(&call.uri, context.entry.trim_end_matches(".py"), &output, turn)
            .map_err(|error| context.failure(error.to_string()))?;
        let uri = uri::from_path(&stored.path).ok_or_else(internal_error)?;
        let mut answer = json!({"uri": uri, "entry": context.entry, "sources": context.sources});
        if let Some(plots) = &output.plots {
            answer["plots"] = json!(plots);
        }
        if let (Some(graph), Subject::Entry(_, places)) = (&output.graph, &self.subject) {
            answer["graph"] = places.graph(graph);
        }
        answer["text"] = output.text.into();
        Ok(((!stored.is_overtaken).then_some(uri), answer))
    }
}

/// The actions that lower the function at the cursor. They have no kind: they
/// fix and refactor nothing, and editors run `source` actions on saving.
pub(crate) fn actions(snapshot: &Snapshot, file: File, uri: &Url, cursor: Position) -> Vec<CodeAction> {
    let action = |LoweringOffer { title, entry, target, emit }| {
        let mut argument = json!({"uri": uri, "target": target, "entry": &*entry});
        if let Some(emit) = emit {
            argument["emit"] = json!(emit);
        }
        let command = Command::new(title.to_owned(), LOWER.to_owned(), Some(vec![argument]));
        CodeAction { title: title.to_owned(), command: Some(command), ..CodeAction::default() }
    };
    lanekeeper_ide::lowerings(&snapshot.db, file, snapshot.offset(file, cursor))
        .into_iter()
        .map(action)
        .collect()
}

/// The plan's size, if there is one, is the title of a last command that shows the plan.
pub(crate) fn for_lenses(uri: &Url, plan_size: Option<&str>) -> Vec<Command> {
    let command = |(title, name): (&str, &str)| {
        let mut argument = json!({"uri": uri, "entry": LENS_ENTRY});
        if name == LOWER {
            argument["target"] = json!(EditorTarget::Cpu);
        }
        Command::new(title.to_owned(), name.to_owned(), Some(vec![argument]))
    };
    let always = [("Run", RUN), ("Verify", VERIFY), ("Lower", LOWER), ("Graph", GRAPH)];
    always.into_iter().chain(plan_size.map(|size| (size, LOWER))).map(command).collect()
}

pub(crate) fn for_script_lens(uri: &Url) -> Command {
    Command::new("Verify".to_owned(), VERIFY.to_owned(), Some(vec![json!({"uri": uri})]))
}
