//! The first rows of a plan, got without running it to its end, and drawn to fit the terminal.

use console::{Style, Term};

use super::progress::Progress;
use super::table::Layout;
use super::wording::{counted, shortened};
use crate::data::{Batch, Type, Value};
use crate::engine::Observer;
use crate::error::{Error, Result, printable};
use crate::plan::{Action, Node, Plan};
use crate::session::{Listener, Ran, Session};

/// Rows past the first are counted only while that takes no time to speak of.
const SMALL_INPUT_BYTES: u64 = 4 << 20;
const MAX_COUNTED: usize = 1_000_000;

#[derive(Default)]
pub struct Glance {
    pub fields: Vec<(String, Type)>,
    pub rows: Vec<Vec<Value>>,
    /// Whether the run was stopped before its last row.
    pub was_stopped: bool,
    pub ran: Option<Ran>,
    wanted: usize,
    counted: usize,
    most_counted: usize,
}

impl Glance {
    pub fn take(session: &Session, plan: Plan, wanted: usize, progress: Option<&Progress>) -> Result<Self> {
        let most_counted = if is_small(&plan.root) { MAX_COUNTED.max(wanted) } else { wanted };
        let mut glance = Self { wanted, most_counted, ..Self::default() };
        progress.inspect(|progress| progress.reset());
        let outcome = session.execute(plan, &mut glance, progress.map(|progress| progress as &dyn Observer));
        progress.inspect(|progress| progress.hide());
        outcome.map(|()| glance)
    }

    /// Says how many rows there are, as far as that is known.
    pub fn extent(&self) -> String {
        match self.rows.len() {
            shown if self.was_stopped => format!("the first {}; more rows follow", counted(shown, "row")),
            shown if shown < self.counted => {
                format!("the first {shown} of {}", counted(self.counted, "row"))
            }
            shown => counted(shown, "row"),
        }
    }

    /// The table and a note under it, for a terminal.
    pub fn draw(&self, terminal: &Term, style: &Style, indent: &str) -> String {
        let room = terminal.size_checked().map_or(usize::MAX, |(_, width)| usize::from(width));
        let layout = Layout::fitted(&self.fields, &self.rows, room.saturating_sub(indent.len() + 1));
        let (bold, dim) = (style.clone().bold(), style.clone().dim());
        let heading = [&bold, &dim, &dim].into_iter().zip(&layout.heading);
        let mut lines: Vec<_> = heading.map(|(style, line)| style.apply_to(line).to_string()).collect();
        lines.extend(self.rows.iter().map(|row| layout.row(row)));
        let mut note = self.extent();
        let left_out: Vec<_> =
            self.fields[layout.columns()..].iter().map(|(name, _)| printable(name)).collect();
        if !left_out.is_empty() {
            note += &format!("; no room for {}: {}", counted(left_out.len(), "field"), left_out.join(", "));
        }
        let note = shortened(&note, room.min(400).saturating_sub(indent.len() + 1));
        lines.push(dim.apply_to(note).to_string());
        lines.iter().map(|line| format!("{indent}{line}\n")).collect()
    }
}

/// Whether making all the rows costs little more than making the first.
fn is_small(node: &Node) -> bool {
    match &node.action {
        Action::Load(load) => {
            let files = &load.input.files;
            files.iter().all(|file| file.path.is_some())
                && files.iter().map(|file| file.bytes).sum::<u64>() <= SMALL_INPUT_BYTES
        }
        Action::Range(start, end) => {
            let whole = |bound: &crate::expr::Expr| bound.value().ok()?.as_whole();
            whole(start)
                .zip(whole(end))
                .is_some_and(|(start, end)| end.saturating_sub(start) <= MAX_COUNTED as i64)
        }
        Action::Aggregate(_) | Action::Take(_) => true,
        _ => node.inputs.iter().all(|input| is_small(input)),
    }
}

impl Listener for Glance {
    fn table(&mut self, fields: Vec<(String, Type)>) {
        self.fields = fields;
    }

    fn rows(&mut self, batch: &Batch) -> Result<()> {
        self.rows.extend(batch.each_row().take(self.wanted - self.rows.len()));
        self.counted += batch.rows;
        self.was_stopped = self.counted > self.most_counted;
        if self.was_stopped { Err(Error::enough()) } else { Ok(()) }
    }

    fn ran(&mut self, ran: Ran) -> Result<()> {
        self.ran = Some(ran);
        Ok(())
    }
}
