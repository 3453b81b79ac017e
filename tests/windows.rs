//! Tests of the window functions of `scan`, and of `asof` and range joins.

mod common;

use common::{Folder, SETTINGS, one_line};

const ROWS: usize = 1200;
const TIGHT: [&str; 4] = ["--memory=150k", "--split-size=16k", "--threads=2", "--counters"];

/// Each file has a serial number, one of very many keys, a key of which one is hot, a span and a time.
/// Some spans are very long, some cells are empty, and numbers and times have two spellings.
fn folder_with_rows() -> Folder {
    let folder = Folder::new();
    for (seed, name, header) in [(1, "a.csv", "id,k,g,x,y,at"), (2, "b.csv", "other,k,g,low,high,since")] {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = format!("{header}\n");
        for id in 0..ROWS {
            let (key, group) = (random.usize(..ROWS / 3), random.u8(..40).saturating_sub(36));
            let low = random.i32(-800..800);
            let high = low + if random.u16(..300) == 0 { 1000 } else { random.i32(-1..4) };
            let low = match random.u8(..20) {
                0 => String::new(),
                1..5 => format!("{low}.0"),
                _ => low.to_string(),
            };
            let separator = if random.bool() { " " } else { "T" };
            let time = format!("2024-03-{:02}{separator}{:02}:00:00", random.u8(1..29), random.u8(..24));
            text += &format!("{id},{key},{group},{low},{high},{time}\n");
        }
        folder.write(name, text);
    }
    folder
}

fn script(stages: &str) -> String {
    format!("let b = load 'b.csv'\nload 'a.csv' | {stages}")
}

fn assert_same_when_spilled(scripts: &[&str]) {
    let folder = folder_with_rows();
    for stages in scripts {
        let (roomy, tight) =
            (folder.script(&script(stages), SETTINGS[0]), folder.script(&script(stages), &TIGHT));
        assert!(roomy.printed().len() > 500, "{stages} gives too little to show anything");
        assert!(roomy.printed() == tight.printed(), "{stages} gives other bytes when it spills");
        assert!(tight.counter("Spilled Records") > 0, "{stages} did not spill");
    }
}

#[test]
fn windows_spill() {
    assert_same_when_spilled(&[
        "scan a = lead(at), b = lead(id, 2), c = fill(x), d = lag(x) per k",
        "scan a = rank(x), b = dense_rank(g, at) per k",
        "scan a = sum(x) over 2, b = count() over 3, c = var(x / 7) over 2, d = min(at) over 2, e = median(x) over 3 per k",
        "scan a = max(x) over 3, b = min(y / 7) over 2, c = percentile(y, 0.25) over 3 per k",
        "scan a = collect(x) over 2, b = tally(g) over 3, c = count_distinct(g) over 2, d = max_by(id, x) over 2 per k",
    ]);
}

#[test]
fn joins_spill_with_no_key_and_with_a_hot_key() {
    assert_same_when_spilled(&[
        "left asof join b on x >= low",
        "asof join b on g, at < since",
        "asof join b on g, at >= since and x > low",
        "full join b on x >= low and x <= high",
        "left join b on g, x <= high and y >= low",
        "semi join b on g, x > low and x < high",
        "anti join b on x >= low and x <= high and id < other",
        "join b on k, x < low",
    ]);
}

#[test]
fn a_range_join_gives_what_a_filter_on_all_pairs_gives() {
    let folder = folder_with_rows();
    for test in [
        "x >= low and x < high",
        "x <= high and y >= low",
        "x >= low - 0.5 and x <= low + 2 and at > since",
        "x / 3 > high",
    ] {
        let run = |stages: String, flags: &[&str]| {
            folder
                .script(&script(&format!("take 60 | {stages} | map id, other")), flags)
                .printed()
                .to_string()
        };
        let expected = run(format!("cross join b | where {test}"), &["--no-optimize"]);
        assert!(expected.lines().count() > 40, "{test}");
        assert!(run(format!("cross join b | where {test}"), &[]) == expected, "{test}");
        assert!(run(format!("join b on {test}"), &[]) == expected, "{test}");
    }
}

/// Making all pairs, or going through each frame, would take far too long.
#[test]
fn the_work_does_not_grow_with_the_square_of_the_rows() {
    let spans = "(range(0, 40_000) | map low = n, high = if n == 0 then 1e9 else n + 1)";
    for (stages, expected) in [
        (format!("join {spans} on n >= low and n < high | count"), "79999"),
        (format!("cross join {spans} | where n >= low | where n < high | count"), "79999"),
        (format!("semi join {spans} on n > low | count"), "39999"),
        ("scan a = median(n) over 20_000, b = min(n) over 20_000, c = count_distinct(n) over 20_000 | reduce last(a + b + c)".into(), "69999.5"),
    ] {
        assert_eq!(Folder::new().script(&format!("range(0, 40_000) | {stages}"), SETTINGS[0]).printed().trim(), expected, "{stages}");
    }
}

#[test]
fn a_frame_of_many_values_gives_what_reduce_gives() {
    let printed = |stages| {
        Folder::new().script(&format!("range(0, 9000) | {stages}"), SETTINGS[0]).printed().to_string()
    };
    assert_eq!(
        printed(
            "scan a = approx_count_distinct(n) over 4000, b = corr(n, n * n) over 4000 | reduce last(a), last(b)"
        ),
        printed("where n >= 5000 | reduce approx_count_distinct(n), corr(n, n * n)")
    );
}

#[test]
fn a_scan_says_what_is_misplaced_or_missing() {
    for (stage, words) in [
        ("scan a = lag(n) per n, b = lead(n)", "`lead` comes after `per`"),
        ("scan a = n + 1", "no aggregate and no window function"),
    ] {
        let complaint = Folder::new().script(&format!("range(0, 4) | {stage}"), SETTINGS[0]).complaint();
        assert!(complaint.contains(words), "{complaint}");
    }
}

#[test]
fn lead_costs_as_much_as_lag() {
    let cost = |function| {
        let script = format!("range(0, 50) | scan {function}(n) per n % 2, n % 3, n % 5");
        let printed = one_line(Folder::new().run(&["trace", "--cost", "-e", &script]).printed());
        // The figures of the job come between its text and the total.
        printed.split(" total").next().unwrap().split(' ').rev().take(7).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(cost("lead"), cost("lag"));
}

#[test]
fn explain_and_trace_say_what_is_done() {
    let folder = Folder::new();
    for (stages, words, result) in [
        ("scan s = sum(n * 100) over 2", "remembers the last 2 rows", "500"),
        ("scan s = lead(n * 111)", "first kept and read backwards", "333"),
        ("scan s = rank(-n) * 111", "compares each row with the one before it", "444"),
        ("asof join [{t: 2, v: 'found'}] on n >= t", "the match with the largest t", "found"),
        (
            "left join [{t: 2, v: 'found'}] on n >= t and n < t + 1 with reduce_side = true",
            "searches them for n >= t and n < t + 1",
            "found",
        ),
    ] {
        let printed =
            |command| one_line(folder.run(&[command, "-e", &format!("range(0, 4) | {stages}")]).printed());
        assert!(printed("explain").contains(words), "{}", printed("explain"));
        assert!(printed("trace").contains(result), "{}", printed("trace"));
    }
}
