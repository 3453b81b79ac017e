//! The stages that take a field apart: `split`, `fields`, `parse` and `explode`.

use crate::data::{Type, Value};
use crate::error::{Error, Result};
use crate::expr::{Expr, Operation};
use crate::functions::tokens::Separator;
use crate::plan::binder::{BindResult, Binder};
use crate::plan::quoted_regex::{TextUse, refuse_quoted_regex};
use crate::plan::rows::{BoundRows, DefaultKey, NamedExpr};
use crate::plan::{Action, Field, Role, Step};
use crate::syntax::tree::{self, ExprKind, FieldPattern, Name};

impl Binder<'_> {
    pub(super) fn split(
        &mut self,
        rows: BoundRows,
        field: Option<&Name>,
        separator: Option<&tree::Expr>,
        name: Option<&Name>,
    ) -> BindResult<BoundRows> {
        // In `split comma`, the name may be a `let` or `param` that holds the separator.
        if let (Some(field), None) = (field, separator)
            && self.names.find(&field.text).is_some()
            && rows.find_exact(&field.text).is_none()
        {
            let separator = tree::Expr { kind: ExprKind::Name(field.clone()), span: field.span };
            return self.split(rows, None, Some(&separator), name);
        }
        let (source, text) = self.text_field(&rows, field, "split FIELD on …")?;
        let pieces = Expr::new(
            Operation::Tokenize(self.separator(separator)?),
            vec![text.clone()],
            Type::list_of(Type::Text),
            self.span,
        );
        let name = name.map_or("key", |name| &name.text);
        let rows = self.append(
            BoundRows { is_row_per_record: false, ..rows },
            Step::Explode(pieces),
            &text,
            [(name, Type::Text)],
        );
        let piece = NamedExpr::new(name, rows.read(rows.fields().len() - 1, self.span));
        let rows = self.in_place_of(rows, Some(source), vec![piece])?;
        Ok(BoundRows { key: DefaultKey::Field(name.into()), key_alias: Some(name.into()), ..rows })
    }

    pub(super) fn fields(
        &mut self,
        rows: BoundRows,
        patterns: &[FieldPattern],
        field: Option<&Name>,
        separator: Option<&tree::Expr>,
    ) -> BindResult<BoundRows> {
        let (source, text) = self.text_field(&rows, field, "fields … from FIELD")?;
        let rest = matches!(patterns.last(), Some(FieldPattern::Rest(_)));
        let step = Step::Fields {
            text: text.clone(),
            separator: self.separator(separator)?,
            count: patterns.len() - usize::from(rest),
            rest,
        };
        let pieces = patterns.iter().map(|pattern| match pattern {
            FieldPattern::Named { name, .. } => (name.text.as_str(), Type::Auto),
            FieldPattern::Skipped => ("_", Type::Auto),
            FieldPattern::Rest(name) => (name.text.as_str(), Type::list_of(Type::Auto)),
        });
        let first = rows.fields().len();
        let rows = self.append(rows, step, &text, pieces);
        let mut outputs = Vec::new();
        for (index, pattern) in (first..).zip(patterns) {
            let (name, declared) = match pattern {
                FieldPattern::Named { name, declared } => {
                    (name, declared.as_ref().map(declared_type).transpose()?)
                }
                FieldPattern::Rest(name) => (name, None),
                FieldPattern::Skipped => continue,
            };
            let piece = rows.read(index, name.span);
            outputs.push(NamedExpr::new(
                &name.text,
                if let Some(ty) = declared { piece.convert_to(&ty) } else { piece },
            ));
        }
        Ok(self.in_place_of(rows, Some(source), outputs)?)
    }

    pub(super) fn parse(
        &mut self,
        rows: BoundRows,
        field: Option<&Name>,
        pattern: &tree::Expr,
    ) -> BindResult<BoundRows> {
        let (source, text) = self.text_field(&rows, field, "parse FIELD with …")?;
        let needs_groups = || {
            Error::new("`parse` needs a regex with named groups")
                .at(pattern.span)
                .with_help("name each part to keep, as in `/(?<ip>\\S+) (?<path>\\S+)/`")
        };
        let Value::Regex(regex) = self.constant_value(pattern, "the regex of `parse`")? else {
            return Err(needs_groups().into());
        };
        let (groups, names): (Vec<_>, Vec<_>) =
            regex.capture_names().enumerate().filter_map(|(group, name)| Some((group, name?))).unzip();
        if groups.is_empty() {
            return Err(needs_groups().into());
        }
        let first = rows.fields().len();
        let step = Step::Parse { text: text.clone(), regex: regex.clone(), groups };
        let rows = self.append(rows, step, &text, names.iter().map(|&name| (name, Type::Auto)));
        let outputs = (first..)
            .zip(names)
            .map(|(index, name)| NamedExpr::new(name, rows.read(index, pattern.span)))
            .collect();
        Ok(self.in_place_of(rows, Some(source), outputs)?)
    }

    pub(super) fn explode(
        &mut self,
        rows: BoundRows,
        list: &tree::Expr,
        name: &Name,
    ) -> BindResult<BoundRows> {
        let list = self.expr_binder(&rows, None).list(list)?;
        let item = list.ty.item().ok_or_else(|| {
            Error::new(format!("`explode` needs a list, not {}", list.ty))
                .at(list.span)
                .with_help("cut text into a list with `split(x, \",\")`")
        })?;
        let list = list.convert_to(&Type::list_of(item.clone()));
        let rows = self.append(
            BoundRows { is_row_per_record: false, ..rows },
            Step::Explode(list.clone()),
            &list,
            [(name.text.as_str(), item)],
        );
        let output = NamedExpr::new(&name.text, rows.read(rows.fields().len() - 1, name.span));
        // In `explode tags as tags`, the item replaces the list.
        let replaced = rows.find_exact(&name.text).filter(|index| list.fields().contains(index));
        let rows = self.in_place_of(rows, replaced, vec![output])?;
        Ok(BoundRows { key: DefaultKey::Unclear("`explode` gives rows no key".into()), ..rows })
    }

    /// The position of the field to take apart, and its value as text. If the script names no field, this is
    /// `line`, or else the only field.
    fn text_field(
        &mut self,
        rows: &BoundRows,
        name: Option<&Name>,
        usage: &str,
    ) -> BindResult<(usize, Expr)> {
        let index = match (name, rows.find_exact("line")) {
            (Some(name), _) => self.field(rows, name)?,
            (None, Some(line)) => line,
            (None, None) => {
                self.require_all_fields(rows);
                let [(only, _)] = rows.node.visible().collect::<Vec<_>>()[..] else {
                    return Err(Error::new(
                        "the rows have no field `line`, so it is unclear which field to cut",
                    )
                    .with_help(format!("write `{usage}` with one of: {}", rows.field_list()))
                    .into());
                };
                only
            }
        };
        let field = rows.read(index, name.map_or(self.span, |name| name.span));
        if !matches!(field.ty, Type::Text | Type::Auto | Type::Null) {
            let help = if field.ty.item().is_some() {
                "for a row per item of a list, use `explode`"
            } else {
                "make it text first: `set x = text(x)`"
            };
            return Err(Error::new(format!("only text can be cut, and `{field}` is {}", field.ty))
                .at(field.span)
                .with_help(help)
                .into());
        }
        Ok((index, field.convert_to(&Type::Text)))
    }

    fn separator(&mut self, written: Option<&tree::Expr>) -> BindResult<Separator> {
        let Some(written) = written else { return Ok(Separator::WhiteSpace) };
        match self.constant_value(written, "a separator")? {
            Value::Text(text, _) if !text.is_empty() => {
                refuse_quoted_regex(&text, TextUse::Separator, written.span)?;
                Ok(Separator::Text(text.to_string()))
            }
            Value::Regex(regex) => Ok(Separator::Regex(regex)),
            _ => Err(Error::new("a separator must be a regex, or text that is not empty")
                .at(written.span)
                .with_help("for a row per character, write `explode chars(line) as letter`")
                .into()),
        }
    }

    /// Adds a step that appends columns made from `source`. They are hidden until `in_place_of` makes them
    /// fields.
    fn append<'n>(
        &self,
        rows: BoundRows,
        step: Step,
        source: &Expr,
        added: impl IntoIterator<Item = (&'n str, Type)>,
    ) -> BoundRows {
        let added = added
            .into_iter()
            .map(|(name, ty)| Field { origin: source.origin(), ..Field::new(name, ty, Role::Hidden) });
        let fields = rows.fields().iter().cloned().chain(added).collect();
        self.add_node(rows, Action::Step(step), fields)
    }

    /// Puts new fields where the visible field `replaced` was, or at the end if there is no such field.
    fn in_place_of(
        &self,
        rows: BoundRows,
        replaced: Option<usize>,
        added: Vec<NamedExpr>,
    ) -> Result<BoundRows> {
        let mut outputs = rows.keep_visible_fields(self.span);
        match rows.node.visible().position(|(index, _)| Some(index) == replaced) {
            Some(position) => drop(outputs.splice(position..=position, added)),
            None => outputs.extend(added),
        }
        self.project(rows, outputs)
    }
}

fn declared_type(name: &Name) -> Result<Type> {
    Type::from_name(&name.text).map_err(|error| error.at(name.span))
}
