//! Tables as people save them. Each is read from a plain file under every setting, compressed, and from
//! standard input, and every cure that an error prints is taken from the message and applied.

mod common;

use std::fs::{self, File};
use std::io::Write;

use common::{Folder, Run, SETTINGS};

const NO_FLAGS: &[&str] = &[];

/// One table, saved in several ways.
struct Saved {
    folder: Folder,
    format: &'static str,
    text: String,
}

fn csv(text: &str) -> Saved {
    Saved::new("csv", text)
}

fn tsv(text: &str) -> Saved {
    Saved::new("tsv", text)
}

impl Saved {
    fn new(format: &'static str, text: &str) -> Self {
        let folder = Folder::new();
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        folder.write("in.gz", packed.finish().unwrap());
        folder.write("in", text);
        Self { folder, format, text: text.chars().take(300).collect() }
    }

    /// The runs of a script whose first `load` gets a path and a format, and then the options.
    fn runs(&self, script: &str, options: &str) -> Vec<Run> {
        let with = if options.is_empty() { String::new() } else { format!("with {options}") };
        let script =
            |path: &str| script.replacen("load", &format!("load \"{path}\" as {} {with}", self.format), 1);
        let plain = self.folder.path().join("in");
        let is_large = fs::metadata(&plain).unwrap().len() > 100_000;
        let settings =
            if is_large { &[&["--split-size", "70k", "--no-optimize"][..]] } else { &SETTINGS[..] };
        let mut runs: Vec<_> =
            settings.iter().map(|flags| self.folder.script(&script("in"), flags)).collect();
        runs.push(self.folder.script(&script("in.gz"), settings[settings.len() - 1]));
        runs.push(Run::of(
            self.folder.command().args(["run", "-e", &script("-")]).stdin(File::open(plain).unwrap()),
        ));
        runs
    }

    /// `expected` has spaces for tabs, and `/` between rows.
    #[track_caller]
    fn gives_with(&self, options: &str, script: &str, expected: &str) -> &Self {
        for run in self.runs(script, options) {
            let printed = run.stdout.lines().collect::<Vec<_>>().join("/").replace('\t', " ");
            assert_eq!(
                (run.status, &*printed),
                (Some(0), expected),
                "{:?} with {options}: {}",
                self.text,
                run.stderr
            );
        }
        self
    }

    #[track_caller]
    fn gives(&self, script: &str, expected: &str) -> &Self {
        self.gives_with("", script, expected)
    }

    /// The message with which the plain file is refused. All other runs must name the same cause.
    #[track_caller]
    fn refusal(&self, script: &str, cause: &str) -> String {
        let runs = self.runs(script, "");
        for run in &runs {
            assert!(run.status == Some(1) && run.complaint().contains(cause), "{:?}: {run:?}", self.text);
        }
        runs[0].complaint()
    }

    /// Checks that the script is refused, and that the cures of its message give these results, in their order.
    #[track_caller]
    fn is_cured(&self, script: &str, cause: &str, results: &[&str]) -> &Self {
        let message = self.refusal(script, cause);
        let cures = cures(&message);
        assert_eq!(cures.len(), results.len(), "{:?}: {message}", self.text);
        for (cure, expected) in cures.iter().zip(results) {
            match cure.strip_prefix("with ") {
                _ if *expected == ANOTHER_CASE => self,
                Some(options) => self.gives_with(options, script, expected),
                None => self.gives(&format!("try {script}"), expected),
            };
        }
        self
    }
}

/// For a cure whose condition, such as "if it is data", does not hold for the table.
const ANOTHER_CASE: &str = "another case";

fn cures(message: &str) -> Vec<&str> {
    let help = message.split_once("help:").unwrap().1;
    help.split('`')
        .skip(1)
        .step_by(2)
        .filter(|code| code.starts_with("with ") || *code == "try load")
        .collect()
}

#[test]
fn notes_above_a_table_are_passed_over() {
    for notes in [
        "Trees\n",
        "Old trees,,\n",
        "Trees,,\n,,\n",
        "Trees of the north, counted in May, by Ann, for Bo\n",
        "Trees\nCounted in May\n\n",
        "\"Source\",\"Tree census\",\n\n\"Updated\",\"2024-01-05\",\n\n",
        "Source,Tree census,\nYear,2024,\n,,\n",
        "# Exported: May 1, 2024, noon\n# Source: park\n",
        "#generated\n",
        &"A line of the licence\n".repeat(20),
    ] {
        csv(&format!("{notes}tree,site,n\nash,hill,1\nelm,vale,2\n"))
            .gives("load | map tree, n", "ash 1/elm 2");
    }
    for notes in ["Staff list\n\n", "Staff list,\n,\n", "# Source: office\n"] {
        csv(&format!("{notes}name,city\nAda,Oslo\nBob,Rome\n")).gives("load | map name", "Ada/Bob");
    }
    csv("Trees,,\nLand,2015,2016\nA,1,2\nB,3,4\n").gives("load | sum `2016`", "6");
    csv("Sample 4,taken on Monday, May 6\ncm-1,A\n40.5,0.25\n39.5,0.5\n").gives("load | sum A", "0.75");
    csv("# Source: office\nname\nAda\n").gives("load", "Ada");
    tsv("Trees\n\ntree\tn\nash\t1\n").gives("load", "ash 1");
    csv("\u{feff}\"Source\",\"Census\",\r\n\r\n\"Land\",\"Code\",\"2015\",\"2016\",\r\n\"Ash\",\"AS\",\"10\",\"\",\r\n")
        .gives("load | reduce a = count(`2015`), b = count(`2016`)", "1 0");
}

