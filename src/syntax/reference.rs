//! What each source, statement and stage does. Help, completion, messages and the book all read this.

/// What `:help` and the book's reference say about a statement, a stage or a function.
#[derive(Clone, Copy, Debug)]
pub struct Help {
    /// The heading that it is listed under, such as "Text".
    pub topic: &'static str,
    pub name: &'static str,
    /// How it is written, as in `round(x[, places])`.
    pub usage: &'static str,
    pub summary: &'static str,
    /// A script that needs no input file, except the library for `use`. The tests run it. Some examples write
    /// a file, so run them in an empty folder.
    pub example: &'static str,
    /// What the example prints into a pipe.
    pub output: &'static str,
}

impl Help {
    pub const fn new(topic: &'static str, name: &'static str, usage: &'static str) -> Self {
        Self { topic, name, usage, summary: "", example: "", output: "" }
    }

    pub const fn summary(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    pub const fn example(self, example: &'static str, output: &'static str) -> Self {
        Self { example, output, ..self }
    }

    /// Whether this is written after a `|`, and not at the start of a statement.
    pub fn follows_pipe(&self) -> bool {
        self.topic == STAGE
    }
}

const START: &str = "Starts";
const STAGE: &str = "Stages";

pub(super) fn help_for(name: &str) -> Option<&'static Help> {
    STAGES.iter().find(|stage| stage.name == name)
}

pub(super) fn stage_names<'a>() -> impl Iterator<Item = &'a str> {
    STAGES.iter().filter(|stage| stage.follows_pipe()).map(|stage| stage.name)
}

