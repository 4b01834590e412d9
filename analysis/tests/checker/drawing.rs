//! A drawing has the places and the edges of the text, also where the checker shares a node.

use lanekeeper_analysis::{Drawing, DrawnId, DrawnNode, entry_named};
use lanekeeper_testing::database;

use crate::in_main;

fn drawn(text: &str) -> Drawing {
    let (db, file) = database(text);
    Drawing::new(&entry_named(&db, file, "main").unwrap())
}

fn node(drawing: &Drawing, id: DrawnId) -> &DrawnNode {
    drawing.nodes.iter().find(|node| node.id == id).unwrap()
}

fn lines(drawing: &Drawing, is_wanted: impl Fn(&DrawnNode) -> bool) -> Vec<u32> {
    let wanted = drawing.nodes.iter().filter(|node| is_wanted(node));
    let mut lines: Vec<_> = wanted.map(|node| node.location.start().line).collect();
    lines.dedup();
    lines
}

/// Each edge that goes from one line to another.
fn edges_between_lines(drawing: &Drawing) -> Vec<(u32, u32)> {
    let line = |id| node(drawing, id).location.start().line;
    let edges = drawing.edges.iter().map(|edge| (line(edge.from), line(edge.reader)));
    edges.filter(|(from, to)| from != to).collect()
}

#[test]
fn equal_expressions_keep_their_own_readers() {
    let drawing = drawn(&in_main("a := mean(x) * 2\nb := mean(x) * 2\nc := a + 2\nreturn c - b"));
    assert_eq!(edges_between_lines(&drawing), [(3, 4), (3, 4), (3, 5), (3, 5), (4, 6), (6, 7), (5, 7)]);
    let named = |name| drawing.nodes.iter().find(|node| node.name.as_deref() == Some(name)).unwrap();
    assert_eq!(named("a").value, named("b").value);
    assert_eq!(named("a").id.0, named("a").value.0);
    assert_eq!(named("b").statement.as_deref(), Some("b := mean(x) * 2"));
}

#[test]
fn blame_goes_through_the_call_that_the_demand_reads() {
    let body = "a := sum(x)\nb := total(x)\nc := sum(x * x)\nreplay d := b + c\nreturn a + c + d";
    let drawing = drawn(&(in_main(body) + "func total(v Column) Float {\nreturn sum(v)\n}\n"));
    assert_eq!(lines(&drawing, |node| node.is_blamed), [11, 7]);
    assert_eq!(lines(&drawing, |node| node.is_blamed_origin), [11]);
    assert_eq!(lines(&drawing, |node| node.is_origin), [11, 6]);
    let origin = drawing.nodes.iter().find(|node| node.is_blamed_origin).unwrap();
    let call = &drawing.calls[&origin.call.unwrap()];
    assert_eq!((&*call.function, call.statement.as_deref()), ("total", Some("b := total(x)")));
    let dot = drawing.to_dot();
    assert!(dot.contains(r"line 11\norigin") && dot.contains(r"line 6\nother origin"), "{dot}");
}

#[test]
fn a_loop_has_its_seed_its_step_and_its_test() {
    let body =
        "seed := 1\nreturn iterate(times: 3, from: seed,\nwith: (s, t) => s + 1,\nuntil: (s, t) => s > 1)";
    let drawing = drawn(&in_main(body));
    assert_eq!(edges_between_lines(&drawing), [(4, 5), (6, 5), (7, 5), (5, 6), (5, 7)]);
    assert_eq!(drawing.edges.iter().filter(|edge| edge.is_carried).count(), 2);
}

#[test]
fn every_example_draws_each_value_with_the_inputs_of_its_node() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples")).unwrap();
    let paths = folder.map(|file| file.unwrap().path());
    let mut drawings = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|ending| ending == "lane")) {
        let (db, file) = database(&std::fs::read_to_string(&path).unwrap());
        let Ok(entry) = entry_named(&db, file, "main") else { continue };
        let drawing = Drawing::new(&entry);
        let graph = &entry.checked.graph;
        let is_drawn = |value| drawing.nodes.iter().any(|node| node.value == value);
        for value in graph.ids().filter(|&value| !graph[value].operands.is_empty()) {
            assert!(is_drawn(value), "{path:?} lacks {:?}", graph[value]);
        }
        for reader in &drawing.nodes {
            let edges = drawing.edges.iter().filter(|edge| edge.reader == reader.id);
            let mut read: Vec<_> = edges.map(|edge| node(&drawing, edge.from).value).collect();
            let mut inputs = graph.inputs(reader.value).to_vec();
            inputs.retain(|&input| is_drawn(input));
            for values in [&mut read, &mut inputs] {
                values.iter_mut().for_each(|value| *value = graph.passed_through(*value));
                values.dedup();
            }
            assert_eq!(read, inputs, "{}", reader.location);
        }
        drawings += 1;
    }
    assert!(drawings > 10);
}