#[test]
fn ordinary_headers_are_taken() {
    for table in [
        ",2015,2016\nash,1,2\nelm,3,4\n",
        ",2015,2016\nash,1999,2001\nelm,1980,2020\n",
        "2015,2016\n1,2\n3,4\n",
        ",2020\nash,5\nelm,6\n",
        "Land,2020\nash,5\nelm,6.5\n",
        "Land,2020\nash,5000000\nelm,67000\n",
        ",name\n0,ash\n1,elm\n",
        "name, city\n\nann,Rome\nbob,Oslo\n",
        "name, city\n,\nann,Rome,\nbob,Oslo,\n",
        "name, age\n\nann,3\nbob,4\n",
        "Land,2016,2015,2014\nash,5,1,2\nelm,6,3,4\n",
        ",0,1\n0,5,6\n1,7,8\n",
        "Land,1/22/20,1/23/20\nash,5,6\nelm,7,8\n",
        "id,1,2\n1,5,6\n2,7,8\n",
        "\"id\",\"1\"\n\"a\",5\n\"b\",7\n",
        "name,,age\nAda,x,4\nBob,y,6\n",
        "#tag,user\n#rust,ann\n#go,bob\n",
        "#tag,user\nrust,ann,\ngo,bob,\n",
        "# id,n\n1,2\n3,4\n",
        "# of items,name\n1,ann\n3,bob\n",
        "#tag\nrust\ngo\n",
        "name,age\n\nAda,3\nBob,4\n",
        "name,city\n\nAda,Oslo\nBob,Rome\n",
        "name,age\r\r\nAda,unknown\r\r\nBob,4\r\r\n",
        "name,age\nAda,forty\nBob,4\n",
        "zip,phone\nK1A 0B1,555-0100\n10001,5550101\n",
        "size,weight\nlarge,heavy\n1,2\n",
        "name, age\nAda, 3\nBob, 4\n",
        "ICD10,name\nA01,typhoid\nB05,measles\n",
        "Q1,Q2\n1,2\n3,4\n",
        "id1,v1,v2\nid091,15,2.5\nid007,3,4.5\n",
    ] {
        csv(table).gives("load | count", "2");
    }
}

#[test]
fn a_row_of_data_is_never_the_header() {
    for table in [
        "5.2,3.6,oak\n4.1,2.2,elm\n6.0,1.9,ash\n",
        "2024-01-01,5\n2024-01-02,6\n2024-01-03,7\n",
        "1 Jan 2024,rain\n2 Feb 2024,sun\n3 Mar 2024,snow\n",
        "ann,1990\nbob,1985\ncy,2001\n",
        "ann,1990,2010\nbob,1985,2005\ncy,2001,2020\n",
        "a,1,2,3\nb,4,5,6\nc,9,9,9\n",
        "tea;1,50\ncake;2,25\njam;3\n",
        "tea,$1.50\ncake,$2\njam,$3\n",
        "n/a,5\n1,6\n2,7\n",
        ",5\na,6\nb,7\n",
        "u17,red\nu18,blue\nu200,red\n",
        "u17,a5,3\nu18,7,4\nu200,9,5\n",
        "ann@a.org,Oslo\nbob@b.org,Rome\ncy@c.org,Lima\n",
        "ann,true\nbob,false\ncy,true\n",
        "10.0.0.1,GET\n10.0.0.2,PUT\n10.0.0.3,GET\n",
        "Readings\n\n1,2\n3,4\n5,6\n",
        "7\n8\n9\n",
        "AB-123,Oslo\nCD-4,Rome\nEF-56,Lima\n",
        "1.5 kg,oak\n5 kg,elm\n7 kg,ash\n",
        "rent,2000\nfood,350\nfuel,90\n",
        "ann,1999\nbob,2300\ncy,900\n",
        "Oslo,1900,2050\nRome,150,300\nLima,20,30\n",
        "oak,5.2\nelm,n/a\nash,\n",
        "1,,x\n2,a,y\n3,b,z\n",
        "rent,1975\nfood,320\nbus,45\n",
        "rent,1975\nfood,120\nbus,45\n",
        "rent,2020\nfood,320\nbus,45\n",
        "flat;rent;2024\nshop;food;3,5\ncity;bus;45\n",
        "ann,,\nbob,3,4\ncy,5,6\n",
        "ann,Rome,\nbob,Oslo,2024-01-01\ncy,Lima,2024-01-02\n",
        "ann,NA,n/a\nbob,3,4\ncy,5,6\n",
    ] {
        csv(table).is_cured("load | count", "looks like data", &["3", "2"]);
    }
}

