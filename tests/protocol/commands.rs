//! Lowering, running, verifying and drawing a buffer.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use insta::assert_snapshot;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::buffer::{Buffer, CLEAN, POISONED, signature, slow_program};
use crate::client::{CANCELLED, Client, FAILED, INVALID_PARAMS, server_command};

const EXECUTE: &str = "workspace/executeCommand";

const PINNED: &str = "package app

func strict(x Column[Float]) Float {
    exact total := sum(x)
    return total
}

func main() Float {
    x := 1 / (indices(count: 5000) + 1)
    replay total := sum(x)
    return total
}
";

/// A program that would run for hours.
const ENDLESS: &str = "package app\nfunc main() Float { return sum(sin(indices(count: 1000000000000))) }\n";

/// A server with a scratch cache folder, and one buffer that is not on disk.
struct Editor {
    client: Client,
    buffer: Buffer,
    cache: TempDir,
    sources: TempDir,
}

impl Editor {
    fn new(text: &str) -> Self {
        Self::with_window(text, json!({}))
    }

    fn with_window(text: &str, capabilities: Value) -> Self {
        let cache = tempfile::tempdir().unwrap();
        let sources = tempfile::tempdir().unwrap();
        let mut client = Client::of(server_command().env("XDG_CACHE_HOME", cache.path()));
        let offered = client.initialize(json!({"window": capabilities}));
        assert_eq!(
            offered["executeCommandProvider"]["commands"],
            json!(["lane.lower", "lane.run", "lane.verify", "lane.graph"])
        );
        // The blank makes it a spelling that a URI parser would change.
        let buffer =
            Buffer::checked(&mut client, &format!("file://{}/my app.lane", sources.path().display()), text);
        Self { client, buffer, cache, sources }
    }

    fn set_text(&mut self, text: &str) {
        self.buffer.set_text(&mut self.client, text);
        self.buffer.diagnostics(&mut self.client);
    }

    fn params(&self, command: &str, mut argument: Value) -> Value {
        argument["uri"] = self.buffer.uri.clone().into();
        json!({"command": command, "arguments": [argument]})
    }

    /// The answer, whose file must be in the cache and hold its text.
    fn answer(&mut self, command: &str, argument: Value) -> Value {
        let answer = self.client.request(EXECUTE, self.params(command, argument));
        assert!(path(&answer).starts_with(self.cache.path()), "{}", answer["uri"]);
        assert_eq!(fs::read_to_string(path(&answer)).unwrap(), answer["text"]);
        answer
    }

    fn text(&mut self, command: &str, argument: Value) -> String {
        self.answer(command, argument)["text"].as_str().unwrap().to_owned()
    }

    fn error(&mut self, command: &str, argument: Value, code: i64) -> Value {
        let id = self.client.send_request(EXECUTE, self.params(command, argument));
        let response = self.client.take(|message| message["id"] == id && message["method"].is_null());
        assert_eq!(response["error"]["code"], code, "{response}");
        response["error"].clone()
    }

    fn refusal(&mut self, command: &str, argument: Value, code: i64) -> String {
        self.error(command, argument, code)["message"].as_str().unwrap().to_owned()
    }

    /// What the command line prints once the buffer is saved.
    fn printed_by(&self, words: &str) -> String {
        let file = self.sources.path().join("my app.lane");
        fs::write(&file, &self.buffer.text).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_lane")).args(words.split(' ')).arg(&file).output();
        fs::remove_file(file).unwrap();
        String::from_utf8(output.unwrap().stdout).unwrap()
    }

    fn next(&mut self, method: &str) -> Value {
        self.client.take(|message| message["method"] == method)
    }

    fn end_of_progress(&mut self) {
        while self.next("$/progress")["params"]["value"]["kind"] != "end" {}
    }
}

fn path(answer: &Value) -> PathBuf {
    answer["uri"].as_str().unwrap().strip_prefix("file://").unwrap().into()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in\n{text}");
}

