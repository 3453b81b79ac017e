//! Time zones: their names, offsets and abbreviations, and what their clocks show.
//!
//! The rules are built into the program and not read from the system, so every machine gives the same result.

use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, ZonedDateTime};

use crate::data::{Column, Numbers, Time, TimeKind};
use crate::error::{Error, Result};
use crate::wording::{closest_name, quote};

/// After 400 years the calendar repeats, with its weekdays, and so do the rules for daylight saving.
const CYCLE_YEARS: i16 = 400;
const CYCLE_SECONDS: i64 = 146_097 * Time::SECONDS_PER_DAY;

/// The abbreviations that have one meaning in practice, by their minutes ahead of UTC.
const ABBREVIATIONS: [(i32, &[&str]); 24] = [
    (-600, &["HST"]),
    (-540, &["AKST", "HDT"]),
    (-480, &["PST", "AKDT"]),
    (-420, &["MST", "PDT"]),
    (-360, &["MDT"]),
    (-300, &["EST", "CDT"]),
    (-240, &["EDT"]),
    (-210, &["NST"]),
    (-180, &["ADT", "BRT", "ART"]),
    (-150, &["NDT"]),
    (0, &["Z", "UT", "UTC", "GMT", "WET"]),
    (60, &["CET", "MET", "WEST", "BST", "WAT"]),
    (120, &["CEST", "MEST", "EET", "CAT", "SAST"]),
    (180, &["EEST", "MSK", "EAT", "IDT", "TRT"]),
    (300, &["PKT"]),
    (420, &["WIB", "ICT"]),
    (480, &["HKT", "SGT", "AWST", "WITA", "PHT", "MYT"]),
    (540, &["JST", "KST", "WIT"]),
    (570, &["ACST"]),
    (600, &["AEST"]),
    (630, &["ACDT"]),
    (660, &["AEDT"]),
    (720, &["NZST"]),
    (780, &["NZDT"]),
];

/// The abbreviations that several zones use, with those zones.
const AMBIGUOUS: [(&str, &[&str]); 3] = [
    ("CST", &["America/Chicago", "Asia/Shanghai"]),
    ("IST", &["Asia/Kolkata", "Europe/Dublin", "Asia/Jerusalem"]),
    ("AST", &["America/Halifax", "Asia/Riyadh"]),
];

pub struct Zone(TimeZone);

impl Zone {
    /// A zone such as `Europe/Paris`, `UTC` or `+05:30`.
    pub fn named(name: &str) -> Result<Self> {
        if name == "UTC" {
            return Ok(Self(TimeZone::UTC));
        }
        if let Some(offset) = read_offset(name) {
            return Ok(Self(TimeZone::fixed(offset)));
        }
        let database = TimeZoneDatabase::bundled();
        database.get(name).map(Self).map_err(|_| {
            let names: Vec<_> = database.available().map(|name| name.to_string()).collect();
            let city = format!("/{}", name.replace(' ', "_").to_lowercase());
            let in_city = names.iter().find(|name| name.to_lowercase().ends_with(&city));
            let closest = closest_name(name, names.iter().map(String::as_str));
            let help = match in_city.map(String::as_str).or(closest) {
                Some(near) if near.contains('/') => format!("did you mean \"{near}\"?"),
                _ => "name a region and city, as in \"America/New_York\", or an offset, as in \"+05:30\"; \
                      a format has `%`, as in \"%d/%m/%Y\""
                    .into(),
            };
            Error::new(format!("there is no time zone {}", quote(name))).with_help(help)
        })
    }

    /// What a clock in this zone shows at a time. A date is the same day everywhere.
    pub fn clock_at(&self, time: Time) -> Result<Time> {
        if time.kind() == TimeKind::Date {
            return Ok(time);
        }
        if self.0 == TimeZone::UTC {
            return Ok(time.with_kind(TimeKind::DateTime));
        }
        let (instant, _) = timestamp(time);
        time.add_seconds(self.0.to_offset(instant).seconds().into(), TimeKind::DateTime)
    }

    /// [`Zone::clock_at`] for a column of instants. It looks up the zone's rules only where the offset changes.
    /// Returns `None` if that is too often, or if a time is near an end of the calendar.
    pub fn clocks_at(&self, instants: &Numbers) -> Option<Column> {
        let unit = Numbers::unit(instants.scale);
        let (first, last) = instants.range()?.into_inner();
        let [first, last] =
            [first, last].map(|mantissa| Timestamp::from_second(mantissa.div_euclid(unit)).ok());
        let (first, last) = first.zip(last)?;
        let mut changes = Vec::new();
        let mut offsets = vec![i64::from(self.0.to_offset(first).seconds()) * unit];
        for change in self.0.following(first).take_while(|change| change.timestamp() <= last) {
            if changes.len() > instants.mantissas.len() / 2 {
                return None;
            }
            changes.push(change.timestamp().as_second().checked_mul(unit)?);
            offsets.push(i64::from(change.offset().seconds()) * unit);
        }
        let mut mantissas = instants.mantissas.clone();
        for mantissa in mantissas.iter_mut().filter(|mantissa| **mantissa != Numbers::NULL) {
            let offset = offsets[changes.partition_point(|change| change <= mantissa)];
            *mantissa = mantissa.checked_add(offset).filter(|&clock| clock != Numbers::NULL)?;
        }
        Column::times(Numbers { mantissas, scale: instants.scale }, TimeKind::DateTime)
    }