#[test]
fn two_possible_headers_are_refused() {
    let doubt = "the header could be this row";
    csv("name,,\nAda,Oslo,NO\nBob,Rome,IT\nCy,Lima,PE\n").is_cured("load | count", doubt, &["2", "3"]);
    for header in ["name,,", "Name,,", "first name,,"] {
        csv(&format!("{header}\nann,Rome,absent\nbob,Oslo,4\ncy,Lima,5\n")).is_cured(
            "load | count",
            doubt,
            &["2", "3"],
        );
    }
    csv("Sales, 2024\n\nshop,city\nash,Rome\nelm,Oslo\n").is_cured("load | count", doubt, &["2", "3"]);
    csv("#tag\nrust,ann\ngo,bob\n").refusal("load | count", doubt);
    csv("name,\nAda,Oslo\nBob,Rome\n").is_cured("load | count", doubt, &["1", "2"]);
    csv("Who,,What,\na,b,c,d\nx,y,1,2\n").is_cured("load | count", doubt, &["1", "2"]);
    csv("Sales, 2024\nitem,n\nfig,1\npear,2\n").is_cured("load | count", doubt, &["2", "3"]);
    csv("Source,Census\nUpdated,2024-01-05\n\nitem,n\nfig,1\npear,2\n").is_cured(
        "load | count",
        doubt,
        &["2", "4"],
    );
    csv("Staff list\n\nname\nAda\nBob\n").is_cured("load | count", doubt, &["2", "3"]);
    csv("id,age,a,b\nx,forty\ny,5\nz,6\n").is_cured("load | count", doubt, &["2", "3"]);
}

#[test]
fn a_header_that_is_one_short_is_refused() {
    csv("web,shop\nvisit,10,4\nbuy,3,1\n").is_cured("load | sum shop", "the header has 2", &["5"]);
    tsv("\"web\"\t\"shop\"\n\"visit\"\t10\t4\n").is_cured("load | sum shop", "the header has 2", &["4"]);
    csv(&format!("a,b,\n{}1,2,3\n", "1,2,\n".repeat(50))).is_cured("load | count", "has no name", &["51"]);
    csv("a;b,c\nx;y,z\n").is_cured("load", "could separate", &["x y,z", "x;y z"]);
}

#[test]
fn units_are_no_data() {
    for units in [",kg", ",(tonnes)", ",-", ",people"] {
        let table = csv(&format!("item,weight\n{units}\nfig,1.5\npear,2\n"));
        table.is_cured("load | count", "units", &["2", "2", "3"]);
        table.gives("load | where item != null | sum weight", "3.5");
    }
    csv("time,speed\ns,m/s\n1,2\n3,4\n").is_cured("load | count", "units", &["2", "2", "3"]);
    for (table, all_rows) in [
        (",v,v\n,sum,max\nr,,\na,3,2\nb,7,4\n", "4"),
        (",v,v\nc,x,y\nr,,\na,3,2\nb,7,4\n", "4"),
        (",,v,v\n,,sum,sum\n,,x,y\nr,s,,\na,p,3,2\nb,q,7,4\n", "5"),
    ] {
        csv(table).is_cured("load | count", "more names", &["2", "2", all_rows]);
    }
    csv("item,weight\n,NA\nfig,1.5\npear,2\n").gives("load | count", "3");
}

#[test]
fn totals_and_notes_below_a_table_are_refused() {
    for ending in [
        "Total,,60.4",
        "Total,,60",
        "TOTAL:,,60.40\r\n\r\n",
        "\"Grand Total\",\"\",\"60.4\"\n,,\n,,\n",
        "Total général,,60.4\nSource: office,,\n",
        "All,all,60.4\n",
        "total,-,60.4\n",
        ",,60.4\n",
        ",Total,60.4\n",
        "合计,,60.4\n",
        "Итого,,60.4\n",
        "Total,,999\n",
        "Total,60.4\n",
        "Total,,60.4\nAverage,,20.1\n",
        "\nTotal,,60.4\n\nCounted by Ann\n",
        ",,\nNote: amounts include tax,,\n",
        ",,\nProvisional,,\n",
        "* provisional figures,,\n",
        "Source: office, 2024\n",
        "Source:,Census office,\n",
        "\"Notes: the first,\nand the second\",,\n",
        "All of these were counted by hand in May,,\n",
        "(3 rows)\n",
        "*provisional,,\n",
        "1) provisional,,\n",
        "(a) Provisional Figures,,\n",
        "End of report,,\n",
        "Total: 3,,\n",
        "\nLast updated,2024-01-05,\nChecked by,Ann,\n",
        ",,\n,,\nData from database: Forests,,\nLast Updated: 01/05/2024,,\n",
        "**Total**,,60.4\n",
        "Sub-total,,60.4\n",
        "Total,,\n",
        "1 Provisional figures,,\n2 Revised,,\n",
        "1. Revised,,\n",
        "1 Revised in 2020,,\n",
        "¹ Estimate,,\n",
    ] {
        let table = csv(&format!("tree,site,n\nash,hill,10.1\nelm,vale,20.1\noak,hill,30.2\n{ending}"));
        let script = "load | reduce rows = count(), n = sum(n)";
        table.is_cured(script, "not data", &["3 60.4", ANOTHER_CASE]);
        table.gives(&format!("try {script}"), "3 60.4");
    }
    csv("k,n\na,1\nb,2\nTotal,3\n").is_cured("load | sum n", "line 4", &["3", "6"]);
    csv("k,share\na,33\nb,33\nc,33\nTotal,100\n").is_cured("load | sum share", "a total", &["99", "199"]);
    csv("k,n\na,\"1,200\"\nb,\"$2,034\"\nTotal,\"3,200\"\n").is_cured("load | count", "a total", &["2", "3"]);
    csv("k,share\na,0.3\nb,0.3\nc,0.3\nTotal,1.0\n").is_cured("load | sum share", "a total", &["0.9", "1.9"]);
    csv("k,n\na,1\nb,5\nAverage,3\n").is_cured("load | sum n", "a total", &["6", "9"]);
    csv("a,b,c,k\n1,1,1,x\n2,3,4,y\n3,4,5,Total\n").is_cured("load | sum a", "a total", &["3", "6"]);
    csv("year,n\n2020,5\n2021,6\nTotal,99\n").is_cured("load | sum n", "a total", &["11", "110"]);
    csv("day,n\n2024-01-01,5\nConfidential,\n").is_cured("load | count", "a note", &["1", "2"]);
    tsv("k\tn\na\t1\nb\t2\nSum\t3\n\t\n").is_cured("load | sum n", "a total", &["3", "6"]);
}

