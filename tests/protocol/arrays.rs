//! A `.npy` input that another program rewrites while the server runs on it.

use std::time::Duration;

use lanekeeper_data::Named;
use serde_json::json;

use crate::buffer::Buffer;
use crate::client::{CANCELLED, Client, FAILED, server_command};
use crate::folder::Folder;

const PROGRAM: &str = "package app
func main() Float {
    x := source(file: \"x.npy\")
    return iterate(times: 2000000000, from: 0, with: (c, t) => sum(x + t))
}
func total() Float {
    return fsum(source(file: \"x.npy\"))
}
";

#[test]
fn the_server_outlives_an_array_that_is_cut_short_during_a_run() {
    let folder = Folder::with(&[]);
    let save = |elements: &[f64]| {
        lanekeeper_data::write(&folder.path("x.npy"), &[Named { name: "x", elements, width: 1, key: None }])
    };
    save(&vec![0.5; 100_000]).unwrap();
    let mut client = Client::of(server_command().env("XDG_CACHE_HOME", folder.path("cache")));
    client.initialize(json!({}));
    let buffer = Buffer::checked(&mut client, &folder.uri("main.lane"), PROGRAM);
    let run =
        |entry: &str| json!({"command": "lane.run", "arguments": [{"uri": buffer.uri, "entry": entry}]});

    let id = client.send_request("workspace/executeCommand", run("main"));
    std::thread::sleep(Duration::from_millis(500));
    // `numpy.save` starts by emptying the file.
    std::fs::write(folder.path("x.npy"), "").unwrap();
    std::thread::sleep(Duration::from_millis(200));
    client.notify("$/cancelRequest", json!({"id": id}));
    // On a slow machine the run may have found the file empty from the start.
    assert!(matches!(client.response(&id), Err(CANCELLED | FAILED)));

    save(&[1.0, 2.0]).unwrap();
    assert_eq!(client.request("workspace/executeCommand", run("total"))["text"], "result  exact  3\n");
}
