//! The jobs as a graph for Graphviz: a box for each, which holds its phases.

use super::Explanation;
use super::text::phases;
use crate::teach::wording::wrapped;

pub(super) fn render(explanations: &[Explanation]) -> String {
    let mut lines = vec![
        "digraph mrflow {".into(),
        "  graph [fontname=Helvetica, labeljust=l, style=rounded, color=gray]".to_string(),
        "  node [fontname=Helvetica, shape=box, style=\"rounded,filled\", fillcolor=aliceblue]".into(),
    ];
    for (statement, explanation) in explanations.iter().enumerate() {
        // The last node of each job so far.
        let mut ends: Vec<String> = Vec::new();
        for job in &explanation.jobs {
            let title = label(&format!("Job {}: {}", job.number, job.stage));
            lines.push(format!("  subgraph cluster_{statement}_{} {{\n    label=\"{title}\"", job.number));
            let mut steps: Vec<(&str, String)> = Vec::new();
            for (phase, text) in phases(job).into_iter().filter(|(phase, _)| *phase != "strategy") {
                match steps.last_mut() {
                    Some((_, so_far)) if phase.is_empty() => *so_far += &label(&text),
                    _ => steps.push((phase, label(phase) + &label(&text))),
                }
            }
            // The ends of the inputs all lead to the first phase that they share.
            let (mut inputs, mut open, mut edges) =
                (job.broadcast.iter().chain(&job.inputs), Vec::new(), Vec::new());
            for (position, (phase, text)) in steps.into_iter().enumerate() {
                let node = format!("s{statement}_j{}_{position}", job.number);
                lines.push(format!("    {node} [label=\"{text}\"]"));
                let before: Vec<String> = match phase {
                    "table" | "read" => inputs
                        .next()
                        .and_then(|input| ends.get(input.job? - 1).cloned())
                        .into_iter()
                        .collect(),
                    "map" => open.pop().into_iter().collect(),
                    _ => std::mem::take(&mut open),
                };
                edges.extend(before.into_iter().map(|before| format!("  {before} -> {node}")));
                open.push(node);
            }
            ends.extend(open.pop());
            lines.push("  }".into());
            lines.extend(edges);
        }
    }
    lines.join("\n") + "\n}\n"
}

/// Text for a quoted label, in lines that are set flush left.
fn label(text: &str) -> String {
    let escaped =
        |line: String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l";
    wrapped(text.split(' '), 48).into_iter().map(escaped).collect()
}