#[test]
fn a_label_may_have_other_words_and_marks() {
    for label in [
        "Grand Total 2024",
        "Grand total (all shops)",
        "Sub Total North",
        "East Total:",
        "2024 total:",
        "Report Totals",
        "Total¹",
        "Total1",
        "== TOTAL ==",
        "- Total -",
        "Gesamtsumme",
        "Summe²",
        "2023 Total 2024",
        "\"Net, total (EUR)\"",
    ] {
        csv(&format!("shop,n\nash,10\nelm,20\n{label},30\n")).is_cured(
            "load | sum n",
            "a total",
            &["30", "60"],
        );
    }
}

#[test]
fn a_last_row_need_not_add_up() {
    for ending in [
        "oak,\nTotal,37",
        "oak,<5\nTOTAL,33",
        "oak,..\nGrand Total,25",
        "oak,5\nTotal,..",
        "oak,60\nAll,27.5",
        "oak,5\n\nRecords:,3",
        "oak,5\nChecked:,3",
        "oak,5\n\nRow count,3",
        "oak,5\n\nTotal rows,3",
    ] {
        csv(&format!("shop,n\nash,10\nelm,20\n{ending}\n")).is_cured("load | count", "not data", &["3", "4"]);
    }
    csv("r,x,y,All\na,1.0,2.0,1.5\nb,3.0,4.0,3.5\nAll,2.0,3.0,2.5\n").is_cured(
        "load | count",
        "a total",
        &["2", "3"],
    );
}

#[test]
fn a_label_after_numbers_is_found_in_a_file_of_any_size() {
    for count in [150, 300, 60_000] {
        let rows: String = (1..=count).map(|id| format!("{id},2024-01-01,1,ash,2\n")).collect();
        let table = csv(&format!("id,date,qty,shop,n\n{rows}9999,2024-01-31,,Total,{}\n", 2 * count));
        table.refusal("load | sum n", "a total");
        table.gives("try load | count", &count.to_string());
    }
}

#[test]
fn a_repeated_header_is_no_data() {
    for file in
        ["shop,n\nash,1\n", "\u{feff}\"shop\",\"n\"\r\n\"ash\",1\r\n", "name,city\nann,Rome\n", "n\n1\n"]
    {
        csv(&file.repeat(3)).is_cured("load | count", "a repeated header", &["3", "5"]);
    }
    csv("word\na\nword\nb\n").gives("load | count", "3");
    csv("word,kind\nred,colour\nword,kind\n").gives("load | count", "2");
    csv("word,kind\nsword,kind\nred,colour\n").gives("load | count", "2");
}

#[test]
fn totals_among_the_rows_are_refused() {
    for rows in [
        "Total,,100\neast,a,10\neast,b,20\nwest,a,30\nwest,b,40\n",
        "east,a,10\neast,b,20\nTotal,,100\nwest,a,30\nwest,b,40\n",
        "east,a,10\nAll,all,100\neast,b,20\nwest,a,30\nwest,b,40\n",
        "east,a,10\neast,b,20\nSubtotal,,30\nwest,a,30\nwest,b,40\nSubtotal,,70\nTotal,,100\n",
        "east,a,10\neast,b,20\nEast Total,,30\nwest,a,70\nWest Total,,70\nGrand Total,,100\n",
        "east,a,10\neast,b,20\neast,All,30\nwest,a,30\nwest,b,40\nwest,All,70\n",
        "east,Total,30\neast,a,10\neast,b,20\nwest,Total,70\nwest,a,30\nwest,b,40\n",
        "east,a,10\neast,b,20\neast,,30\nwest,a,30\nwest,b,40\nwest,,70\n",
        "east,a,10\neast,b,20\neast,,30\nwest,a,70\nwest,,70\n,,100\n",
        "east,a,10\neast,b,20\n,,30\nwest,a,30\nwest,b,40\n,,70\n",
        "east,a,10\neast,b,20\nNote: the west is new,,\nwest,a,30\nwest,b,40\n",
    ] {
        csv(&format!("region,shop,n\n{rows}")).is_cured("load | sum n", "not data", &["100", ANOTHER_CASE]);
    }
}