#[test]
fn the_actions_lower_the_function_around_the_cursor() {
    let mut editor = Editor::new(PINNED);
    assert!(editor.buffer.actions(&mut editor.client, "package", &[]).is_empty());
    for (place, kernel, other) in
        [("func strict", "fold_strict", "fold_replay"), ("5000", "fold_replay", "fold_strict")]
    {
        let actions = editor.buffer.actions(&mut editor.client, place, &[]);
        let titles: Vec<_> = actions.iter().map(|action| action["title"].as_str().unwrap()).collect();
        assert_eq!(titles, ["Lower for CPU", "Lower for simulated device", "Lower to C"]);
        for action in &actions {
            let answer = editor.client.request(EXECUTE, action["command"].clone());
            let text = answer["text"].as_str().unwrap();
            let names =
                |kernel| text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == kernel);
            assert!(names(kernel) && !names(other), "{action}: {text}");
        }
    }
    assert_eq!(fs::read_dir(editor.sources.path()).unwrap().count(), 0);
}

#[test]
fn answers_are_what_the_command_line_prints() {
    let mut editor = Editor::new(CLEAN);
    editor.set_text(PINNED);
    for (command, argument, words, name) in [
        ("lane.lower", json!({"target": "cpu"}), "lower --emit plan", "main.cpu.laneplan"),
        ("lane.lower", json!({"emit": "kernels"}), "lower", "main.kernels.txt"),
        ("lane.lower", json!({"emit": "tape"}), "lower --emit tape", "main.tape.laneplan"),
        ("lane.lower", json!({"emit": "c", "entry": "strict"}), "lower --emit c --entry strict", "strict.c"),
        ("lane.lower", json!({"target": "device"}), "lower --target device", "main.device.laneplan"),
        ("lane.run", json!({}), "run --format table", "main.run.txt"),
        ("lane.run", json!({"target": "device"}), "run --format table", "main.device-run.txt"),
        ("lane.verify", json!({}), "verify", "main.verify.txt"),
        ("lane.graph", json!({}), "dot", "main.dot"),
    ] {
        let answer = editor.answer(command, argument);
        assert_eq!(answer["text"], editor.printed_by(words), "{words}");
        assert!(path(&answer).ends_with(name), "{}", answer["uri"]);
    }
    let plan = editor.answer("lane.lower", json!({"emit": "json"}));
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(parsed(plan["text"].as_str().unwrap()), parsed(&editor.printed_by("lower --emit json")));
    assert!(path(&plan).with_file_name("strict.h").is_file());
}

#[test]
fn the_timeline_is_a_trace_of_a_run() {
    let text = Editor::new(PINNED).text("lane.lower", json!({"target": "device", "emit": "timeline"}));
    let trace: Value = serde_json::from_str(&text).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().any(|event| event["ph"] == "X"), "{text}");
}

#[test]
fn a_program_that_is_not_accepted_says_why() {
    let mut editor = Editor::new(POISONED);
    let refusals =
        ["lane.lower", "lane.run", "lane.verify"].map(|command| editor.refusal(command, json!({}), FAILED));
    assert_snapshot!("a_rejected_program", refusals.join("\n\n"));
    editor.set_text(&CLEAN.replace("return one", "return won"));
    assert_snapshot!("a_malformed_program", editor.refusal("lane.graph", json!({}), FAILED));
    assert_eq!(fs::read_dir(editor.cache.path()).unwrap().count(), 0);
}

#[test]
fn a_doubt_about_the_data_stands_above_the_result() {
    let mut editor = Editor::new(
        "package app\nfunc main() Float { return fsum(source(file: \"t.csv\", column: \"x\")) }\n",
    );
    fs::write(editor.sources.path().join("t.csv"), "k,x\na,1\n#b,2\n").unwrap();
    for command in ["lane.run", "lane.verify"] {
        assert_has(&editor.text(command, json!({})), &["# warning: ", "t.csv, row 3: ", "`comment: \"#\"`"]);
    }
}

