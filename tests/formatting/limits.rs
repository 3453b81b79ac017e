//! The deepest and the longest scripts that the parser takes. Work that grew faster than the script would not end.

use mrflow::syntax::{MAX_DEPTH, MAX_NESTING, MAX_SCRIPT_BYTES, MAX_STAGES, format};

#[track_caller]
fn assert_formats(script: &str) {
    let formatted = format(script).unwrap();
    let characters = |text: &str| text.replace([' ', '\n', ',', ';'], "");
    assert!(characters(&formatted) == characters(script));
    assert!(formatted.len() < 40 * script.len());
}

#[test]
fn the_deepest_scripts_are_formatted_on_a_small_stack() {
    let all = || {
        for (open, close) in [
            ("(1 + ", ")"),
            ("[1, ", "]"),
            ("[", "]"),
            ("{a: ", "}"),
            ("xs.sort().map(x => ", ")"),
            ("f\"{", "}\""),
            ("if ", " then 1 else 2"),
            ("match 1 { _ => ", "}"),
            ("a | emit (1, ", ") if b"),
            ("a | union ( # c\n", ")"),
        ] {
            assert_formats(&format!("{}a{}", open.repeat(MAX_NESTING), close.repeat(MAX_NESTING)));
        }
        for (before, after) in
            [("", "+1"), ("", ".b()"), ("-", ""), ("if a then b else ", ""), ("let a = 1;", "")]
        {
            assert_formats(&format!("({}a{})", before.repeat(MAX_DEPTH), after.repeat(MAX_DEPTH)));
        }
        assert_formats(&format!("{}a", "1 + if a then b else ".repeat(MAX_DEPTH / 2)));
        assert_formats(&format!("a{}", "|count".repeat(MAX_STAGES)));
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(all).unwrap().join().unwrap();
}

#[test]
fn long_scripts_are_formatted() {
    assert_formats(&"# c\n".repeat(50_000));
    assert_formats(&"a;".repeat(3000));
    assert_formats(&format!("[{}]", "1, # c\n".repeat(3000)));
}

#[test]
fn a_result_that_could_not_run_is_refused() {
    let script = format!("1+1#{}", "-".repeat(MAX_SCRIPT_BYTES - 4));
    assert_eq!(format(&script).unwrap_err().message, "the formatted script would be longer than 1 MiB");
}
