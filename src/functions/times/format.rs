//! Formats in the style of strftime, such as `%d/%m/%Y`.
//!
//! The `jiff` crate does most of the work. Zones and `%s` are read here, because `jiff` accepts only one
//! spelling of each. This file also refuses formats that would silently give a wrong time.

use std::fmt::Display;
use std::ops::Range;

use jiff::fmt::strtime::BrokenDownTime;

use super::fixed_format::FixedFormat;
use super::read::from_seconds;
use super::zones::{Zone, at_offset, in_written_zone, read_offset};
use crate::data::{Number, Time, TimeKind};
use crate::error::{Error, Result};
use crate::wording::quote;

pub const FORMAT_HELP: &str = "in a format, %Y is the year, %m the month, %b its short name, %d the day, \
                               %H:%M:%S the time of day, %z the offset and %% a percent sign";

/// Replaces the parts that are read here, in both the format and the text that `jiff` gets.
const PLACEHOLDER: &str = "\u{1f}";

/// Whether there is no letter directly before or after this part of a text.
fn stands_alone(text: &str, part: Range<usize>) -> bool {
    !text[..part.start].ends_with(char::is_alphabetic) && !text[part.end..].starts_with(char::is_alphabetic)
}

pub struct Format<'a> {
    text: &'a str,
    /// The letter of each directive such as `%Y` or `%:z`, and where the directive is.
    directives: Vec<(u8, Range<usize>)>,
    fixed: Option<FixedFormat>,
}