#[test]
fn a_failed_run_says_where() {
    let mut editor = Editor::new(
        "package app\nfunc whole(x Column[Float]) Float { return isum(x) }\n\
         func main() Float {\n    return whole(indices(count: 9) / 2)\n}\n",
    );
    let why = editor.refusal("lane.run", json!({}), FAILED);
    assert_snapshot!("a_failed_run", why);
    assert_snapshot!("a_missing_argument", editor.refusal("lane.run", json!({"entry": "whole"}), FAILED));
}

#[test]
fn a_failure_has_its_places_for_the_editor_to_mark() {
    let mut editor = Editor::new(
        "package app\nfunc whole(x Column[Float]) Float { return isum(x) }\n\
         func main() Float {\n    return whole(indices(count: 9) / 2)\n}\n",
    );
    for command in ["lane.run", "lane.verify"] {
        let data = editor.error(command, json!({}), FAILED)["data"].take();
        let [failing, call] = [0, 1].map(|index| &data["locations"][index]);
        assert_eq!(*failing, json!({"uri": editor.buffer.uri, "range": editor.buffer.range_of("isum")}));
        assert_eq!(call["range"]["start"], json!({"line": 3, "character": 11}));
        assert!(data["reason"].as_str().unwrap().starts_with("`isum` adds whole numbers"), "{data}");
        assert_eq!((&data["sources"], &data["choices"]), (&json!([{"uri": editor.buffer.uri}]), &json!([])));
    }
}

#[test]
fn a_function_that_takes_arguments_gives_way_to_main_or_to_a_choice() {
    let mut editor = Editor::new(&format!("{PINNED}func other() Float {{ return 77 }}\n"));
    let at = |editor: &Editor, text| json!({"position": editor.buffer.at(text)["position"]});
    for (command, place, entry) in [
        ("lane.run", "exact", "main"),
        ("lane.verify", "exact", "main"),
        ("lane.run", "77", "other"),
        ("lane.lower", "exact", "strict"),
    ] {
        assert_eq!(editor.answer(command, at(&editor, place))["entry"], entry, "{command} at {place}");
    }
    editor.set_text(&PINNED.replace("main", "report"));
    assert_eq!(editor.error("lane.run", at(&editor, "exact"), FAILED)["data"]["choices"], json!(["report"]));
}

#[test]
fn long_columns_and_matrices_have_plots_of_a_bounded_size() {
    let mut editor = Editor::new(
        "package app\nfunc main() Record[short Column, long Column, grid Matrix] {\n\
         i := range(count: 2400)\n\
         return {short: indices(count: 3), long: i * i / i, grid: reshape(range(count: 192), width: 96)}\n}\n",
    );
    let plots = editor.answer("lane.run", json!({}))["plots"].take();
    let [long, grid] = plots["shown"].as_array().unwrap().as_slice() else { panic!("{plots}") };
    assert_eq!((&long["name"], &long["notFinite"]), (&json!("long"), &json!(1)));
    let bands = long["bands"].as_array().unwrap();
    assert_eq!((bands.len(), &bands[0], &bands[239]), (240, &json!([1.0, 9.0]), &json!([2390.0, 2399.0])));
    let second_row = grid["cells"][1].as_array().unwrap();
    assert_eq!((second_row.len(), &second_row[0], &second_row[47]), (48, &json!(96.5), &json!(190.5)));
}

#[test]
fn an_older_run_leaves_the_file_of_a_newer_one_alone() {
    let slow = "package app\nfunc main() Float { return fsum(sin(indices(count: SIZE))) }\n";
    let mut editor = Editor::with_window(CLEAN, json!({"showDocument": {"support": true}}));
    // The run grows until the newer one overtakes it, so that no machine is too fast or too busy.
    for size in (21..32).map(|power| 1_u64 << power) {
        editor.set_text(&slow.replace("SIZE", &size.to_string()));
        let id = editor.client.send_request(EXECUTE, editor.params("lane.run", json!({})));
        editor.set_text(CLEAN);
        let newer = editor.client.request(EXECUTE, editor.params("lane.run", json!({"show": false})));
        let older = editor.client.response(&id).unwrap();
        assert_eq!(fs::read_to_string(path(&newer)).unwrap(), "result  exact  1\n");
        if older["uri"] != newer["uri"] {
            assert_eq!(fs::read_to_string(path(&older)).unwrap(), older["text"]);
            let last = editor.answer("lane.graph", json!({}));
            assert_eq!(editor.next("window/showDocument")["params"]["uri"], last["uri"]);
            return;
        }
        editor.next("window/showDocument");
    }
    panic!("the newer run never finished first");
}

