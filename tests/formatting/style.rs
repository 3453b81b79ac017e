//! What the style looks like. `INSTA_UPDATE=always cargo test --test formatting style` renews the snapshot.

use mrflow::syntax::format;

use crate::common::{files_below, project};
use crate::promises::format_checked;

/// Short scripts in which every kind of token stands in brackets, and every kind of line break outside them.
pub const EVERY_KIND_OF_GAP: &[&str] = &[
    "fn f(a,)=let b=-a;b|g(1)|c.h;param p=1",
    "(a|try emit(k,1)for x in y if z else store o as t)",
    "[a.b(),f((x,y)=>x)[1..2],{k:try(1)},[],]",
    "if not a then match b{1,2=>c,_=>d}else e??f",
    "(load a with b=1|fields c:t,...d|sum(c)by e=1)",
    "a|reduce b=1,c for d in e if f",
];

/// The scripts in `style.txt`, which lines of `----` separate.
pub fn cases() -> impl Iterator<Item = &'static str> {
    include_str!("style.txt").split("----\n")
}

#[test]
fn each_case_has_its_layout() {
    let formatted: Vec<_> = cases().map(format_checked).collect();
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!("style", formatted.join("----\n"));
    });
}

#[test]
fn a_script_with_no_code_is_formatted_too() {
    for (script, formatted) in
        [("", ""), (" \n\n;;\n", ""), ("\u{feff}", ""), ("\n\n  #a \n\n\n#b", "#a\n\n#b\n")]
    {
        assert_eq!(format_checked(script), formatted);
    }
}

#[test]
fn every_kind_of_line_break_gives_the_same_result() {
    let script = "# help\nfn f(rows) = rows # why\n\n| map f\"{a +\n1}\"\n";
    for line_break in ["\r\n", "\r"] {
        assert_eq!(format(&format!("\u{feff}{}", script.replace('\n', line_break))), format(script));
    }
}

#[test]
fn no_comment_becomes_help() {
    for script in ["# c\n; fn f() = 1", "; # c\nfn f() = 1", "# c\n;\nfn f() = 1", "# c\n\u{feff}fn f() = 1"]
    {
        assert_eq!(format_checked(script), "# c\n\nfn f() = 1\n");
    }
    assert_eq!(format_checked("# c\n1; fn f() = 1"), "# c\n1\nfn f() = 1\n");
    assert_eq!(format_checked("1; # c\nfn f() = 1"), "1   # c\nfn f() = 1\n");
}

#[test]
fn the_examples_are_formatted() {
    let mut stale = Vec::new();
    for (name, text) in
        files_below(&project("examples")).into_iter().filter(|(name, _)| name.ends_with(".mr"))
    {
        let formatted = format(&text).expect(&name);
        if formatted != text && std::env::var_os("REGENERATE").is_some() {
            std::fs::write(project("examples").join(name), formatted).unwrap();
        } else if formatted != text {
            stale.push(name);
        }
    }
    assert!(stale.is_empty(), "run `REGENERATE=1 cargo test --test formatting examples` to format {stale:?}");
}