impl<'a> Format<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        if !text.contains('%') {
            let help = match to_strftime(text) {
                Some(format) => format!("write \"{format}\""),
                None => FORMAT_HELP.into(),
            };
            return Err(Error::new(format!("the time format {} has no `%`", quote(text))).with_help(help));
        }
        let mut directives = Vec::new();
        let mut end = 0;
        while let Some(start) = text[end..].find('%').map(|found| end + found) {
            let is_last = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'%';
            let Some(length) = text.as_bytes()[start + 1..].iter().position(is_last) else { break };
            end = start + length + 2;
            directives.push((text.as_bytes()[end - 1], start..end));
        }
        // In `%Y-MM-dd`, the letters of another language's format would be printed as they are.
        let is_plain = |start: usize| !directives.iter().any(|(_, place)| place.contains(&start));
        let is_written = |letters: &&str| {
            text.match_indices(*letters)
                .any(|(start, _)| is_plain(start) && stands_alone(text, start..start + letters.len()))
        };
        if let Some(letters) =
            ["yyyy", "YYYY", "MM", "dd", "DD", "HH", "mm", "ss"].into_iter().find(is_written)
        {
            return Err(Error::new(format!("`{letters}` has no meaning in the time format {}", quote(text)))
                .with_help(FORMAT_HELP));
        }
        Ok(Self { text, directives, fixed: FixedFormat::new(text) })
    }

    pub fn write(&self, time: Time, zone: &Zone, output: &mut String) -> Result<()> {
        // A date is the same day in every zone, so it stands for the start of that day there.
        let instant = if time.kind() == TimeKind::Date { zone.instant_of(time)? } else { time };
        if let Some(fixed) = &self.fixed
            && zone.clock_at(instant).is_ok_and(|clock| fixed.write(clock, output).is_some())
        {
            return Ok(());
        }
        let (zoned, years) = zone.zoned(instant);
        let mut parts = BrokenDownTime::from(&zoned);
        let written = if years == 0 {
            parts.format(self.text, output)
        } else {
            let year = zone.clock_at(instant)?.to_civil().year();
            let mut format = self.text.to_owned();
            for (_, place) in self.directives.iter().rev().filter(|(letter, _)| *letter == b's') {
                format.replace_range(place.clone(), &instant.as_seconds().to_string());
            }
            parts.set_year(Some(year)).and_then(|()| parts.format(format, output))
        };
        written.map_err(|reason| {
            Error::new(format!("{} is not a time format: {reason}", quote(self.text))).with_help(FORMAT_HELP)
        })
    }

    /// Reads a date, a datetime or an instant, whichever the text shows. `zone` resolves an abbreviation like
    /// CST.
    pub fn read(&self, text: &str, zone: Option<&Zone>) -> Result<Time> {
        if let Some(time) = self.fixed.as_ref().and_then(|fixed| fixed.read(text)) {
            return Ok(time);
        }
        if self.text.trim_ascii() == "%s" {
            return from_seconds(
                Number::parse(text).map_err(|_| self.mismatch(text, "it is not a number"))?,
                "%s",
            );
        }
        // This is the usual case, and needs no copy of the text.
        if let Ok(parts) = BrokenDownTime::parse(self.text.trim_ascii(), text)
            && parts.timestamp().is_none()
            && parts.iana_time_zone().is_none()
        {
            let offset = parts.offset();
            let clock = self.clock(parts, text)?;
            return offset.map_or(Ok(clock), |offset| at_offset(clock, offset));
        }
        let (parts, words) = self.read_around_words(text).map_err(|error| {
            // With a short year, `%Y%m%d` fails for lack of digits. The error about the year is then more
            // helpful.
            let fits_short = BrokenDownTime::parse(self.text.replace("%Y", "%y"), text).is_ok();
            if fits_short { self.check_year(text).err().unwrap_or(error) } else { error }
        })?;
        if let Some(&(_, seconds)) = words.iter().find(|(letter, _)| *letter == b's') {
            let seconds = Number::parse(seconds).map_err(|_| self.mismatch(text, "`%s` needs a number"))?;
            let fraction = Number::new(parts.subsec_nanosecond().unwrap_or(0).into(), 9)?;
            let fraction = if seconds < Number::ZERO { fraction.negate() } else { fraction };
            return from_seconds(seconds.plus(fraction)?, "%s");
        }
        let clock = self.clock(parts, text)?;
        // Where the text has both an offset and a name, the offset is the more exact.
        match words.iter().find(|(_, word)| read_offset(word).is_some()).or(words.first()) {
            Some((_, word)) => in_written_zone(clock, word, zone).map_err(|error| error.within(quote(text))),
            None => Ok(clock),
        }
    }

    /// Takes the zones and the count of seconds out of the text, and lets `jiff` read the rest.
    fn read_around_words<'t>(&self, text: &'t str) -> Result<(BrokenDownTime, Vec<(u8, &'t str)>)> {
        let mut format = String::new();
        let mut kept = String::new();
        let mut words = Vec::new();
        let mut format_done = 0;
        let mut rest = text;
        for (letter, place) in self.directives.iter().filter(|(letter, _)| b"zZQs".contains(letter)) {
            let before = &self.text[format_done..place.start];
            let (_, length) =
                BrokenDownTime::parse_prefix(before, rest).map_err(|why| self.mismatch(text, why))?;
            let (read, after) = rest.split_at_checked(length).unwrap_or((rest, ""));
            let (word, after) = take_word(*letter, after, &self.text[place.end..]);
            if word.is_empty() {
                return Err(
                    self.mismatch(text, format!("the text for `{}` is missing", &self.text[place.clone()]))
                );
            }
            format.extend([before, PLACEHOLDER]);
            kept.extend([read, PLACEHOLDER]);
            words.push((*letter, word));
            (format_done, rest) = (place.end, after);
        }
        format.push_str(&self.text[format_done..]);
        kept.push_str(rest);
        let parts =
            BrokenDownTime::parse(format.trim_ascii(), kept).map_err(|why| self.mismatch(text, why))?;
        Ok((parts, words))
    }

    /// The day and the time of day as they are written, without the zone.
    fn clock(&self, mut parts: BrokenDownTime, text: &str) -> Result<Time> {
        let is_early = parts.year().or(parts.iso_week_year()).is_some_and(|year| year < 1000);
        if is_early || self.text.contains("%Y%") {
            self.check_year(text)?;
        }
        // A format such as "%Y-%m" means the start of the month.
        let days = [parts.day(), parts.iso_week(), parts.sunday_based_week(), parts.monday_based_week()];
        if days.iter().all(Option::is_none) && parts.day_of_year().is_none() {
            let month = parts.month().or(Some(1));
            parts.set_month(month).map_err(|why| self.mismatch(text, why))?;
            parts.set_day(Some(1)).map_err(|why| self.mismatch(text, why))?;
        }
        let kind = if parts.hour().is_some() { TimeKind::DateTime } else { TimeKind::Date };
        Ok(Time::from_civil(parts.to_datetime().map_err(|why| self.mismatch(text, why))?, kind))
    }

    /// Refuses a year of two digits where the format asks for four. It would be in the first century.
    fn check_year(&self, text: &str) -> Result<()> {
        let Some((letter, place)) = self.directives.iter().find(|(letter, _)| b"YFG".contains(letter)) else {
            return Ok(());
        };
        let before = &self.text[..place.start];
        let after = &self.text[place.end..];
        // With a zone before the year, the year cannot be found in this way, so the whole text is searched.
        let start = BrokenDownTime::parse_prefix(before, text).map(|(_, length)| length);
        let numbers = text.get(*start.as_ref().unwrap_or(&0)..).unwrap_or(text).trim_ascii_start();
        let mut numbers = numbers.trim_start_matches(['+', '-']).split(|char: char| !char.is_ascii_digit());
        let digits = if start.is_ok() { numbers.next().map(str::len) } else { numbers.map(str::len).max() };
        // In `%Y%m%d`, the digits of the month and the day directly follow those of the year.
        let has_two_digits = |directives: &[u8]| matches!(directives, b"%m" | b"%d" | b"%H" | b"%M" | b"%S");
        let needed = 4 + 2 * after.as_bytes().chunks(2).take_while(|pair| has_two_digits(pair)).count();
        let Some(digits @ 1..) = digits else { return Ok(()) };
        if digits >= 4 && digits + 2 != needed {
            return Ok(());
        }
        let short = match letter {
            b'Y' => "%y",
            b'G' => "%g",
            _ => "%y-%m-%d",
        };
        Err(Error::new(format!(
            "`%{}` needs a year of four digits, which {} does not have",
            *letter as char,
            quote(text)
        ))
        .with_help(format!("for two digits, which mean 1969 to 2068, write \"{before}{short}{after}\"")))
    }

    fn mismatch(&self, text: &str, reason: impl Display) -> Error {
        Error::new(format!("{} is not a time in the format {}: {reason}", quote(text), quote(self.text)))
            .with_help(FORMAT_HELP)
    }
}

