//! What a beginner is told about each of the usual mistakes.

use std::fmt::Write;

use mrflow::session::{Session, Settings};

const MISTAKES: &[&str] = &[
    // Pipes
    r#"load "in" split " " | count"#,
    r#"load "in" | split " " count"#,
    "load \"in\"\nsplit \" \"",
    r#"load "in" | split |"#,
    "load \"a\" |\nload \"b\"",
    r#"load "in" |> count"#,
    r#"load "in" -> count"#,
    r#"load "in" | | count"#,
    "| count",
    "load \"in\" | split;\n| count",
    "fn tidy(rows) = rows | distinct\n[1] | tdy(value)",
    "rows | where Order Date > 1",
    "fn f(a) = let x = a in x + 1\nf(2)",
    "load \"in\" \\\n | count",
    "rows | where a > 1\n  and b > 2",
    // Paths
    "load data/in.txt | count",
    "load /var/log/*.log",
    "load words.txt | count",
    "load in | count",
    r"load C:\data\in.txt",
    r#"load "C:\data\in.txt""#,
    r#"load "C:\temp\new.txt""#,
    r#"rows | store "out\""#,
    "rows | store out/counts",
    // Operators
    r#"rows | where city = "Oslo""#,
    "rows | join other on a = b",
    "rows | where a > 1 && b > 1",
    "rows | where a > 1 || b > 1",
    "rows | where !done",
    "rows | where a <> 1",
    "rows | where a === 1",
    "rows | where age => 18",
    "rows | where 1 < a < 5",
    "rows | where line =~ /a/",
    "rows | map a ** 2",
    "rows | map a > 1 ? 1 : 0",
    "rows | map line[0:4]",
    "rows | map $1",
    "rows | map lower (line)",
    // Groups
    "rows | where s > 2 * median(s) per job",
    // Other languages
    "SELECT word FROM words",
    "rows | select name",
    "rows | group by city",
    "rows | order by n",
    "rows | limit 10",
    "rows | filter n > 1",
    "rows | FOREACH rows GENERATE name",
    "A = LOAD 'in'",
    "LOAD 'in'",
    "load 'in' using PigStorage(',')",
    "DUMP counts",
    "rows | inner join other on id",
    "rows | where a > 1 AND b > 1",
    "rows | where a is null",
    r#"rows | where name like "A%""#,
    "rows | reduce sum(n) as total by k",
    "rows | count(*)",
    "rows | count()",
    "def double(x): return x * 2",
    "// count the words",
    "-- count the words",
    "rows | take 3 // the first three",
    "rows | split // cut into words",
    "rows | take 3 //first three",
    "rows | take 3 -- first three",
    "rows | sort by n desc // largest first",
    "rows |\n// now count\ncount",
    "/* count the words */",
    "rows | split /* cut */ | count",
    "rows | take 3 /* three */",
    r#""""Counts the words.""""#,
    "import sys",
    "rows | map x = 1 if n > 1 else 0",
    "rows | top 3 by n desc",
    "rows | partition by n mod 2",
    // Hadoop, Spark and textbooks
    "rows | shuffle",
    "rows | group",
    "rows | groupByKey()",
    "rows | reduceByKey(_ + _)",
    "rows | combineByKey(f)",
    "rows | countByKey()",
    "rows | flatMap(l => split(l))",
    "rows | mapValues(v => v * 2)",
    "rows | repartition(4)",
    "rows | mapper split",
    "rows | context.write(key, 1)",
    "rows | yield key, 1",
    "rows | reduce (a, b) => a + b",
    "rows | reduce(lambda a, b: a + b)",
    "rows | combine (a, b) => a + b",
    "rows | reduce (key, sum(values))",
    "rows | reduce emit key, sum(value)",
    "rows | map (w, 1)",
    "rows | map w => (w, 1)",
    "rows | map w -> (w, 1)",
    "rows | where lambda w: w > 1",
    "rows | set pair = (key, 1)",
    "rows | where n in (1, 2)",
    "rows | count by (a, b)",
    "rows | for w in split(line) emit(w, 1)",
    "for w in line.split():\n  emit(w, 1)",
    "rows | if n > 1 emit (n, 1)",
    "rows | map [w for w in split(line)]",
    "rows | emit (w, 1) for each w in split(line)",
    "rows | emit (w, 1) for i, w in pairs",
    "rows | emit (w, 1) where w > 1",
    "rows | emit <w, 1>",
    "rows | emit key = w, value = 1",
    "rows | emit (w, new IntWritable(1))",
    "rows | counter odd += 1",
    "def mapper(line):",
    "class Mapper",
    "map(key, value):",
    // Keyboards and word processors
    "load \"in\" ｜ count",
    "rows | map a，b",
    "rows | map lower（line）",
    "load “in” | count",
    "rows | split ‘,’",
    "rows | map a – b",
    "rows | count\u{200b}",
    // Spelling
    "rows | cuont",
    "rows | Count",
    "rows | frobnicate",
    "rows | melt a, b",
    "rows | map id rank",
    "rows | scan s = sum(n) per k over 2",
    "rows | rename a as b",
    r#"laod "in" | count"#,
    // Things left open
    r#"load "in | count"#,
    r#"rows | store f"out/{day}"#,
    "rows | map `Order Date",
    "rows | map len(line | count",
    "rows | map len(line",
    "rows | map len(line))",
    r#"["a" "b"] | count"#,
    r"rows | split /\s+",
    // Regexes
    r#"rows | split "\s+""#,
    "rows | where line ~ /a(?=b)/",
    r"rows | where line ~ /(a)\1/i",
    "rows | split /(/",
    "rows | split /a/g",
    // Forms
    "rows | sort n",
    "rows | sort by",
    "rows | sort by n DESC",
    "rows | top 3",
    "rows | take",
    "rows | count per city",
    "rows | explode tags",
    "rows | join other",
    "rows | partition 4",
    "rows | parse line /(?<a>.)/",
    "rows | fields a b",
    r#"rows | fields "Order Date", n"#,
    "rows | fields ...rest, last",
    "rows | fields in, out",
    "rows | map if a then b | count",
    "[{id = 1}]",
    "let limit 10",
    // Libraries, stages of your own and local `let`
    "use clean.mr",
    "use ../lib/clean.mr as c",
    r#"use f"{folder}/clean.mr""#,
    r#"use "clean.mr" c"#,
    r#"import "clean.mr""#,
    "import clean as c",
    "include 'clean.mr'",
    "from clean import tidy",
    "let x = 1 in x + 2",
    "fn f(y) = let x = 1 in x + y",
    "fn big(rows, n) = rows\nrows | big 3 | count",
    "fn big(rows, n) = rows\nrows | bigg 3",
    "use 'clean.mr' as c\nrows | c.big 3",
    "use 'clean.mr'\nrows | big 3",
    "rows | fn tidy(rows) = rows",
    r#"rows | use "clean.mr""#,
    "rows | filter(n > 1)",
    "rows | filter(lambda x: x > 1)",
    "rows | flatMap(lambda l: l.split())",
];

