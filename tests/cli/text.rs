//! Files as they arrive: other encodings, other line ends, cut short, or not there.

use crate::harness::{MIX, Project};

#[test]
fn what_is_not_program_text_gets_one_message() {
    let utf16: Vec<u8> = format!("\u{feff}{MIX}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&[u8], _, _); 5] = [
        (b"package a\n// caf\xe9\n", "a.lane:2:7", "not UTF-8"),
        (&utf16, "a.lane:1:1", "UTF-16"),
        (b"package a\n\0\0\0", "a.lane:2:1", "NUL byte"),
        (b"", "a.lane:1:1", "is empty"),
        (b"\xef\xbb\xbf \r\n", "a.lane:1:1", "is empty"),
    ];
    for (bytes, place, cause) in cases {
        let ran = Project::new().with("a.lane", bytes).lane("check a.lane");
        ran.exits(2)
            .prints("")
            .says("error[invalid-text]")
            .says(place)
            .says(cause)
            .says("malformed: 1 error\n");
    }
}

#[test]
fn a_missing_path_gets_one_message_from_every_command() {
    for command in ["check", "fix", "lower", "dot"] {
        let ran = Project::new().lane(&format!("{command} gone.lane")).exits(3).prints("");
        assert_eq!(ran.stderr, "error: cannot read gone.lane: there is no such file\n");
    }
}

#[test]
fn how_a_file_was_saved_changes_no_result_and_no_position() {
    let check = |text: &str, format: &str| {
        Project::new().with("a.lane", text).lane(&format!("check --format {format} a.lane")).exits(1)
    };
    for text in [format!("\u{feff}{MIX}"), MIX.replace('\n', "\r\n"), MIX.replace('\n', "\r")] {
        assert_eq!(check(&text, "human"), check(MIX, "human"));
        assert_eq!(check(&text, "json"), check(MIX, "json"));
    }
    for text in [MIX.replace(' ', "\t"), MIX.replace('\n', " // Σ naïve 合計 🙂\u{2028}\n")] {
        assert_eq!(check(&text, "json"), check(MIX, "json"));
        check(&text, "human").says("a.lane:8:5");
    }
}

#[test]
fn a_file_cut_off_anywhere_is_reported() {
    let text = format!("\u{feff}{}", MIX.replace('\n', " // é\r\n"));
    let cuts = 0..text.rfind('}').unwrap();
    let mut project = Project::new();
    for cut in cuts.clone() {
        project = project.with(&format!("{cut}.lane"), &text.as_bytes()[..cut]);
    }
    let ran = project.lane("check .").exits(2);
    assert_eq!(ran.stderr.matches(".lane: malformed").count() + ran.stdout.lines().count(), cuts.len());
}