/// The sources and statements, then the stages that work row by row, across rows, and at the end.
pub const STAGES: &[Help] = &[
    Help::new(START, "load", "load PATH [as FORMAT] [with option = value, …]")
        .summary(r#"Reads a file, a folder, a glob, a list of these, or "-" for standard input."#)
        .example(
            "[\"to be\", \"or not\"] | store \"lines.txt\"\nload \"lines.txt\" | map line_number, line",
            "1\tto be\n2\tor not\n",
        ),
    Help::new(START, "range", "range(START, END)")
        .summary("Gives the field `n`, from START up to but not including END.")
        .example("range(1, 4)", "1\n2\n3\n"),
    Help::new(START, "let", "let NAME = PIPELINE or EXPR")
        .summary("Gives a name to rows or to a value. Inside an expression, it ends with `;`, as in `let m = h / 100; w / (m * m)`.")
        .example("let words = [\"a b a\"] | split\nwords | count", "a\t2\nb\t1\n"),
    Help::new(START, "param", "param NAME [= DEFAULT]")
        .summary("Declares a value that `-p NAME=VALUE` sets.")
        .example("param limit = 2\nrange(1, 10) | take limit", "1\n2\n"),
    Help::new(START, "fn", "fn NAME(a, b) = EXPR or PIPELINE")
        .summary("Defines a function. If its first parameter stands for rows, it is a stage of your own. The comment above it is its help.")
        .example(
            "fn double(x) = x * 2\nfn big(rows, limit) = rows | where n >= limit\nrange(1, 4) | big(2) | map twice = double(n)",
            "4\n6\n",
        ),
    Help::new(START, "use", "use PATH [as NAME]")
        .summary("Reads the `fn`, `let` and `param` definitions of a library. PATH starts in the folder of this script. With `as c`, write `c.` before their names.")
        .example("use \"maths.mr\"   # it holds: fn double(x) = x * 2\ndouble(21)", "42\n"),
    Help::new(STAGE, "split", "split [FIELD] [on] [SEPARATOR] [as NAME]")
        .summary("Splits a text, and makes one row for each piece. The piece becomes the key.")
        .example(r#"["to be", "or not"] | split"#, "to\nbe\nor\nnot\n"),
    Help::new(STAGE, "fields", "fields a, b: number, _, ...rest [from FIELD] [on SEPARATOR]")
        .summary("Splits a line into named fields.")
        .example(r#"["ann,31", "bo,27"] | fields name, age: number on ",""#, "ann\t31\nbo\t27\n"),
    Help::new(STAGE, "parse", "parse [FIELD with] /(?<name>…)/")
        .summary("Makes one field for each named group of a regex.")
        .example(r#"["GET /home"] | parse /(?<verb>\w+) (?<page>\S+)/"#, "GET\t/home\n"),
    Help::new(STAGE, "where", "where CONDITION")
        .summary("Keeps the rows for which the condition is true.")
        .example("range(1, 7) | where n % 3 == 0", "3\n6\n"),
    Help::new(STAGE, "map", "map a, b = EXPR, /regex/, ...record, …")
        .summary("Keeps only the fields that it names or computes. A regex chooses fields by name, and `...` gives a field for each key of a record.")
        .example("range(1, 4) | map square = n * n", "1\n4\n9\n"),
    Help::new(STAGE, "set", "set a = EXPR, … [per KEY, …]")
        .summary("Adds or replaces fields. With an aggregate, each row gets the result of its group.")
        .example("range(1, 3) | set square = n * n", "1\t1\n2\t4\n"),
    Help::new(STAGE, "drop", "drop FIELD, /regex/, …")
        .summary("Removes fields.")
        .example(r#"[{name: "ann", age: 31}] | drop age"#, "ann\n"),
    Help::new(STAGE, "rename", "rename new = old, …")
        .summary("Gives fields other names. Each field keeps its place.")
        .example(r#"[{PassengerId: 7, age: 31}] | rename id = PassengerId | map id"#, "7\n"),
    Help::new(STAGE, "explode", "explode LIST as NAME")
        .summary("Makes one row for each item of a list.")
        .example(r#"range(1, 2) | explode ["x", "y"] as tag"#, "1\tx\n1\ty\n"),
    Help::new(STAGE, "unpivot", "unpivot FIELD, /regex/, … [as NAME, VALUE]")
        .summary("Makes one row for each of these fields, with the name of the field and its value.")
        .example(r#"[{song: "a", wk1: 9, wk2: 4}] | unpivot /^wk/ as week, rank"#, "a\twk1\t9\na\twk2\t4\n"),
    Help::new(STAGE, "emit", "emit (KEY, VALUE), … [for x in LIST] [if TEST]")
        .summary("Makes pairs of a `key` and a `value`. One pair needs no brackets, and its value is then 1 by default.")
        .example(r#"["ant", "bee", "wasp"] | emit (len(line), 1) | sum"#, "3\t2\n4\t1\n"),
    Help::new(STAGE, "combine", "combine EXPR")
        .summary("Defines your own combiner, between `emit` and `reduce`. It combines some values of a key into one value.")
        .example(r#"["a", "b", "a"] | emit line, 1 | combine sum(value) | reduce sum(value)"#, "a\t2\nb\t1\n"),
    Help::new(STAGE, "counter", "counter name = count_if(TEST), …")
        .summary("Counts rows with `count`, `count_if` or `sum`, and does not change them. `--counters` shows the result.")
        .example("range(1, 3) | counter odd = count_if(n % 2 == 1)", "1\n2\n"),
    Help::new(STAGE, "try", "try STAGE [else store PATH]")
        .summary("Drops the rows on which the stage fails, and reports how many. `else store` keeps them in a file.")
        .example(r#"["a 1", "broken", "b 2"] | try fields name, n"#, "a\t1\nb\t2\n"),
    Help::new(STAGE, "reduce", "reduce a = EXPR, … [for x in LIST] [if TEST] [by KEY, … | overall]")
        .summary("Computes aggregates, and gives one row for each group, sorted by key. With `for` or `if`, a group can give several rows or none.")
        .example(
            "[{k: \"a\", n: 1}, {k: \"b\", n: 2}, {k: \"a\", n: 3}] \
             | reduce rows = count(), total = sum(n) by k",
            "a\t2\t4\nb\t1\t2\n",
        ),
    Help::new(STAGE, "count", "count [EXPR] [by KEY, … | overall]")
        .summary("Counts the rows of each group, or those where EXPR is not null.")
        .example(r#"["to be or not to be"] | split | count"#, "be\t2\nnot\t1\nor\t1\nto\t2\n"),
    Help::new(STAGE, "sum", "sum [EXPR] [by KEY, … | overall]")
        .summary("Computes the exact sum of each group's values.")
        .example(r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | sum n by k"#, "a\t4\nb\t2\n"),
    Help::new(STAGE, "min", "min [EXPR] [by KEY, … | overall]")
        .summary("Finds each group's smallest value.")
        .example(r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | min n by k"#, "a\t1\nb\t2\n"),
    Help::new(STAGE, "max", "max [EXPR] [by KEY, … | overall]")
        .summary("Finds each group's largest value.")
        .example(r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | max n by k"#, "a\t3\nb\t2\n"),
    Help::new(STAGE, "avg", "avg [EXPR] [by KEY, … | overall]")
        .summary("Finds each group's mean.")
        .example("range(1, 5) | avg n", "2.5\n"),
    Help::new(STAGE, "pivot", "pivot AGGREGATE, … on EXPR [in LIST] [by KEY, … | overall]")
        .summary("Makes a table with one row for each group, and one field for each value of EXPR.")
        .example(
            r#"[{k: "a", c: "x", n: 1}, {k: "a", c: "y", n: 2}, {k: "b", c: "x", n: 3}] | pivot sum(n) on c by k"#,
            "a\t1\t2\nb\t3\t\n",
        ),
    Help::new(STAGE, "describe", "describe")
        .summary("Gives one row for each field, with its type, nulls, markers such as `NA`, distinct values, minimum, maximum and mean.")
        .example("range(1, 4) | describe | map field, type, distinct, mean", "n\tnumber\t3\t2.0\n"),
    Help::new(STAGE, "scan", "scan a = EXPR [over N], … [per KEY, …]")
        .summary("Adds aggregates over the rows so far or, with `over N`, over the last N rows. `lag`, `lead`, `fill`, `rank` and `dense_rank` read other rows.")
        .example("range(1, 4) | scan total = sum(n)", "1\t1\n2\t3\n3\t6\n"),
    Help::new(STAGE, "distinct", "distinct [FIELD, /regex/, …]")
        .summary("Removes duplicate rows, and sorts the result.")
        .example(r#"["b", "a", "b"] | distinct"#, "a\nb\n"),
    Help::new(STAGE, "sort", "sort by EXPR [desc], …")
        .summary("Sorts the rows. Equal rows keep their order.")
        .example("range(1, 4) | sort by n desc", "3\n2\n1\n"),
    Help::new(STAGE, "take", "take N [per KEY, …]")
        .summary("Keeps the first N rows, or the first N of each group.")
        .example("range(1, 100) | take 2", "1\n2\n"),
    Help::new(STAGE, "top", "top N by EXPR [per KEY, …]")
        .summary("Keeps the N rows with the largest values, largest first.")
        .example(r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | top 1 by n per k"#, "a\t3\nb\t2\n"),
    Help::new(STAGE, "join", "[left|full|semi|anti|cross] [asof] join SOURCE [on KEY, … | on a == b | on a >= b]")
        .summary(
            "Pairs each row with the rows of another source that match it. For a file, write \
                  `join (load \"cities.csv\") on id`. With `asof`, each row gets only its nearest match.",
        )
        .example(
            r#"[{id: 1, name: "ann"}, {id: 2, name: "bo"}] | join [{id: 2, city: "Oslo"}] on id"#,
            "2\tbo\tOslo\n",
        ),
    Help::new(STAGE, "union", "union SOURCE [with fill = true]")
        .summary("Appends the rows of another source, keeping duplicates. With `fill`, a field that one side lacks is null.")
        .example(r#"["a", "b"] | union ["a"]"#, "a\nb\na\n"),
    Help::new(STAGE, "repeat", "repeat N as NAME ( PIPELINE ) [until stable | until CONDITION]")
        .summary("Runs a pipeline several times. The result of each round is the input of the next round.")
        .example("[{n: 1}] | repeat 3 as prev (prev | set n = n * 2)", "8\n"),
    Help::new(STAGE, "stream", "stream [PROGRAM, …] or stream mapper […] reducer […] [into N]")
        .summary("Pipes the rows through a program, or runs a Hadoop Streaming job.")
        .example(r#"["b", "a"] | stream ["sort"]"#, "a\nb\n"),
    Help::new(
        STAGE,
        "partition",
        "partition by EXPR % N, by match …, by EXPR into N, into N or by each FIELD",
    )
    .summary("Chooses the output part that each row goes to.")
    .example("range(1, 5) | partition by n % 2 | store \"parts\"\nload \"parts/part-m-00001\"", "1\n3\n"),
    Help::new(STAGE, "store", "store PATH [as FORMAT] [with option = value, …] [overwrite or append]")
        .summary("Writes the rows to a folder of parts, as Hadoop does, or to one file. The path \"-\" prints them.")
        .example(
            "[\"a b a\"] | split | count | store \"counts\"\nload \"counts/part-r-00000\"",
            "a\t2\nb\t1\n",
        ),
    Help::new(STAGE, "plot", "plot [bars | lines | histogram] [VALUE, …] [by X] [per SERIES] [into PATH] [with option = value, …]")
        .summary("Draws the rows in the terminal, or into an SVG file. It chooses what you leave out.")
        .example(r#"["a b a"] | split | count | plot with width = 18"#, "count by key\na  2 │████████████\nb  1 │██████\n"),
    Help::new(STAGE, "expect", "expect SOURCE [with order = false, tolerance = 1e-9]")
        .summary("Compares the rows with SOURCE. If they differ, it fails and shows the difference.")
        .example("range(1, 3) | expect [{n: 1}, {n: 2}]", ""),
];
