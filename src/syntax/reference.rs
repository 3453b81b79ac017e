//! What each source, statement and stage does. Help, completion, messages and the book all read this.

/// The reference entry of a source, statement or stage.
#[derive(Clone, Copy, Debug)]
pub struct StageHelp {
    pub name: &'static str,
    pub usage: &'static str,
    pub summary: &'static str,
    /// A complete script that needs no input file. Some examples write a file, so run them in an empty
    /// folder.
    pub example: &'static str,
    /// What the example prints into a pipe.
    pub output: &'static str,
}

impl StageHelp {
    /// Whether this is written after a `|`, and not at the start of a statement.
    pub fn follows_pipe(&self) -> bool {
        !matches!(self.name, "load" | "range" | "let" | "param" | "fn")
    }
}

pub(super) fn help_for(name: &str) -> Option<&'static StageHelp> {
    STAGES.iter().find(|stage| stage.name == name)
}

pub(super) fn stage_names<'a>() -> impl Iterator<Item = &'a str> {
    STAGES.iter().filter(|stage| stage.follows_pipe()).map(|stage| stage.name)
}

/// The sources and statements, then the stages that work row by row, across rows, and at the end.
pub const STAGES: &[StageHelp] = &[
    StageHelp {
        name: "load",
        usage: "load PATH [as FORMAT] [with option = value, …]",
        summary: r#"Reads a file, a folder, a glob, a list of these, or "-" for standard input."#,
        example: r#"["to be", "or not"] | store "lines.txt"
load "lines.txt" | map line_number, line"#,
        output: "1\tto be\n2\tor not\n",
    },
    StageHelp {
        name: "range",
        usage: "range(START, END)",
        summary: "Gives the field `n`, from START up to but not including END.",
        example: "range(1, 4)",
        output: "1\n2\n3\n",
    },
    StageHelp {
        name: "let",
        usage: "let NAME = PIPELINE or EXPR",
        summary: "Names rows or a value.",
        example: r#"let words = ["a b a"] | split
words | count"#,
        output: "a\t2\nb\t1\n",
    },
    StageHelp {
        name: "param",
        usage: "param NAME [= DEFAULT]",
        summary: "Declares a value that `-p NAME=VALUE` sets.",
        example: "param limit = 2\nrange(1, 10) | take limit",
        output: "1\n2\n",
    },
    StageHelp {
        name: "fn",
        usage: "fn NAME(a, b) = EXPR",
        summary: "Defines a function.",
        example: "fn double(x) = x * 2\nrange(1, 3) | map twice = double(n)",
        output: "2\n4\n",
    },
    StageHelp {
        name: "split",
        usage: "split [FIELD] [on] [SEPARATOR] [as NAME]",
        summary: "Makes a row of each piece of a text, and makes that piece the key.",
        example: r#"["to be", "or not"] | split"#,
        output: "to\nbe\nor\nnot\n",
    },
    StageHelp {
        name: "fields",
        usage: "fields a, b: number, _, ...rest [from FIELD] [on SEPARATOR]",
        summary: "Cuts a line into named fields.",
        example: r#"["ann,31", "bo,27"] | fields name, age: number on ",""#,
        output: "ann\t31\nbo\t27\n",
    },
    StageHelp {
        name: "parse",
        usage: "parse [FIELD with] /(?<name>…)/",
        summary: "Makes a field of each named group of a regex.",
        example: r#"["GET /home"] | parse /(?<verb>\w+) (?<page>\S+)/"#,
        output: "GET\t/home\n",
    },
    StageHelp {
        name: "where",
        usage: "where CONDITION",
        summary: "Keeps the rows for which the condition holds.",
        example: "range(1, 7) | where n % 3 == 0",
        output: "3\n6\n",
    },
    StageHelp {
        name: "map",
        usage: "map a, b = EXPR, …",
        summary: "Keeps only the fields that it names or computes.",
        example: "range(1, 4) | map square = n * n",
        output: "1\n4\n9\n",
    },
    StageHelp {
        name: "set",
        usage: "set a = EXPR, … [per KEY, …]",
        summary: "Adds or replaces fields. An aggregate gives every row its group's result.",
        example: "range(1, 3) | set square = n * n",
        output: "1\t1\n2\t4\n",
    },
    StageHelp {
        name: "drop",
        usage: "drop FIELD, …",
        summary: "Removes fields.",
        example: r#"[{name: "ann", age: 31}] | drop age"#,
        output: "ann\n",
    },
    StageHelp {
        name: "explode",
        usage: "explode LIST as NAME",
        summary: "Makes a row of each element of a list.",
        example: r#"range(1, 2) | explode ["x", "y"] as tag"#,
        output: "1\tx\n1\ty\n",
    },
    StageHelp {
        name: "emit",
        usage: "emit KEY[, VALUE]",
        summary: "Makes the classic pair of `key` and `value`, which is 1 by default.",
        example: r#"["ant", "bee", "wasp"] | emit len(line), 1 | sum"#,
        output: "3\t2\n4\t1\n",
    },
    StageHelp {
        name: "try",
        usage: "try STAGE",
        summary: "Drops the rows on which the stage fails, and reports how many.",
        example: r#"["a 1", "broken", "b 2"] | try fields name, n"#,
        output: "a\t1\nb\t2\n",
    },
    StageHelp {
        name: "reduce",
        usage: "reduce a = EXPR, … [by KEY, … | overall]",
        summary: "Makes a row of each group, from aggregates, sorted by key.",
        example: r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | reduce rows = count(), total = sum(n) by k"#,
        output: "a\t2\t4\nb\t1\t2\n",
    },
    StageHelp {
        name: "count",
        usage: "count [EXPR] [by KEY, … | overall]",
        summary: "Counts the rows of each group, or those where EXPR is not null.",
        example: r#"["to be or not to be"] | split | count"#,
        output: "be\t2\nnot\t1\nor\t1\nto\t2\n",
    },
    StageHelp {
        name: "sum",
        usage: "sum [EXPR] [by KEY, … | overall]",
        summary: "Adds up each group's values, exactly.",
        example: r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | sum n by k"#,
        output: "a\t4\nb\t2\n",
    },
    StageHelp {
        name: "min",
        usage: "min [EXPR] [by KEY, … | overall]",
        summary: "Finds each group's smallest value.",
        example: r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | min n by k"#,
        output: "a\t1\nb\t2\n",
    },
    StageHelp {
        name: "max",
        usage: "max [EXPR] [by KEY, … | overall]",
        summary: "Finds each group's largest value.",
        example: r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | max n by k"#,
        output: "a\t3\nb\t2\n",
    },
    StageHelp {
        name: "avg",
        usage: "avg [EXPR] [by KEY, … | overall]",
        summary: "Finds each group's mean.",
        example: "range(1, 5) | avg n",
        output: "2.5\n",
    },
    StageHelp {
        name: "scan",
        usage: "scan a = EXPR, … [per KEY, …]",
        summary: "Adds aggregates over the rows so far; `lag(x)` looks back.",
        example: "range(1, 4) | scan total = sum(n)",
        output: "1\t1\n2\t3\n3\t6\n",
    },
    StageHelp {
        name: "distinct",
        usage: "distinct [FIELD, …]",
        summary: "Keeps one of each different row, sorted.",
        example: r#"["b", "a", "b"] | distinct"#,
        output: "a\nb\n",
    },
    StageHelp {
        name: "sort",
        usage: "sort by EXPR [desc], …",
        summary: "Sorts the rows. Equal ones keep their order.",
        example: "range(1, 4) | sort by n desc",
        output: "3\n2\n1\n",
    },
    StageHelp {
        name: "take",
        usage: "take N [per KEY, …]",
        summary: "Keeps the first N rows, or the first N of each group.",
        example: "range(1, 100) | take 2",
        output: "1\n2\n",
    },
    StageHelp {
        name: "top",
        usage: "top N by EXPR [per KEY, …]",
        summary: "Keeps the N rows with the largest values, largest first.",
        example: r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: "a", n: 3}] | top 1 by n per k"#,
        output: "a\t3\nb\t2\n",
    },
    StageHelp {
        name: "join",
        usage: "[left|full|semi|anti|cross] join SOURCE [on KEY, … | on a == b]",
        summary: "Pairs each row with the rows of another source that match it.",
        example: r#"[{id: 1, name: "ann"}, {id: 2, name: "bo"}] | join [{id: 2, city: "Oslo"}] on id"#,
        output: "2\tbo\tOslo\n",
    },
    StageHelp {
        name: "union",
        usage: "union SOURCE",
        summary: "Appends the rows of another source, keeping duplicates.",
        example: r#"["a", "b"] | union ["a"]"#,
        output: "a\nb\na\n",
    },
    StageHelp {
        name: "repeat",
        usage: "repeat N as NAME ( PIPELINE ) [until stable | until CONDITION]",
        summary: "Runs a pipeline on its own result, again and again.",
        example: "[{n: 1}] | repeat 3 as prev (prev | set n = n * 2)",
        output: "8\n",
    },
    StageHelp {
        name: "stream",
        usage: "stream [PROGRAM, …] or stream mapper […] reducer […] [into N]",
        summary: "Pipes the rows through a program, or runs a Hadoop Streaming job.",
        example: r#"["b", "a"] | stream ["sort"]"#,
        output: "a\nb\n",
    },
    StageHelp {
        name: "partition",
        usage: "partition by EXPR % N, by match …, by EXPR into N, into N or by each FIELD",
        summary: "Chooses the output part that each row goes to.",
        example: r#"range(1, 5) | partition by n % 2 | store "parts"
load "parts/part-m-00001""#,
        output: "1\n3\n",
    },
    StageHelp {
        name: "store",
        usage: "store PATH [as FORMAT] [with option = value, …] [overwrite or append]",
        summary: "Writes the rows to a folder of parts, as Hadoop does, or to one file.",
        example: r#"["a b a"] | split | count | store "counts"
load "counts/part-r-00000""#,
        output: "a\t2\nb\t1\n",
    },
    StageHelp {
        name: "expect",
        usage: "expect SOURCE [with order = false, tolerance = 1e-9]",
        summary: "Fails, showing the difference, unless the rows are the same.",
        example: "range(1, 3) | expect [{n: 1}, {n: 2}]",
        output: "",
    },
];