#[test]
fn rows_that_only_look_like_totals_or_notes_are_data() {
    for table in [
        "firm,n\nShell,10\nBP,12\nTotal,15\n",
        "firm,n\nShell,10\nTotal,10\nBP,12\n",
        "firm,n\nTotal,9\nShell,10\nBP,12\n",
        "film,n\nUp,1\nCars,1\nTotal Recall,7\n",
        "term,n\nall,1\nsum,1\ntotal,5\n",
        "word,count\na,1\nb,1\ntotal,2\n",
        "k,n\na,1\nb,2\n,4\n",
        "id,name,n\n1,a,1\n2,b,2\n3,,3\n",
        "name,n\nAda,1\nBob,2\nCy Young,\n",
        "film,year\nUp,2009\nCars,2006\nThe Good the Bad and the Ugly,\n",
        "zip,phone\n10001,1\n94105,2\nK1A 0B1,\n",
        "id,n\n1,1\n2,2\nx,\n",
        "grade,n\nAverage,5\nGood,5\nAverage,5\n",
        "tag,n\n#a,1\n*,2\n#b,\n",
        "rank,firm,n\n1,Shell,380\n2,BP,240\n3,Total,210\n",
        "firm,rank,n\nShell,1,380\nBP,2,240\nTotal,3,210\n",
        "rank,firm,n\n3,Total,210\n2,BP,240\n1,Shell,380\n",
        "id,title,year\n1,Alien,1979\n2,Heat,1995\n3,Total Recall,1990\n",
        "id,title\n1,Alien\n2,Heat\n3,All About Eve\n",
        "rank,team,n\n1,Ireland,92\n2,France,90\n3,All Blacks,88\n",
        "task,hours\nbuy milk,1\nCall the plumber about the sink,\npay rent,2\n",
        "date,n\n2024-01-01,5\n2024-01-02,-5\n,0\n",
        "film,n\nUp,1\n3 Idiots,\nCars,2\n",
        "street,n\n12 Elm Road,1\n4 Ash Lane,2\n7 Oak Way,\n",
        "answer,n\nSome,3\nNone,5\nAll,4\n",
        "field,n\nAge:,3\nSize:,5\nWeight:,4\n",
        "region,shop,n\neast,a,1\neast,b,2\neast,,7\n",
        "name,n\nann,3\nbob,4\n\ncy,5\n",
        "topic,n\nNote: buy milk,1\nSource code,2\nNotes,3\n",
    ] {
        csv(table).gives("load | count", "3");
    }
    csv("rank,firm,n\n1,Shell,380\n2,BP,240\n3,Total,210\n4,Eni,90\n").gives("load | count", "4");
    csv("k,n\na,1\nb,2\n,3\nc,4\n").gives("load | sum n", "10");
    csv("k,n\na,1\nb,1\ntotal,2\nzoo,9\n").gives("load | sum n", "13");
}

#[test]
fn a_script_may_drop_the_row_itself() {
    let table = csv("k,n\na,1\nb,2\nTotal,3\nSource: office\n");
    table.gives("load | where k != \"Total\" and not starts_with(k, \"Source\") | sum n", "3");
    table.gives("load | map name = lower(k), n | where n != null | where name != \"total\" | sum n", "3");
    table.gives("load | where line_number < 4 | count", "2");
    table.gives("load | take 2 | sum n", "3");
    table.refusal("load | where k != \"a\" | sum n", "line 4");
    table.refusal("load | where k != \"Total\" | count", "line 5");
    let script = "let rows = load \"in\" as csv\nrows | where k in [\"a\", \"b\"] | sum n";
    assert_eq!(table.folder.script(script, NO_FLAGS).printed(), "3\n");
}

#[test]
fn footer_counts_rows_from_the_end() {
    let table = csv("k,n\ra,1\rb,2\r\r\"c\rd\",4\r\r,\r");
    for (rows, sum) in [(0, "7"), (1, "3"), (2, "3"), (3, "1")] {
        table.gives_with(&format!("footer = {rows}"), "load | sum n", sum);
    }
    let folder = Folder::new();
    folder.write("in.csv", "k,n\na,1\nb,2\nTotal,3\nSource: office,\n");
    let message =
        folder.script("load \"in.csv\" with footer = 1, header = true | sum n", NO_FLAGS).complaint();
    assert_eq!(cures(&message)[0], "with footer = 2");
    assert_eq!(folder.script("load \"in.csv\" as text with footer = 3", NO_FLAGS).printed(), "k,n\na,1\n");

    // Cutting every file short would lose a row of the second.
    folder.write("other.csv", "k,n\nc,4\n");
    assert_eq!(cures(&folder.script("load \"*.csv\" | sum n", NO_FLAGS).complaint())[0], "try load");
    assert_eq!(folder.script("try load \"*.csv\" | sum n", NO_FLAGS).printed(), "7\n");
    for path in ["other.csv", "*.csv"] {
        let message = folder.script(&format!("load \"{path}\" with footer = 2"), NO_FLAGS).complaint();
        assert!(message.contains("other.csv") && message.contains("even its header"), "{message}");
    }
}