    /// The instant at which a clock in this zone shows a time. If the clock shows it twice, this is the first.
    /// If the clock jumps over it, it is read by the clock before the jump. Python and Java do the same.
    pub fn instant_of(&self, time: Time) -> Result<Time> {
        if time.kind() == TimeKind::Instant || self.0 == TimeZone::UTC {
            return Ok(time.with_kind(TimeKind::Instant));
        }
        at_offset(time, self.offsets(time)[0])
    }

    /// The offsets before and after a time on the clock. They differ only while the clock is being changed.
    fn offsets(&self, clock: Time) -> [Offset; 2] {
        match self.0.to_ambiguous_timestamp(clock.to_civil()).offset() {
            AmbiguousOffset::Unambiguous { offset } => [offset; 2],
            AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
                [before, after]
            }
        }
    }

    /// An instant as a `jiff` value, and the years to add to that value. See [`timestamp`].
    pub fn zoned(&self, instant: Time) -> (ZonedDateTime, i16) {
        let (timestamp, years) = timestamp(instant);
        (timestamp.to_zoned_datetime(self.0.clone()), years)
    }

    /// The instant of a time on the clock, if this zone can have the abbreviation `wanted` at that time.
    fn with_abbreviation(&self, clock: Time, wanted: &str, is_known: bool) -> Option<Time> {
        let mut instants = self.offsets(clock).into_iter().filter_map(|offset| at_offset(clock, offset).ok());
        instants.find(|&instant| {
            let (instant, _) = timestamp(instant);
            let info = self.0.to_offset_info(instant);
            // The rules give many zones only an offset as their abbreviation, but Java prints letters for
            // them.
            let has_no_letters = info.abbreviation().starts_with(['+', '-']);
            info.abbreviation().eq_ignore_ascii_case(wanted) || has_no_letters && !is_known
        })
    }
}

/// A time as a `Timestamp`, and the years to add to it. A `Timestamp` cannot hold the first and last days of
/// the calendar, so such a time is moved by one 400-year cycle.
fn timestamp(time: Time) -> (Timestamp, i16) {
    let nanoseconds = time.as_nanoseconds();
    match Timestamp::from_nanosecond(nanoseconds) {
        Ok(timestamp) => (timestamp, 0),
        Err(_) => {
            let cycle = i128::from(CYCLE_SECONDS) * i128::from(Time::NANOSECONDS_PER_SECOND);
            let moved = Timestamp::from_nanosecond(nanoseconds - nanoseconds.signum() * cycle);
            (moved.unwrap_or_default(), nanoseconds.signum() as i16 * CYCLE_YEARS)
        }
    }
}

pub fn at_offset(clock: Time, offset: Offset) -> Result<Time> {
    clock.add_seconds((-offset.seconds()).into(), TimeKind::Instant)
}

/// Reads `+01`, `+0100`, `+01:00` or `+01:00:00`, also after `UTC` or `GMT`, where `+1` will do too.
pub fn read_offset(text: &str) -> Option<Offset> {
    let text = text.strip_prefix("UTC").or(text.strip_prefix("GMT")).unwrap_or(text);
    let digits = text.strip_prefix(['+', '-'])?;
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
        return None;
    }
    let (hours, rest) = match digits.split_once(':') {
        Some(parts) => parts,
        None => digits.split_at(digits.len().min(2 - digits.len() % 2)),
    };
    let (minutes, seconds) = match rest.len() {
        0 => ("0", "0"),
        2 => (rest, "0"),
        4 => rest.split_at(2),
        _ => rest.split_once(':')?,
    };
    let below = |digits: &str, limit: i32| digits.parse::<i32>().ok().filter(|number| *number < limit);
    let size = below(hours, 24)? * 3600 + below(minutes, 60)? * 60 + below(seconds, 60)?;
    Offset::from_seconds(if text.starts_with('-') { -size } else { size }).ok()
}

/// The instant of a time that is followed by the zone `written`. `given` is the zone that the script names.
pub fn in_written_zone(clock: Time, written: &str, given: Option<&Zone>) -> Result<Time> {
    if let Some(offset) = read_offset(written) {
        return at_offset(clock, offset);
    }
    let is_written = |name: &str| name.eq_ignore_ascii_case(written);
    let known = ABBREVIATIONS.iter().find(|(_, names)| names.iter().any(|name| is_written(name)));
    if let Some(instant) = given.and_then(|zone| zone.with_abbreviation(clock, written, known.is_some())) {
        return Ok(instant);
    }
    if let Some((minutes, _)) = known {
        return clock.add_seconds((-60 * minutes).into(), TimeKind::Instant);
    }
    if written.contains('/') {
        return Zone::named(written)?.instant_of(clock);
    }
    Err(match AMBIGUOUS.iter().find(|(name, _)| is_written(name)) {
        Some((name, zones)) => {
            let examples: Vec<_> =
                zones.iter().map(|zone| format!("`time(x, format, \"{zone}\")`")).collect();
            Error::new(format!("several zones are called {name}"))
                .with_help(format!("say which one it is: {}", examples.join(" or ")))
        }
        None => Error::new(format!("mrflow does not know the zone {}", quote(written)))
            .with_help("say which one it is, as in `time(x, format, \"America/Santiago\")`"),
    })
}
