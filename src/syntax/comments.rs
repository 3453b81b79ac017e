//! The comment above a definition, which is its help.

/// The comment lines directly above the line that holds `position`, without their `#`. An empty line ends them.
/// The result is empty if there are none, or if other code stands before `position` on its line.
pub fn comment_above(text: &str, position: usize) -> String {
    let before = text.get(..position).unwrap_or_default().trim_start_matches('\u{feff}');
    let mut lines = before.rsplit('\n');
    if lines.next().is_some_and(|same_line| !same_line.trim().is_empty()) {
        return String::new();
    }
    // `#!` names the program that runs the script.
    let comments =
        lines.map_while(|line| line.trim().strip_prefix('#').filter(|rest| !rest.starts_with('!')));
    let mut comments: Vec<_> = comments.map(|comment| comment.strip_prefix(' ').unwrap_or(comment)).collect();
    comments.reverse();
    comments.join("\n")
}
