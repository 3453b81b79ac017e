//! Writes the jobs as a graph for Graphviz. Each job is a box that holds its phases.

use super::Explanation;
use super::text::phases;
use crate::wording::wrap;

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
            let mut inputs = job.broadcast.iter().chain(&job.inputs);
            // The nodes that have no outgoing edge yet. The first phase that all inputs share takes them all.
            let mut unconnected = Vec::new();
            let mut edges = Vec::new();
            for (position, (phase, text)) in steps.into_iter().enumerate() {
                let node = format!("s{statement}_j{}_{position}", job.number);
                lines.push(format!("    {node} [label=\"{text}\"]"));
                let before: Vec<String> = match phase {
                    "table" | "read" => {
                        let earlier_job = inputs.next().and_then(|input| input.job);
                        Vec::from_iter(earlier_job.and_then(|number| ends.get(number - 1).cloned()))
                    }
                    "map" => unconnected.pop().into_iter().collect(),
                    _ => std::mem::take(&mut unconnected),
                };
                edges.extend(before.into_iter().map(|before| format!("  {before} -> {node}")));
                unconnected.push(node);
            }
            ends.extend(unconnected.pop());
            lines.push("  }".into());
            lines.extend(edges);
        }
    }
    lines.join("\n") + "\n}\n"
}

/// Escapes a text for a quoted label, and wraps it into left-aligned lines.
fn label(text: &str) -> String {
    let escape = |line: String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;") + "\\l";
    wrap(text.split(' '), 48).into_iter().map(escape).collect()
}