#[test]
fn bad_arguments_are_named() {
    let mut editor = Editor::new(PINNED);
    for (command, argument, code, part) in [
        ("lane.fly", json!({}), INVALID_PARAMS, "no command `lane.fly`"),
        ("lane.lower", json!({"target": "gpu"}), INVALID_PARAMS, "`gpu`"),
        ("lane.lower", json!({"entry": "mian"}), FAILED, "did you mean `main`"),
        ("lane.lower", json!({"target": "device", "emit": "c"}), FAILED, "`cpu`"),
        ("lane.lower", json!({"emit": "timeline"}), FAILED, "`device`"),
    ] {
        assert_has(&editor.refusal(command, argument, code), &[part]);
    }
    for arguments in [json!([]), json!([7]), json!([{}]), json!([{"uri": "untitled:closed"}])] {
        let params = json!({"command": "lane.run", "arguments": arguments});
        assert_eq!(editor.client.try_request(EXECUTE, params), Err(INVALID_PARAMS));
    }
}

#[test]
fn a_huge_result_is_shortened() {
    let mut editor = Editor::new("package app\nfunc main() Column[Float] { return range(count: 300000) }\n");
    let text = editor.text("lane.run", json!({}));
    assert_has(&text, &["299999  299999\n", "299960 of 300000 rows are left out."]);
    assert!(text.lines().count() < 50, "{text}");
}

#[test]
fn the_graph_of_a_rejected_program_has_its_blame_and_places() {
    let mut editor = Editor::new(&format!("// 😀\n{POISONED}"));
    let graph = editor.answer("lane.graph", json!({}))["graph"].take();
    let named = |name| graph["nodes"].as_array().unwrap().iter().find(|node| node["name"] == name).unwrap();
    let amounts = named("amounts");
    let gross = named("gross");
    let share = named("share");
    assert_eq!(
        (&gross["class"], &gross["blamed"], &amounts["blamed"]),
        (&json!("approx"), &json!(true), &json!(false))
    );
    assert_eq!(gross["location"], json!({"uri": editor.buffer.uri, "range": editor.buffer.range_of("sum")}));
    assert_eq!((&gross["origin"], &share["origin"]), (&json!("blamed"), &Value::Null));
    let edge = json!({"from": gross["id"], "to": share["id"], "carried": false, "blamed": true});
    assert!(graph["edges"].as_array().unwrap().contains(&edge), "{graph:#}");
    assert_eq!((&graph["truncated"], &graph["version"]), (&json!(false), &json!(1)));

    editor.set_text(PINNED);
    for (place, entry) in [("exact", "strict"), ("package", "main")] {
        let position = editor.buffer.at(place)["position"].take();
        assert_eq!(editor.answer("lane.graph", json!({"position": position}))["entry"], entry);
    }
}

#[test]
fn a_huge_graph_is_cut_and_keeps_its_result() {
    let mut editor = Editor::new(&slow_program());
    let answer = editor.answer("lane.graph", json!({"entry": "f12"}));
    let nodes = answer["graph"]["nodes"].as_array().unwrap();
    let edges = answer["graph"]["edges"].as_array().unwrap();
    assert_eq!((nodes.len(), &answer["graph"]["truncated"]), (2000, &json!(true)));
    assert!(nodes.iter().any(|node| node["result"] == true));
    let is_kept = |id: &Value| nodes.iter().any(|node| node["id"] == *id);
    assert!(!edges.is_empty() && edges.iter().all(|edge| is_kept(&edge["from"]) && is_kept(&edge["to"])));
    assert_has(answer["text"].as_str().unwrap(), &["`lane dot` draws them all"]);
}