/// Splits a text after the zone or the seconds that it starts with. `next` is the rest of the format.
fn take_word<'t>(letter: u8, text: &'t str, next: &str) -> (&'t str, &'t str) {
    let run = |from: usize, fits: fn(char) -> bool| {
        text[from..].find(|char| !fits(char)).map_or(text.len(), |length| from + length)
    };
    let after_sign = |from: usize| from + usize::from(text[from..].starts_with(['+', '-']));
    let letters = run(0, |char| char.is_ascii_alphabetic());
    let has_offset = (letters == 0 || matches!(&text[..letters], "UTC" | "GMT") && !is_offset_next(next))
        && after_sign(letters) > letters;
    let end = if letter == b's' {
        run(after_sign(0), |char| char.is_ascii_digit())
    } else if has_offset {
        let end = run(letters + 1, |char| char.is_ascii_digit() || char == ':');
        text[..end].trim_end_matches(':').len()
    } else if text[letters..].starts_with('/') {
        run(letters, |char| char.is_ascii_alphanumeric() || "/_+-".contains(char))
    } else if next.starts_with(')') {
        // JavaScript puts a name of several words in brackets.
        run(0, |char| char != ')')
    } else {
        letters
    };
    let (word, rest) = text.split_at(end);
    // Java adds the zone's name to the offset, as in `+01:00[Europe/Paris]`.
    match rest.split_once(']') {
        Some((_, rest_after)) if rest.starts_with('[') && !next.starts_with('[') => (word, rest_after),
        _ => (word, rest),
    }
}

fn is_offset_next(format: &str) -> bool {
    format.strip_prefix('%').is_some_and(|directive| directive.trim_start_matches(':').starts_with('z'))
}

