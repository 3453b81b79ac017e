//! What a beginner is told about each of the usual slips.

use std::fmt::Write;

use mrflow::syntax::parse;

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
];

#[test]
fn each_mistake_gets_its_remedy() {
    let mut report = String::new();
    for script in MISTAKES {
        let error = parse(script, 0).expect_err(script);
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
