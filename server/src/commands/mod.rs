//! `workspace/executeCommand`, and the code actions and lenses that carry a command.
//!
//! A command takes its entry from a snapshot and lets the snapshot go. The work then runs on a thread of its own,
//! and stops when the handler's future is dropped, which is what `$/cancelRequest` does.

mod arguments;
mod cache;
mod places;
mod progress;
mod script;

use std::sync::Arc;

use lanekeeper_analysis::File;
use lanekeeper_backend::Control;
use lanekeeper_ide::scripts::Script;
use lanekeeper_ide::{EditorTarget, LENS_ENTRY, LoweringOffer, Settings};
use lanekeeper_plan::entry::Entry;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{
    CodeAction, Command, ExecuteCommandOptions, ExecuteCommandParams, Position, ProgressToken,
    ShowDocumentParams, Url, WorkDoneProgressOptions,
};

use self::arguments::{Call, GRAPH, LOWER, NAMES, RUN, VERIFY};
use self::places::Places;
use self::progress::Reporter;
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
}

/// All that a command needs from a snapshot.
struct PreparedCall {
    subject: Subject,
    capabilities: ClientCapabilities,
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
        Self { reporter: Reporter::new(client.clone(), outbox), client }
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
        let (uri, answer) = tokio::select! {
            biased;
            () = progress => return Err(Error::request_cancelled()),
            done = spawn_blocking(move || prepared.answer(&call, &control)) => done.map_err(|_| internal_error())??,
        };
        if show && capabilities.shows_documents {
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
        let subject = if file.is_python(db) {
            let script = script::prepare(call, settings.python_path.as_deref(), snapshot, file);
            Subject::Script(script.map_err(|error| request_failed(error.to_string()))?)
        } else {
            let around = |position| lanekeeper_ide::entry_at(db, file, snapshot.offset(file, position));
            let name = call.entry.as_deref().map(Into::into).or_else(|| around(call.position?));
            let entry = call.command.entry(db, file, name.as_deref().unwrap_or("main"));
            let entry = entry.map_err(|error| request_failed(error.to_string()))?;
            Subject::Entry(Box::new(entry), Places::of(snapshot, file))
        };
        Ok(Self { subject, capabilities: snapshot.capabilities })
    }

    /// Does the work, and gives the file that it wrote and the answer.
    fn answer(self, call: &Call, control: &Control) -> Result<(Url, Value)> {
        let (name, output) = match &self.subject {
            Subject::Entry(entry, _) => {
                let output = call.command.perform(entry, control).map_err(|error| {
                    if error.is_stopped() {
                        Error::request_cancelled()
                    } else {
                        request_failed(call.command.explain(entry, &error))
                    }
                })?;
                (entry.name().to_owned(), output)
            }
            Subject::Script(script) => (script::name(script), script::verify(script, control)?),
        };
        // Planning does not look at the flag, and its late result must not replace a newer file.
        if control.is_stopped() {
            return Err(Error::request_cancelled());
        }
        let path = cache::store(&call.uri, name.trim_end_matches(".py"), &output)
            .map_err(|error| request_failed(error.to_string()))?;
        let uri = uri::from_path(&path).ok_or_else(internal_error)?;
        let mut answer = json!({"uri": uri, "entry": name});
        if let (Some(graph), Subject::Entry(_, places)) = (&output.graph, &self.subject) {
            answer["graph"] = places.graph(graph);
        }
        answer["text"] = output.text.into();
        Ok((uri, answer))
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