#[test]
fn the_file_is_shown_unless_declined_and_no_reply_is_awaited() {
    let mut editor = Editor::with_window(PINNED, json!({"showDocument": {"support": true}}));
    editor.answer("lane.graph", json!({"show": false}));
    let answer = editor.answer("lane.run", json!({}));
    assert_eq!(editor.next("window/showDocument")["params"]["uri"], answer["uri"]);
}

#[test]
fn editing_goes_on_during_a_run_until_it_is_cancelled() {
    for command in ["lane.run", "lane.verify"] {
        let mut editor = Editor::new(ENDLESS);
        let mut params = editor.params(command, json!({}));
        params["workDoneToken"] = "mine".into();
        let id = editor.client.send_request(EXECUTE, params);
        let begun = editor.next("$/progress")["params"].take();
        assert_eq!((&begun["token"], &begun["value"]["kind"]), (&json!("mine"), &json!("begin")));

        editor.buffer.set_text(&mut editor.client, POISONED);
        assert_eq!(editor.buffer.codes(&mut editor.client), ["class-violation"]);
        assert_eq!(signature(&editor.buffer.hover(&mut editor.client, "gross")), "approx gross Float");
        editor.set_text(CLEAN);
        assert_eq!(editor.text("lane.run", json!({})), "result  exact  1\n");

        editor.client.notify("$/cancelRequest", json!({"id": id}));
        assert_eq!(editor.client.response(&id), Err(CANCELLED));
        editor.end_of_progress();
    }
}

#[test]
fn the_progress_bar_cancels_a_run() {
    let mut editor = Editor::with_window(ENDLESS, json!({"workDoneProgress": true}));
    let id = editor.client.send_request(EXECUTE, editor.params("lane.run", json!({})));
    let create = editor.next("window/workDoneProgress/create");
    editor.client.grant(&create);
    assert_eq!(editor.next("$/progress")["params"]["value"]["title"], "Running main");
    editor.client.notify("window/workDoneProgress/cancel", create["params"].clone());
    assert_eq!(editor.client.response(&id), Err(CANCELLED));
    editor.end_of_progress();
}

#[test]
fn a_token_that_is_never_granted_holds_nothing_up() {
    let mut editor = Editor::with_window(ENDLESS, json!({"workDoneProgress": true}));
    let id = editor.client.send_request(EXECUTE, editor.params("lane.run", json!({})));
    editor.next("window/workDoneProgress/create");
    editor.client.notify("$/cancelRequest", json!({"id": id}));
    assert_eq!(editor.client.response(&id), Err(CANCELLED));
}

#[test]
fn the_server_ends_during_a_run() {
    let mut editor = Editor::new(ENDLESS);
    editor.client.send_request(EXECUTE, editor.params("lane.run", json!({})));
    editor.client.close_input();
    assert_eq!(editor.client.exit_status(), Some(1));
}

#[test]
fn namesakes_have_their_own_folders_and_old_files_go() {
    let age = |path: &Path| {
        let long_ago = SystemTime::now() - Duration::from_secs(8 * 24 * 60 * 60);
        fs::File::open(path).unwrap().set_modified(long_ago).unwrap();
    };
    let mut editor = Editor::new(CLEAN);
    let first = path(&editor.answer("lane.run", json!({})));
    editor.buffer = Buffer::checked(&mut editor.client, "file:///nowhere/my app.lane", CLEAN);
    let [second, stale] = ["lane.run", "lane.graph"].map(|command| path(&editor.answer(command, json!({}))));
    assert!(first != second && first.exists());

    for path in [&*first, first.parent().unwrap(), &stale] {
        age(path);
    }
    editor.answer("lane.lower", json!({}));
    assert_eq!([first.parent().unwrap(), &stale, &second].map(Path::exists), [false, false, true]);
}

#[test]
fn a_cache_that_cannot_be_written_is_named() {
    let mut editor = Editor::new(CLEAN);
    fs::write(editor.cache.path().join("lanekeeper"), "in the way").unwrap();
    assert_has(&editor.refusal("lane.run", json!({}), FAILED), &["cache folder", "lanekeeper"]);
}