#[test]
fn large_files_are_judged_as_small_ones_are() {
    let (count, site) = (12_000, "x".repeat(100));
    let rows: String = (0..count).map(|row| format!("tree {row},{site},{}\n", row % 5)).collect();
    let table = csv(&format!("tree,site,n\n{rows}Total,{site},{}\nSource: office,,\n", 2 * count));
    let message = table.refusal("load | sum n", "line 12002");
    table.gives_with(&cures(&message)[0][5..], "load | sum n", "24000");
    csv(&format!("tree,site,n\n{rows},,24000\n")).gives("try load | sum n", "24000");
    csv(&format!("tree,site,n\n{rows}tree,site,n\nash,,1\n\nRecords:,12001,\n1 Revised,,\n"))
        .gives("try load | count", "12001");
    csv(&format!("tree,site,n\nTotal,,24000\n{rows}")).gives("try load | sum n", "24000");
    csv(&format!("tree,site,n\n{rows}Total,{site},4\n,,3\nAll,,1\n")).gives("load | sum n", "24008");
}

#[test]
fn a_late_total_is_found_among_rows_of_one_shape() {
    let site = "x".repeat(100);
    for (first, line_break) in [("tree", "\n"), ("17", "\r\n"), ("\"tree\"", "\n")] {
        let rows = format!("{first},{site},2{line_break}").repeat(12_000);
        for extra in [
            "Summe,,24000",
            "\"Gesamt\",,24000",
            " ИТОГО,,24000",
            "合计,,24000",
            ",,24000",
            "Source: office,,",
        ] {
            csv(&format!("tree,site,n{line_break}{rows}{extra}{line_break}{first},{site},1{line_break}"))
                .gives("try load | reduce rows = count(), n = sum(n)", "12001 24001");
        }
    }
}

#[test]
fn check_reads_only_the_top_of_a_file() {
    let folder = Folder::new();
    folder.write("in.csv", format!("k,n\n{}Total,5000\n", "a,1\n".repeat(5000)));
    folder.write("job.mr", "load \"in.csv\" | sum n");
    // A terabyte that takes no room, and that nobody could read in time.
    File::options().write(true).open(folder.path().join("in.csv")).unwrap().set_len(1 << 40).unwrap();
    folder.run(&["check", "job.mr"]).printed();
}