/// The strftime format for a pattern in the style of Java, Spark, SQL or Excel, if the text is one.
pub fn to_strftime(pattern: &str) -> Option<String> {
    let pattern = pattern.replace("HH24", "HH").replace("HH12", "hh").replace("AM/PM", "a");
    let has_half_days = pattern.split(|char: char| !char.is_ascii_alphabetic()).any(|word| word == "a");
    let mut format = String::new();
    let mut rest = pattern.as_str();
    let mut after_hour = false;
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' => rest[1..].find('\'')? + 2,
            _ if rest.starts_with("MI") || rest.starts_with("mi") => 2,
            _ if first.is_ascii_alphabetic() => rest.len() - rest.trim_start_matches(first).len(),
            _ => first.len_utf8(),
        };
        let (run, later) = rest.split_at(length);
        let is_before_seconds = later.starts_with(":s") || later.starts_with(":S");
        let directive = match (first, length) {
            ('\'', _) => run.trim_matches('\''),
            ('y' | 'Y', 2) => "%y",
            ('y' | 'Y', _) => "%Y",
            // People write `mm` and `MM` for both months and minutes, so the neighbours decide.
            ('m' | 'M', 1 | 2) if after_hour || is_before_seconds || run.ends_with(['i', 'I']) => "%M",
            ('m' | 'M', 1 | 2) => "%m",
            ('m' | 'M', 3) => "%b",
            ('m' | 'M', _) => "%B",
            ('d' | 'D', 1 | 2) => "%d",
            ('D', 3) => "%j",
            ('E', ..=3) | ('d', 3) => "%a",
            ('E' | 'd', _) => "%A",
            ('h', _) if has_half_days => "%I",
            ('h' | 'H', _) => "%H",
            ('S', 3..) => ["%3f", "%6f", "%9f"][(length / 3 - 1).min(2)],
            ('s' | 'S', _) => "%S",
            ('a', 1) => "%p",
            ('X' | 'x', 3) if !format.is_empty() => "%:z",
            ('X' | 'x' | 'Z', _) if !format.is_empty() => "%z",
            ('z', _) if !format.is_empty() => "%Z",
            ('T', 1) => run,
            _ if first.is_ascii_alphabetic() => return None,
            _ => run,
        };
        if directive.starts_with('%') {
            after_hour = matches!(directive, "%H" | "%I");
        }
        format.push_str(directive);
        rest = later;
    }
    // Zones such as `HST` and `EST` use the same letters as patterns, but never the same letter twice in a
    // row.
    let has_pair =
        pattern.as_bytes().windows(2).any(|pair| pair[0] == pair[1] && pair[0].is_ascii_alphabetic());
    let is_pattern = has_pair || pattern.contains(['/', '-', '.']);
    if is_pattern && format.contains('%') { Some(format) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::samples::Sampler;
    use crate::data::{Type, Value};

    #[test]
    fn formats_of_fixed_width_agree_with_the_general_code() {
        let mut fast_reads = 0;
        for seed in 0..30_000 {
            let mut sampler = Sampler::new(seed);
            let mut parts = vec!["%Y", sampler.choose(&["%m", "%b"]), "%d", "%H", "%M", "%S"];
            parts.truncate(sampler.choose(&[2, 3, 3, 4, 5, 6]));
            sampler.random.shuffle(&mut parts);
            let mut text = parts.join(sampler.choose(&["", "-", " ", "/", "T", "0", "%%"]));
            text += sampler.choose(&["", "", " %z", "%z", " %T", "%F", " "]);
            let fast = Format::new(&text).unwrap();
            let general = Format { fixed: None, ..Format::new(&text).unwrap() };

            let ty = sampler.choose(&[Type::Date, Type::DateTime, Type::Time]);
            let Value::Time(time) = sampler.value(&ty) else { continue };
            let zone = Zone::named(sampler.choose(&["UTC", "America/Sao_Paulo", "+05:30"])).unwrap();
            let write = |format: &Format| {
                let mut output = String::new();
                format.write(time, &zone, &mut output).map(|()| output)
            };
            assert_eq!(write(&fast), write(&general), "{time} as {text}");

            let Ok(mut written) = write(&general) else { continue };
            if sampler.random.bool() {
                let position = sampler.random.usize(..written.len());
                written
                    .replace_range(position..=position, sampler.choose(&["", "0", "3", "6", "9", " ", "x"]));
            }
            let read = |format: &Format| format.read(written.trim_ascii(), None).map(|time| time.to_string());
            assert_eq!(read(&fast), read(&general), "{written} as {text}");
            fast_reads += usize::from(fast.fixed.is_some_and(|fixed| fixed.read(&written).is_some()));
        }
        assert!(fast_reads > 2000, "{fast_reads}");
    }
}
