//! A seeded fuzzer, which changes the project's scripts at random.
//!
//! `MRFLOW_FUZZ_SECONDS=600` makes each test that uses it go on for ten minutes, along the same sequence of scripts.

// Each test program uses only a part of this.
#![allow(dead_code)]

use std::io::Write;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use mrflow::syntax::{RESERVED, STAGES};
use regex::Regex;

/// The stack that the product gives to a script.
pub const STACK_BYTES: usize = 256 << 20;

/// A script that takes this long is a hang.
const HANG: Duration = Duration::from_secs(120);

/// Forms that few of the project's scripts have.
const RARE_FORMS: &[&str] = &[
    "use \"clean.mr\"\nuse 'lib/text.mr' as t # why\nrange(1, 5) | t.tidy | big(n, t.limit)",
    "# Help.\nfn big(rows, field, limit) = rows\n  | where field >= limit # keeps\n  | sort by field\nrange(1, 9) | big(n, 3) | take 2",
    "fn bmi(w, h) = let m = h / 100; w / (m * m)\nfn add(a, b) = a + b\n[1, 2].fold(add) + bmi(70, 180)",
    "param n = 3; param path\nlet a =\n  let b = range(0, n) | set k = n % 2;\n  b | join (b | count by k) on k\na | store path",
];

/// The texts of the project's files that match a pattern.
pub fn files(pattern: &str) -> Vec<String> {
    let paths = glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"))));
    paths.unwrap().map(|path| fs::read_to_string(path.unwrap()).unwrap()).collect()
}

/// The examples, each script of tests/scripts, and the example of each stage. Every second one has no comments.
pub fn seeds() -> Vec<String> {
    let comment = Regex::new(r"(?m)(^| )# .*\n?").unwrap();
    let tests = files("tests/scripts/*.mr").join("\n\n");
    let texts = tests.split("\n\n").map(String::from).chain(files("examples/*.mr")).enumerate();
    let texts = texts
        .map(|(number, text)| if number % 2 == 0 { comment.replace_all(&text, "\n").into() } else { text });
    let rare = RARE_FORMS.iter().copied().cycle().take(40);
    let short = STAGES.iter().map(|stage| stage.example).chain(rare).map(String::from);
    short.chain(texts).filter(|seed| !seed.is_empty()).collect()
}

/// Calls `check` with changed scripts, for about a second. It fails, and shows the script, if `check` panics or hangs.
pub fn fuzz(check: impl FnMut(&str) + Send) {
    fuzz_with(&[], 100, check);
}

/// As [`fuzz`], with more seeds. It tries at least `min_cases` scripts, however slow the machine is.
pub fn fuzz_with(more_seeds: &[&str], min_cases: usize, mut check: impl FnMut(&str) + Send) {
    let seconds = env::var("MRFLOW_FUZZ_SECONDS").map_or(1, |seconds| seconds.parse().unwrap());
    let (started, watched) = mpsc::sync_channel(0);
    let work = move || {
        let word = Regex::new(r#""[^"\n]*"|\w+|[-+*%<>=~?]+"#).unwrap();
        let seeds = seeds();
        let seeds: Vec<_> = seeds.iter().map(String::as_str).chain(more_seeds.iter().copied()).collect();
        let (mut random, clock) = (fastrand::Rng::with_seed(1), Instant::now());
        let mut cases = 0;
        while cases < min_cases || clock.elapsed().as_secs() < seconds {
            let mut script = String::new();
            // Several scripts in a row show how a mistake in one statement affects the next.
            for _ in 0..[1, 1, 2, 5][random.usize(..4)] {
                script += if script.is_empty() { "" } else { "\n" };
                script += &if random.bool() {
                    mutate(&mut random, &seeds)
                } else {
                    swap_words(&mut random, &seeds, &word)
                };
            }
            started.send(script.clone()).unwrap();
            check(&script);
            cases += 1;
        }
        println!("{cases} scripts were tried");
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap();
        let mut latest = String::new();
        loop {
            match watched.recv_timeout(HANG) {
                Ok(script) => latest = script,
                Err(mpsc::RecvTimeoutError::Timeout) => end_after_hang(&latest),
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
        }
        assert!(worker.join().is_ok(), "mrflow fails on {latest:?}");
    });
}

/// A panic would wait for the thread that hangs. The test harness would also hold back what `eprintln!` writes.
fn end_after_hang(script: &str) -> ! {
    let _ = writeln!(std::io::stderr(), "mrflow hangs on {script:?}");
    process::exit(1)
}

fn mutate(random: &mut fastrand::Rng, seeds: &[&str]) -> String {
    let signs: Vec<char> = "()[]{}\"'`/\\|,.=<>-_#;:\n\r f0e中，“\u{feff}\0".chars().collect();
    let mut script: Vec<char> = seeds[random.usize(..seeds.len())].chars().collect();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=script.len());
        let end = script.len().min(start + random.usize(..8));
        let other = seeds[random.usize(..seeds.len())];
        let instead: Vec<char> = match random.u8(..5) {
            0 => Vec::new(),
            1 => script[start..end].repeat(random.usize(2..300)),
            2 => other.chars().skip(random.usize(..other.len())).take(random.usize(..20)).collect(),
            3 => format!(" {} ", RESERVED[random.usize(..RESERVED.len())]).chars().collect(),
            _ => vec![signs[random.usize(..signs.len())]],
        };
        script.splice(start..end, instead);
    }
    script.into_iter().collect()
}

/// Puts one word, number or operator in the place of another, which mostly leaves a script that parses.
fn swap_words(random: &mut fastrand::Rng, seeds: &[&str], word: &Regex) -> String {
    const EDGES: [&str; 12] = [
        "0",
        "-1",
        "0.5",
        "1e37",
        "9223372036854775807",
        "null",
        "true",
        "\"\"",
        "[]",
        "[[]]",
        "{}",
        "/(a)/",
    ];
    let mut script = seeds[random.usize(..seeds.len())].to_owned();
    for _ in 0..random.usize(1..3) {
        let other = if random.bool() { &script } else { seeds[random.usize(..seeds.len())] };
        let mut pick =
            |text: &str| random.choice(word.find_iter(text).map(|found| found.range()).collect::<Vec<_>>());
        let (Some(place), Some(taken)) = (pick(&script), pick(other)) else { break };
        let instead = match random.u8(..4) {
            0 => EDGES[random.usize(..EDGES.len())].to_owned(),
            1 => {
                let stage = other.split(['|', '\n']).nth(random.usize(1..4)).unwrap_or("count");
                script = format!("{} | {stage}", script.trim_end());
                continue;
            }
            _ => other[taken].to_owned(),
        };
        script.replace_range(place, &instead);
    }
    script
}
