//! Tests of the SVG files that `plot` writes. tests/scripts/pictures.mr has its text.

mod common;

use std::sync::Arc;

use common::{Folder, SETTINGS, library_settings};
use mrflow::storage::MemoryFileSystem;
use mrflow::{Session, Settings};
use roxmltree::Document;

fn printed(script: &str, settings: Settings) -> String {
    let mut session = Session::with_files(settings, Arc::new(MemoryFileSystem::default())).unwrap();
    String::from_utf8(session.run(script).unwrap().printed).unwrap()
}

fn with_class<'a>(svg: &'a Document, class: &'a str) -> impl Iterator<Item = roxmltree::Node<'a, 'a>> {
    svg.descendants().filter(move |node| node.attribute("class") == Some(class))
}

/// The position of the text, on one axis.
fn position_of(svg: &Document, text: &str, axis: &str) -> f64 {
    let node = svg.descendants().find(|node| node.has_tag_name("text") && node.text() == Some(text));
    node.unwrap_or_else(|| panic!("no label {text}")).attribute(axis).unwrap().parse().unwrap()
}

#[test]
fn a_long_series_keeps_its_spikes_its_gaps_and_its_times() {
    // One row for every five minutes from 2024-01-01 on. The spikes are on January 8 and 29.
    let script = "range(0, 9000)
        | map at = time('2024-01-01') + 300 * n,
              v = if n == 2016 then 100 else if n == 8064 then -100 else if n // 200 == 20 then null else n % 7
        | plot into '-'";
    let [text, others @ ..] = library_settings().map(|settings| printed(script, settings));
    assert!(others.iter().all(|other| *other == text) && text.len() < 150_000);

    let svg = Document::parse(&text).unwrap();
    let path = with_class(&svg, "line").next().unwrap().attribute("d").unwrap();
    assert_eq!(path.matches('M').count(), 2);
    let point = |text: &str| {
        text.split_once(' ').map(|(x, y)| (x.parse::<f64>().unwrap(), y.parse::<f64>().unwrap()))
    };
    let mut points: Vec<_> = path.split(['M', 'L']).filter_map(point).collect();
    points.sort_by(|left, right| left.1.total_cmp(&right.1));
    for ((x, y), day, value) in
        [(points[0], "2024-01-08", "100"), (points[points.len() - 1], "2024-01-29", "-100")]
    {
        // A label's baseline is 4 pixels below its tick.
        assert!(
            (x - position_of(&svg, day, "x")).abs() < 1.0
                && (y + 4.0 - position_of(&svg, value, "y")).abs() < 0.2
        );
    }
}

#[test]
fn bins_have_the_counts_of_a_naive_histogram() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..6 {
        let scale = 10_i64.pow(random.u32(1..5));
        let hundredths: Vec<_> = (0..60).map(|_| random.i64(-scale..3 * scale)).collect();
        let items: Vec<_> = hundredths.iter().map(|n| (*n as f64 / 100.0).to_string()).collect();
        let text = printed(&format!("[{}] | plot histogram into '-'", items.join(", ")), Settings::default());
        let svg = Document::parse(&text).unwrap();
        let mut total = 0;
        for bar in with_class(&svg, "bar") {
            let tip = bar.first_child().unwrap().text().unwrap();
            let numbers: Vec<f64> = tip.split([' ', ':']).filter_map(|word| word.parse().ok()).collect();
            let [from, to] = [numbers[0], numbers[1]].map(|edge| (edge * 100.0).round() as i64);
            let count = hundredths.iter().filter(|n| (from..to).contains(n)).count();
            assert_eq!(count, numbers[2] as usize, "{tip} of {items:?}");
            total += count;
        }
        assert_eq!(total, hundredths.len());
    }
}

#[test]
fn labels_stay_text() {
    let evil = "<script>&]]>";
    for kind in ["bars n by k", "lines n by n per k", "histogram n per k"] {
        let script = format!(
            r#"[{{k: "{evil}", n: 1}}, {{k: "\0\u{{1b}}\u{{ffff}}", n: 2}}] | plot {kind} into "-" with title = "{evil}""#
        );
        let text = printed(&script, Settings::default());
        let svg = Document::parse(&text).unwrap();
        assert!(!svg.descendants().any(|node| node.has_tag_name("script")));
        assert_eq!(
            svg.descendants().filter(|node| node.is_text() && node.text() == Some(evil)).count(),
            3,
            "{kind}"
        );
    }
}

#[test]
fn of_many_bars_the_first_are_drawn() {
    let text = printed("range(0, 250) | plot bars n by k = 250 - n", Settings::default());
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[1].starts_with("250 ") && lines[100].starts_with("151 "));
    assert!(lines[101].starts_with("the first 100 of 250 bars"));
}

#[test]
fn a_picture_is_stored_like_any_file() {
    let folder = Folder::new();
    let run = |script| folder.script(script, SETTINGS[0]);
    folder.write("mine.svg", "mine");
    assert!(run("[1] | plot into 'mine.svg'").complaint().contains("add `with overwrite = true`"));
    assert!(
        run("load 'mine.svg' | plot into 'mine.svg' with overwrite = true").complaint().contains("input")
    );
    run("[0] | plot 1 / value into 'mine.svg' with overwrite = true").complaint();
    assert_eq!(folder.files(".")["mine.svg"], "mine");
    run("[1] | plot into 'mine.svg' with overwrite = true").printed();
    assert_eq!(run("[2] | plot into 'mine.svg'").printed(), "");
    assert!(folder.files(".")["mine.svg"].ends_with("</svg>\n"));

    let mut session =
        Session::new(Settings { sandbox: Some(folder.path().into()), ..Settings::default() }).unwrap();
    let outside = format!("[1] | plot into {:?}", folder.temporary().join("a.svg"));
    assert!(session.run(&outside).unwrap_err().to_string().contains("outside the sandbox"));
    assert_eq!(session.run("[1] | store '-' as csv").unwrap().printed, b"value\n1\n");
}

#[test]
fn long_labels_keep_the_ends_in_which_they_differ() {
    let rows =
        "range(0, 4) | map n, page = concat('/a/long/path/that/every/one/of/the/pages/has/page', n % 2)";
    for plot in ["bars n by page", "lines n by n per page"] {
        for end in ["", "into '-'"] {
            let picture = printed(&format!("{rows} | plot {plot} {end}"), Settings::default());
            assert!(
                ["/a/long", "…", "page0", "page1"].iter().all(|part| picture.contains(part)),
                "{picture}"
            );
        }
    }
}
