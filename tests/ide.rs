//! Completion and highlighting, without a terminal and without a disk.

use std::sync::Arc;

use mrflow::ide::{Completer, Highlight, highlight};
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};

#[test]
fn paths_and_fields_come_from_the_sessions_files() {
    let files = MemoryFileSystem::default();
    files.put("data/sales.csv", "city,quantity\nOslo,2\n").unwrap();
    files.put("data/.hidden", "").unwrap();
    files.put("data/old/events.jsonl", "{\"quota\": 1}\n").unwrap();
    files
        .put("actors.jsonl", "{\"actor\": {\"login\": 1}}\n{\"actor\": {\"home\": {\"the town\": 2}}}")
        .unwrap();
    let mut session = Session::with_files(Settings::default(), Arc::new(files)).unwrap();
    let earlier_pipeline = |_: &str| Some("load 'data/old'".into());
    let mut completer = Completer { session: &mut session, earlier_pipeline: &earlier_pipeline };
    for (before, word, expected) in [
        ("load 'data/", "", &["old/", "sales.csv'"][..]),
        ("load 'data/sales.csv' | sum ", "", &["city", "quantity"]),
        ("load 'data/sales.csv' | ", "LEF", &["left join "]),
        ("| where ", "quo", &["quota"]),
        ("load 'actors.jsonl' | map actor.", "", &["home", "login"]),
        ("load 'actors.jsonl' | map a = actor | where 1 < a.", "lo", &["login"]),
        ("load 'actors.jsonl' | map actor.home.", "th", &["`the town`"]),
        ("[{a: {b: {c: 1}}}] | map a.b.", "", &["c"]),
        ("['a'] | map line.", "upp", &["upper("]),
        ("[1] | plot ", "", &["bars ", "histogram ", "lines ", "value"]),
        ("[1] | scan s = sum(value) ", "ove", &["over ", "overall ", "overwrite "]),
        ("[1] | ", "aso", &["asof join "]),
        ("[1] | ", "unp", &["unpivot "]),
        ("[1] | try set a = 1 else ", "", &["store "]),
        ("load 'absent.csv' | sum ", "", &[]),
    ] {
        let completions = completer.complete(&format!("{before}{word}"));
        assert_eq!(completions.candidates, expected, "{before}{word}");
        assert_eq!(completions.start, before.len(), "{before}{word}");
    }
}

#[test]
fn half_typed_text_is_highlighted() {
    let text = r#"x | try split /,\// | map count = a / 2 or "b\" # c"#;
    let mut parts = highlight(text);
    assert_eq!(parts.iter().map(|(part, _)| *part).collect::<String>(), text);
    parts.retain(|(_, highlight)| !matches!(highlight, Highlight::Plain | Highlight::Pipe));
    let expected = [
        ("try", Highlight::Stage),
        ("split", Highlight::Stage),
        (r"/,\//", Highlight::NumberOrRegex),
        ("map", Highlight::Stage),
        ("2", Highlight::NumberOrRegex),
        ("or", Highlight::Keyword),
        (r#""b\" # c"#, Highlight::Text),
    ];
    assert_eq!(parts, expected);
}
