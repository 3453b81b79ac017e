//! A checked `plot`: its options, and the file that it writes.

use std::io::Write;
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Chart;
use crate::data::Value;
use crate::error::{Error, Result, Span};
use crate::formats::host::Host;
use crate::formats::location::{FormatOption, apply_options};
use crate::formats::read::Input;
use crate::formats::store::check_output;
use crate::formats::target::check_path;
use crate::storage::{
    Destination, ExistingPart, Layout, Output, OutputCommitter, PartChecker, STANDARD_OUTPUT,
};
use crate::syntax::tree::{PlotKind, StoreMode};
use crate::wording::{did_you_mean, quote};

/// The names that can follow the `with` of a `plot`.
pub const OPTIONS: [&str; 5] = ["title", "width", "height", "bins", "overwrite"];
const BINS: RangeInclusive<usize> = 1..=1000;
const CHARACTERS: RangeInclusive<usize> = 5..=1000;
const PIXELS: RangeInclusive<usize> = 200..=10_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub kind: PlotKind,
    /// Whether the script leaves the kind open. Then a line of very few points becomes bars.
    pub is_kind_guessed: bool,
    pub x_name: String,
    pub value_names: Vec<String>,
    pub bins: Option<usize>,
    /// Where the SVG goes. Without it, the chart is drawn as text.
    pub file: Option<Destination>,
    pub(super) title: Option<String>,
    pub(super) width: Option<usize>,
    pub(super) height: Option<usize>,
}

impl Plot {
    pub fn new(kind: PlotKind) -> Self {
        Self {
            kind,
            is_kind_guessed: false,
            x_name: String::new(),
            value_names: Vec::new(),
            bins: None,
            file: None,
            title: None,
            width: None,
            height: None,
        }
    }

    /// Call this before [`Self::set_options`], because a file has other sizes than text.
    pub fn set_file(&mut self, path: &Value, span: Span) -> Result<()> {
        let example = "name an SVG file, as in `plot into \"sales.svg\"`; a browser can open it";
        let path = check_path(path, example).map_err(|error| error.at(span))?;
        if path != STANDARD_OUTPUT && !path.to_ascii_lowercase().ends_with(".svg") {
            let message = format!("`plot` writes only SVG, but {} does not end in .svg", quote(path));
            return Err(Error::new(message).at(span).with_help(example));
        }
        self.file = Some(Destination {
            path: path.into(),
            mode: StoreMode::ReplaceOwnOutput,
            layout: Layout::Single,
            is_one_file: true,
            format_name: "svg".into(),
            part_prefix: String::new(),
            part_extension: String::new(),
            span,
        });
        Ok(())
    }

    pub fn set_options(&mut self, options: &[FormatOption]) -> Result<()> {
        let (sizes, unit) = if self.file.is_some() { (PIXELS, "pixels") } else { (CHARACTERS, "characters") };
        apply_options(options, |option| {
            let count_within = |range: &RangeInclusive<usize>, what: &str| {
                let expected = format!("a number of {what} from {} to {}", range.start(), range.end());
                let count = option.checked_count(&expected)?;
                if range.contains(&count) { Ok(Some(count)) } else { Err(option.wrong_value(&expected)) }
            };
            match option.name.as_str() {
                "title" => self.title = Some(option.value.to_string()),
                "width" => self.width = count_within(&sizes, unit)?,
                "height" => self.height = count_within(&sizes, unit)?,
                "bins" if self.kind == PlotKind::Histogram => self.bins = count_within(&BINS, "bins")?,
                "bins" => {
                    return Err(Error::new("only a histogram has bins").with_help("write `plot histogram …`"));
                }
                "overwrite" => {
                    if let (true, Some(file)) = (option.flag()?, &mut self.file) {
                        file.mode = StoreMode::ReplaceAnything;
                    }
                }
                name => {
                    let help = did_you_mean(name, OPTIONS)
                        .unwrap_or_else(|| format!("its options are: {}", OPTIONS.join(", ")));
                    return Err(Error::new(format!("`plot` has no option `{name}`")).with_help(help));
                }
            }
            Ok(())
        })
    }

    /// Says what is drawn, and where, for `explain`.
    pub fn describe(&self) -> String {
        let kind = match self.kind {
            PlotKind::Bars => "bars",
            PlotKind::Lines => "lines",
            PlotKind::Histogram => "a histogram",
        };
        format!("{}, as {kind}", self.stored_path().unwrap_or("the screen"))
    }

    pub fn stored_path(&self) -> Option<&str> {
        self.file.as_ref().filter(|file| !file.is_standard_output()).map(|file| file.path.as_str())
    }

    /// Refuses a file that is an input, or that mrflow may not replace.
    pub fn check(&self, inputs: &[Arc<Input>], host: &Host) -> Result<()> {
        self.output().map_or(Ok(()), |output| check_output(&output, inputs, host).map_err(with_own_help))
    }

    /// Writes the SVG file, completely or not at all.
    pub fn store(&self, chart: &Chart, host: &Host) -> Result<()> {
        let Some(output) = self.output() else { return Ok(()) };
        let destination = output.destination.clone();
        let mut committer = OutputCommitter::set_up(&host.files, output)?;
        let mut write = || {
            let mut file = committer.create_file("")?;
            file.write_all(chart.to_svg().as_bytes())?;
            file.finish()
        };
        write().map_err(|error| destination.write_error(error))?;
        committer.commit(&|| host.is_cancelled()).map(drop).map_err(with_own_help)
    }

    fn output(&self) -> Option<Output> {
        let destination = self.file.clone().filter(|file| !file.is_standard_output())?;
        Some(Output { destination, checker: Box::new(NoParts) })
    }
}

/// `plot` has an option where `store` has a word.
fn with_own_help(error: Error) -> Error {
    let Some(help) = &error.help else { return error };
    let help = help.replace("end the `store` with `overwrite`", "add `with overwrite = true`");
    error.with_help(help)
}

/// A picture is never appended to.
struct NoParts;

impl PartChecker for NoParts {
    fn check_name(&self, _name: &str) -> Result<()> {
        Ok(())
    }

    fn check_contents(&self, _old: &ExistingPart, _new_path: Option<&str>) -> Result<()> {
        Ok(())
    }
}
