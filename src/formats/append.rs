//! Checks that `load` will be able to read the parts that `append` adds together with the existing parts.

use super::host::Host;
use super::location::{Format, FormatOption, Location};
use super::read::Input;
use super::target::Target;
use crate::data::Value;
use crate::error::{Error, Result};
use crate::storage::{ExistingPart, PartChecker};
use crate::syntax::tree::StoreMode;
use crate::wording::quote;

pub struct AppendChecker {
    pub target: Target,
    pub host: Host,
}

impl PartChecker for AppendChecker {
    fn check_name(&self, name: &str) -> Result<()> {
        // Hive's parts have no extension in any format, so they are checked only by their contents.
        match Format::of_file_name(name) {
            Some(format) => self.check_format(name, format),
            None => Ok(()),
        }
    }

    fn check_contents(&self, old: &ExistingPart, new_path: Option<&str>) -> Result<()> {
        let writer = self.target.writer()?;
        let existing = self.open_part(&old.path)?;
        self.check_format(&old.name, existing.format)?;
        let new = match new_path {
            Some(path) if writer.keeps_existing_types() => Some(self.open_part(path)?),
            _ => None,
        };
        match writer.append_mismatch(&old.name, &existing, new.as_ref()) {
            Some(mismatch) => Err(self.target.destination.append_error(mismatch.reason, mismatch.help)),
            None => Ok(()),
        }
    }
}

impl AppendChecker {
    /// One of the parts that `append` adds to, if there is one and it has the target's format.
    pub fn existing_part(&self) -> Result<Option<Input>> {
        let Some(part) = self.target.destination.last_part(&self.host.files)? else { return Ok(None) };
        let input = self.open_part(&part.path)?;
        Ok(if input.format == self.target.format { Some(input) } else { None })
    }

    /// People expect a `store` with another sheet to add that sheet to the workbook, but it replaces the file.
    pub fn check_no_sheet_is_lost(&self) -> Result<()> {
        let destination = &self.target.destination;
        let writer = self.target.writer()?;
        if let Some(new) = writer.sheet_name()
            && destination.is_one_file
            && destination.mode != StoreMode::ReplaceAnything
            && let Ok(existing) = self.open_part(&destination.path)
            && let Some(old) = existing.layouts.iter().find_map(|layout| layout.sheet.as_ref())
            && old.is_own_output
            && old.name != new
        {
            let message = format!(
                "{} has the sheet {}, which would be lost",
                quote(&destination.path),
                quote(&old.name)
            );
            let help = "`store` writes a workbook with one sheet: store each sheet in its own file, or add \
                        `overwrite` to replace this one";
            return Err(Error::new(message).with_help(help).at(destination.span));
        }
        Ok(())
    }

    fn check_format(&self, name: &str, format: Format) -> Result<()> {
        let own_format = self.target.format;
        if format == own_format {
            return Ok(());
        }
        let reason =
            format!("{} is {}, but this run writes {}", quote(name), format.name(), own_format.name());
        Err(self.target.destination.append_error(reason, &format!("store `as {}`", format.name())))
    }

    fn open_part(&self, path: &str) -> Result<Input> {
        let span = self.target.destination.span;
        let mut options = Vec::new();
        if Format::of_file_name(path) == Some(self.target.format) {
            for (name, value) in self.target.writer()?.options_for_existing_part() {
                options.push(FormatOption { name: name.into(), value, span });
            }
        }
        let location = Location { path: Value::text(path), format: None, options, span };
        // Another run may be replacing this very part, so a failure gets a second try.
        let open = || Input::open_part(&location, &self.host);
        open().or_else(|_| open()).map_err(|error| {
            error.within(format!("cannot append to {}", quote(&self.target.destination.path))).with_help(
                "check that this part is complete and has the same separator, or store to another folder",
            )
        })
    }
}