#[test]
fn each_mistake_gets_its_remedy() {
    let mut report = String::new();
    for script in MISTAKES {
        // `| word(…)` could be a stage of the script's own, so only the binder can refuse it.
        let mut session = Session::new(Settings::default()).unwrap();
        let error = session.check(script).err().expect(script);
        let (span, help) = error.span.zip(error.help.as_ref()).expect(script);
        let (before, after) = (&script[..span.start], &script[span.end..]);
        writeln!(
            report,
            "{before}⟦{}⟧{after}\n  error: {error}\n  help: {help}\n",
            &script[span.start..span.end]
        )
        .unwrap();
    }
    insta::assert_snapshot!(report);
}

/// These scripts have valid syntax, so the binder finds the mistake.
#[test]
fn the_binder_shows_the_right_form() {
    for (script, advice) in [
        ("range(1, 5) | take 3 // first", "to start a comment, write `#`"),
        ("range(1, 5) | take 3 -- first", "to start a comment, write `#`"),
        ("range(1, 5) | counter odd = n % 2 == 1", "count_if(n % 2 == 1)"),
        ("range(1, 5) | counter odd", "count_if(n % 2 == 1)"),
        ("range(1, 5) | where n != None", "write `null`"),
        ("range(1, 5) | emit n, 1 | reduce sum", "`sum(value)`"),
        ("range(1, 5) | emit n, 1 | reduce(_ + _)", "`sum(value)`"),
        ("range(1, 5) | emit n, 1 | reduce key, sum(value)", "already starts with its key"),
        ("range(1, 5) | map emit(n, 1)", "`emit` is a stage"),
        ("range(1, 5) | emit n, 1 | reduce emit (key, value.sum())", "`values.sum()`"),
        ("range(1, 5) | partition by match n { 1 => 0, _ => 1 + hash(n) % 2 }", "N is the number of parts"),
        ("range(1, 5) | map a = n + 1, b = a * 2", "put `set a = …` before this stage"),
        ("range(1, 5) | set a = n + 1, b = a * 2", "`a` is made in this same stage"),
        ("range(1, 5) | reduce a = sum(n), b = a * 2 overall", "in a `set` after this stage"),
        ("['a b'] | emit (w[0], w[1].tally()) for w in split(line).windows(2)", "`[w[1]].tally()`"),
        ("textFile('in.txt') | count", "`load \"in.txt\"`"),
    ] {
        let error = Session::new(Settings::default()).unwrap().check(script).err().expect(script);
        assert!(error.help.as_ref().is_some_and(|help| help.contains(advice)), "{script}: {error:?}");
    }
}

fn warnings_after_split(stages: &str) -> Vec<String> {
    let script = format!("['a B b'] | split | {stages}");
    let statements = Session::new(Settings::default()).unwrap().check(&script).expect(&script);
    let warnings = statements[0].plan.as_ref().unwrap().warnings();
    warnings.iter().map(ToString::to_string).collect()
}

#[test]
fn a_field_that_was_probably_meant_as_the_key_gets_a_warning() {
    for stages in [
        "set word = lower(key) | count",
        "map key, word = lower(key) | count | sort by count",
        "set word = lower(key), n = 1 | where key != 'a' | sum n",
        "set short = trim(key) | set word = lower(short) | reduce n = count() if n > 0",
        "set word = lower(key) | sort by key | partition by key % 2 | count",
    ] {
        let warnings = warnings_after_split(stages);
        assert!(matches!(&warnings[..], [only] if only.contains("`word`")), "{stages}: {warnings:?}");
    }
}

#[test]
fn usual_scripts_get_no_warning() {
    for stages in [
        "set n = len(key) | sum n",
        "set w = lower(key) | where w != 'a' | count",
        "set key = lower(key) | count",
        "set w = lower(key) | count by w",
        "set w = lower(key) | count by key",
        "set w = lower(key) | count overall",
        "set w = lower(key) | set key = w | count",
        "set w = lower(key) | drop w | count",
        "set w = lower(key) | emit w, 1 | sum",
        "set w = lower(key) | join [{w: 'a'}] on w | count",
        "set w = lower(key) | counter short = count_if(w < 'b') | count",
        "set n = len(key) | top 2 by n | count",
        "set n = 1 | count",
        "try set n = number(key) | count",
        "emit key, len(key) | count",
    ] {
        assert_eq!(warnings_after_split(stages), [""; 0], "{stages}");
    }
}
