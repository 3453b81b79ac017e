//! How texts and counts are written for a terminal.

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Text cut to so many columns of the terminal, ending in `…` if any is lost.
pub fn shortened(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |char: &&str| {
        used += char.width();
        used < width
    };
    text.graphemes(true).take_while(fits).chain(["…"]).collect()
}

pub fn one_line(script: &str) -> String {
    script.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// As in "1 row" and "2,000 rows".
pub fn counted(count: usize, thing: &str) -> String {
    format!("{} {thing}{}", indicatif::HumanCount(count as u64), if count == 1 { "" } else { "s" })
}
