//! `:schema`: the fields of a pipeline, with the types that their first values have.

use super::state::{Repl, may_lack_json_keys, print_note};
use crate::cli::preview::format_count;
use crate::cli::printer::print;
use crate::data::{Type, Value, iso};
use crate::error::{Kind, Result, Stop};
use crate::session::Pipeline;
use crate::syntax::name_as_written;
use crate::wording::format_table;

const SAMPLE_ROWS: usize = 1000;

impl Repl {
    pub(super) fn show_schema(&mut self, pipeline: &Pipeline) -> Result<(), Stop> {
        let plan = self.cache.plan_rows(&mut self.session, pipeline)?;
        let fields = plan.fields();
        let may_lack_fields = may_lack_json_keys(&plan);
        // Only the values of an `auto` can show more than its type does.
        let has_auto = fields.iter().any(|(_, ty)| *ty == Type::Auto);
        let preview = match has_auto.then(|| self.preview(plan, SAMPLE_ROWS)) {
            Some(Err(error)) if error.kind == Kind::Cancelled => return Err(error.into()),
            // The fields are most needed when the pipeline fails.
            outcome => outcome.and_then(Result::ok).unwrap_or_default(),
        };
        let describe = |(column, (name, ty)): (usize, &(String, Type))| {
            let mut seen: Vec<_> = preview.rows.iter().filter_map(|row| type_seen(&row[column])).collect();
            seen.sort();
            seen.dedup();
            let is_shown = *ty == Type::Auto && !seen.is_empty();
            [
                name_as_written(name),
                if is_shown { format!("auto: {}", seen.join(", ")) } else { ty.to_string() },
            ]
        };
        print(format_table(fields.iter().enumerate().map(describe), |_| false))?;
        if may_lack_fields || preview.rows.len() < preview.row_count {
            let rows = format_count(preview.rows.len(), "row");
            print_note(&format!("seen in the first {rows}; `| describe` looks at all rows"));
        }
        Ok(())
    }
}

fn type_seen(value: &Value) -> Option<String> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(_) => "bool".into(),
        Value::List(_) => "list".into(),
        Value::Record(_) => "record".into(),
        Value::Text(text, _) if ["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)) => {
            "bool".into()
        }
        _ if value.as_float().is_some() => "number".into(),
        _ => value.as_text().and_then(iso::read).map_or(Type::Text, |time| time.kind.to_type()).to_string(),
    })
}