#[test]
fn stored_tables_load_back_whole() {
    for rows in [
        r#"[{k: "A", n: 1}, {k: "B", n: 2}, {k: "Total", n: 3}]"#,
        r#"[{k: "a", n: 1}, {k: "b", n: 2}, {k: null, n: 3}]"#,
        r#"[{k: "a", n: 1}, {k: "Note: this is data", n: null}]"#,
        r#"[{k: null, n: "kg"}, {k: "a", n: "1"}, {k: "b", n: "2"}]"#,
        r#"[{k: "1.100", n: "2,40"}, {k: "25", n: "3,50"}]"#,
        r#"[{k: " a ", n: "b\u{a0}"}, {k: "\"Lee, Ann\"", n: "\"5\"\" nail\""}]"#,
        r#"[{c1: "c2", `2015`: 2016}, {c1: "c3", `2015`: 2017}]"#,
        r##"[{`#tag`: "#a", `2015`: 1}, {`#tag`: "#b", `2015`: 2}]"##,
    ] {
        for (stored, loaded) in [
            (r#""o.csv""#, "o.csv"),
            (r#""o.tsv.gz""#, "o.tsv.gz"),
            (r#""o" as csv with separator = ";""#, "o"),
            (r#""o" as tsv"#, "o/part-m-00000.tsv"),
        ] {
            let folder = Folder::new();
            let back = folder.script(&format!("{rows} | store {stored}\nload \"{loaded}\""), NO_FLAGS);
            assert_eq!(back.printed(), folder.script(rows, NO_FLAGS).printed(), "{rows} in {stored}");
        }
    }
    let folder = Folder::new();
    let script = "[{k: \"a\", `5`: 1}, {k: \"b\", `5`: 2}] | store \"o.csv\"\nload \"o.csv\" | sum `5`";
    assert_eq!(folder.script(script, NO_FLAGS).printed(), "3\n");
    let script = r#"[{k: "A", n: 1}, {k: "B", n: 2}, {k: "Total", n: 3}] | set day = 1 | partition by each day
        | store "o" as csv
        load "o" | sum n"#;
    assert_eq!(folder.script(script, NO_FLAGS).printed(), "6\n");

    // A copy is a file like any other, and a file without a header still has none.
    fs::copy(folder.path().join("o/day=1/part-m-00000.csv"), folder.path().join("copy.csv")).unwrap();
    assert!(folder.script("load \"copy.csv\" | sum n", NO_FLAGS).complaint().contains("a total"));
    let script = "load \"o\" | store \"bare.csv\" with header = false\nload \"bare.csv\"";
    assert!(folder.script(script, NO_FLAGS).complaint().contains("looks like data"));
}

#[test]
fn spaces_around_a_cell_are_not_part_of_it() {
    let rows =
        "city,n\nLyon,1\n Lyon ,2\nLyon\u{a0},4\n\u{202f}Lyon, 8 \n\" Lyon\",16\n \u{a0},32\nvoilà,64\n";
    csv(rows).gives("load | sum n by city", " Lyon 16/Lyon 15/voilà 64/ 32");
    csv(rows).gives_with("trim = false", "load | count by city | count", "7");
    tsv("city\tn\nLyon\t1\n Lyon\u{a0}\t2\n").gives("load | sum n by city", "Lyon 3");
}

#[test]
fn a_second_column_of_one_name_gets_a_number() {
    csv("a,b,a,a\n1,2,3,4\n").gives("load | map a, a_2, a_3", "1 3 4");
    csv("a,a,a_2,,c4\n1,2,3,4,5\n").gives("load | map a, a_2, a_3, c4, c4_2", "1 3 2 5 4");
}

#[test]
fn short_rows_are_filled_on_request() {
    let table = csv("id,answer,approve,reject\n1,4\n2,\"5\",y\n3\n");
    table.is_cured(
        "load | reduce a = sum(answer), b = count(approve)",
        "has 2 cells",
        &["9 1", ANOTHER_CASE],
    );
    csv("name,age\nAda Lee,3\nBob Ray\n").is_cured("load | count", "a note", &["1", "2"]);
    csv("1\n2,x\n3,y,z").gives_with("missing = null, header = false", "load", "1  /2 x /3 y z");
    let wide: Vec<_> = (0..3000).map(|column| format!("n{column}")).collect();
    csv(&format!("{}\n{}", wide.join(","), "1,2\n".repeat(1000))).gives_with(
        "missing = null",
        "load | reduce a = sum(n1), b = count(n2999)",
        "2000 0",
    );
}

#[test]
fn a_column_that_some_files_lack_is_null_there() {
    for format in ["csv", "tsv", "parquet"] {
        let folder = Folder::new();
        let store = |name: &str, row: &str| format!("[{{{row}}}] | store \"{name}.{format}\"\n");
        let files = store("in/1", "shop: \"a\", n: 1") + &store("in/2", "tip: 3, shop: \"b\", n: 2");
        folder.script(&(files + &store("later", "shop: \"c\", count: 4")), NO_FLAGS).printed();
        assert_eq!(folder.script("load \"in\"", NO_FLAGS).printed(), "a\t1\t\nb\t2\t3\n");

        let both = format!("load [\"in/1.{format}\", \"later.{format}\"]");
        let message = folder.script(&format!("{both} | sum n"), NO_FLAGS).complaint();
        let merge = message.split('`').find(|code| code.starts_with("set ")).unwrap();
        let cured = folder.script(&format!("{both} {} | {merge} | sum n", cures(&message)[0]), NO_FLAGS);
        assert_eq!(cured.printed(), "5\n");
    }
}

#[test]
fn quotes_of_other_programs_are_read_on_request() {
    for (cell, text) in [
        (r#""say \"hi\" now""#, r#"say "hi" now"#),
        (r#""a \"b\", c""#, r#"a "b", c"#),
        (r#""5\"""#, "5\""),
        (r#""a\",b""#, "a\",b"),
        (r#""\"C:\temp\\""#, "\"C:\\temp\\"),
    ] {
        let table = csv(&format!("note,n\n{cell},3\n\"x\",4\n"));
        let message = table.refusal("load", "escape");
        table.gives_with(&cures(&message)[0][5..], "load", &format!("{text} 3/x 4"));
    }
    tsv("id\titem\n1\t\"Binder, 1\"\"\"\n2\tPen\n").is_cured(
        "load | map item",
        "quotes",
        &["Binder, 1\"/Pen", "\"Binder, 1\"\"\"/Pen"],
    );
    tsv("id\titem\n1\t\"a\tb\"\n2\tPen\n").is_cured("load | count", "3 cells", &["2", ANOTHER_CASE]);
    tsv("id\titem\n1\t\"a\nb\"\n2\tPen\n").is_cured("load | count", "1 cell", &["2", ANOTHER_CASE]);
    tsv("\"id\"\t\"item\"\n\"1\"\t\"Pen\"\n").gives("load | map item", "Pen");
    tsv("id\titem\n1\t\"Yes, sir\"\n2\t5\" nail\n3\t\"Pen\"\n")
        .gives("load | map item", "\"Yes, sir\"/5\" nail/\"Pen\"");
    csv("id,item\n1,\"Big\" pen\n").is_cured("load | map item", "closing quote", &["\"Big\" pen"]);
}

#[test]
fn a_point_that_may_group_thousands_is_refused() {
    let late = format!("units;price\n1.100;2\n{}25;3,50\n", "0;1\n".repeat(60));
    for table in [
        csv("units;price\n25;310,00\n1.100;2,40\n"),
        csv("units,price\n25,\"310,00\"\n1.100,\"2,40\"\n"),
        tsv("units\tprice\n25\t310,00\n1.100\t2,40\n"),
        csv("units;price\n25;3\n1.100;2\n"),
        csv(&late),
    ] {
        table.is_cured("load | sum units", "thousands", &["1125", "26.1"]);
    }
    csv("x;price\n0.25;310,00\n1.100;2,40\n").gives("load | sum x", "1.35");
    csv("x;y\n25;0.5\n1.100;2\n").gives("load | sum x", "26.1");
    csv("x,y\n25,1\n1.100,2\n").gives("load | sum x", "26.1");
}

#[test]
fn json_may_hold_special_floats_and_half_an_emoji() {
    let records = [
        r#"{"n":1,"x":NaN,"s":"a\ud83d","in":[NaN]}"#,
        r#"{"n":2,"x":0.5,"s":"\ude00\ud83d\n\ud83d\ud83d\ude00","y":-Infinity,"\ud83d":[Infinity]}"#,
    ];
    for saved in
        [Saved::new("jsonl", &records.join("\n")), Saved::new("json", &format!("[{}]", records.join(",")))]
    {
        saved.gives("load | reduce n = sum(n), x = avg(x)", "3 0.5");
        saved.gives(
            "load | map s = replace(s, \"\\n\", \"|\"), y",
            "a\u{fffd} /\u{fffd}\u{fffd}|\u{fffd}😀 -Infinity",
        );
        saved.refusal("load | sum y", "not a number");
    }
}

#[test]
fn zeros_at_the_start_of_a_log_are_passed_over() {
    for zeros in [1, 2, 3, 4096, 300_000] {
        let hole = "\0".repeat(zeros);
        Saved::new("text", &format!("{hole}GET /a\nGET /b\n"))
            .gives("load | map line_number, line", "1 GET /a/2 GET /b");
        Saved::new("jsonl", &format!("{hole}{{\"n\":1}}\n")).gives("load", "1");
        Saved::new("text", &hole).gives("load | count", "0");
    }
    Saved::new("text", "\0G\0E\0T\0\n").refusal("load", "encoding");
}

/// The lines that storing these texts writes. They must load back as they were.
#[track_caller]
fn stored_lines(texts: &[String], format: &str) -> Vec<String> {
    let folder = Folder::new();
    let records = texts.iter().map(|text| format!("{}\n", serde_json::json!({"k": "x", "text": text})));
    folder.write("in.jsonl", records.collect::<String>());
    let separator = if format == "csv" { r#"with separator = "\t""# } else { "" };
    let script = format!(
        "load \"in.jsonl\" | store \"o.{format}\" {separator}
         load \"o.{format}\" | map concat(\"<\", text, \">\") | expect (load \"in.jsonl\" | map concat(\"<\", text, \">\"))"
    );
    folder.script(&script, NO_FLAGS).printed();
    let stored = fs::read_to_string(folder.path().join(format!("o.{format}"))).unwrap();
    stored.lines().skip(1).map(|line| line[2..].trim_matches('"').to_owned()).collect()
}

#[test]
fn only_what_a_spreadsheet_would_run_is_guarded() {
    let formulas = [
        "=1+2",
        "=A1",
        "@SUM(1,1)",
        "+SUM(A1:A9)",
        "-SUM (A1)",
        "-2+3",
        "+A1",
        "-$B$2*2",
        "+cmd|' /C calc'!A0",
        "+Sheet1!A1",
    ];
    let others = [
        "-0.46%",
        "-2,610.12",
        "-",
        "--",
        "=",
        "+",
        "@ann",
        "@bob99",
        "@ann thanks!",
        "-5",
        "-1e-5",
        "-$5",
        "-5 kg",
        "+/-",
        "- tea (green)",
        "+44 20 7946 0958",
        "+1 (555) 010-0100",
        "'-'",
        "'='",
        "'@ann' said so",
        "'tis",
        "a=1",
    ];
    for format in ["csv", "tsv"] {
        assert_eq!(
            stored_lines(&formulas.map(String::from), format),
            formulas.map(|text| format!("'{text}"))
        );
        assert_eq!(stored_lines(&others.map(String::from), format), others);
    }
}

#[test]
fn any_text_comes_back_through_the_guard() {
    let pieces = ["'", "=", "-", "@", "1", "A(", " ", "!"];
    let mut texts = vec![String::new()];
    for length in 0..4 {
        let shorter = texts[texts.len() - pieces.len().pow(length)..].to_vec();
        texts.extend(shorter.iter().flat_map(|text| pieces.map(|piece| format!("{text}{piece}"))));
    }
    for format in ["csv", "tsv"] {
        assert_eq!(stored_lines(&texts[1..], format).len(), texts.len() - 1);
    }
}

#[test]
fn the_wider_guard_of_version_0_1_is_removed() {
    csv("k,text\na,'@ann\nb,'-\nc,'-0.46%\nd,''-'\ne,'=1+2\nf,'@ann it's late\ng,'-5\n")
        .gives("load | map text", "@ann/-/-0.46%/'-'/=1+2/@ann it's late/'-5");
    // That version did not guard TSV.
    tsv("k\ttext\na\t'@ann\nb\t'-\n").gives("load | map text", "'@ann/'-");
}

#[test]
fn a_name_of_another_format_is_not_made_a_folder() {
    for name in
        ["report.html", "out/Report.PDF", "notes.rst", "t.sqlite", "a.yaml", "page.html.gz", "run.log"]
    {
        let folder = Folder::new();
        let message = folder.script(&format!("[1] | store \"{name}\""), NO_FLAGS).complaint();
        assert!(folder.files(".").is_empty());
        let cures: Vec<_> = message.split('`').filter(|code| code.starts_with("store ")).collect();
        assert_eq!(cures.len(), 2, "{message}");
        for cure in cures {
            folder.script(&format!("[1] | {cure}"), NO_FLAGS).printed();
        }
        assert!(folder.path().join(name).is_dir());
    }
    for name in ["out.v2", "run.2024-01-05", "out.old", "example.com", "site.html/counts", "v1.0"] {
        let folder = Folder::new();
        folder.script(&format!("[1] | store \"{name}\""), NO_FLAGS).printed();
        assert_eq!(folder.files(name)["part-m-00000"], "1\n");
    }
}
