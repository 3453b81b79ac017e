//! The names that can follow `with`.

use crate::formats::Format;
use crate::formats::chart::PLOT_OPTIONS;

/// The options that could come after these tokens of a stage or source, if the name of an option must come there.
pub fn option_names(tokens: &[&str]) -> Option<Vec<&'static str>> {
    let with = tokens.iter().rposition(|token| *token == "with")?;
    if !matches!(tokens.last(), Some(&"with" | &",")) {
        return None;
    }
    let (before, given) = tokens.split_at(with);
    // The last of these words owns the `with`, unless it is inside brackets.
    let mut depth = 0;
    let owner = before.iter().rposition(|token| {
        depth += i32::from(*token == ")") - i32::from(*token == "(");
        depth == 0 && ["load", "store", "join", "union", "expect", "plot"].contains(token)
    })?;
    let (owner, location) = match before {
        // In `join load "a" on k with`, the options of the `load` would come before the `on`.
        _ if before[owner] == "load" && before[owner..].contains(&"on") => ("join", &[][..]),
        _ => (before[owner], &before[owner + 1..]),
    };
    let mut names = match owner {
        "load" => formats(location)
            .flat_map(|format| format.properties().load_options)
            .chain(&["types"])
            .copied()
            .collect(),
        "store" => {
            let of_formats = formats(location).flat_map(|format| format.properties().store_options);
            of_formats.chain(&["compression", "types"]).copied().collect()
        }
        "join" => vec!["reduce_side"],
        "union" => vec!["fill"],
        "expect" => vec!["order", "tolerance"],
        _ => PLOT_OPTIONS.to_vec(),
    };
    names.retain(|name| !given.windows(2).any(|pair| pair == [*name, "="]));
    Some(names)
}

/// The format that `PATH [as FORMAT]` names, or all formats if the text does not show it.
fn formats(location: &[&str]) -> impl Iterator<Item = Format> {
    let known = match location {
        [.., "as", name] => Format::named(&name.to_lowercase()),
        [.., path] => Format::of_file_name(path.trim_end_matches(['"', '\''])),
        [] => None,
    };
    Format::all().filter(move |format| known.is_none_or(|known| known == *format))
}
