//! Classifies the cells of a column by how they are written.

use std::sync::LazyLock;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

use crate::data::Texts;
use crate::data::order::ParsedText;

/// How a cell is written. If a column has several spellings that are errors, the first in this list is
/// reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Spelling {
    /// `1,5` or `$1,250`. The advice for it also works for an amount without a comma.
    AmountWithComma,
    /// `$89`, `5%` or `12 kg`.
    Amount,
    /// `15/01/2024` or `Mar 5, 2024`.
    OtherDate,
    /// `9:05` or `01:30 PM`.
    OtherClock,
    /// `N/A` and other signs of a missing value.
    Marker,
    Word,
    Number,
    /// An ISO date or time, or the start of one such as `2024-03`.
    IsoTime,
    /// `2024/03/05`, which is in order as text.
    PaddedDate,
    /// `09:05`, which is in order as text.
    PaddedClock,
}

/// No amount, date or marker is longer than this.
const MAX_LENGTH: usize = 64;

/// The markers of missing values, in any letter case. Up to three symbols, such as `-` or `..`, are one too.
#[rustfmt::skip]
const MARKERS: [&str; 32] = [
    "na", "n/a", "n.a.", "n.a", "#n/a", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n", "none", "nil",
    "missing", "unknown", "undefined", "not available", "no data", "n/d", "tbd", "inf", "-inf", "infinity",
    "-infinity", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "0000-00-00", "0000-00-00 00:00:00",
];

pub(super) const MONTH: &str = "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?\
    |sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";

/// The digits of an amount, with the marks that group them and the decimal mark.
pub(super) const DIGITS: &str = concat!(
    r"(?:[0-9]{1,3}(?:,[0-9]{2})*(?:,[0-9]{3})+(?:\.[0-9]+)?",
    // An IP address has three points, so only two are allowed where no comma follows.
    r"|[0-9]{1,3}(?:(?:\.[0-9]{3})+,[0-9]+|(?:\.[0-9]{3}){1,2})",
    r"|[0-9]{1,3}(?:[ '’\x{a0}\x{202f}][0-9]{3})+(?:[.,][0-9]+)?",
    r"|[0-9]*[.,]?[0-9]+)",
);

const CURRENCY: &str = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|Rs\.?|kr\.?)";

/// The units that may follow digits with no space. Other letters there make a code, such as the seat `12C`.
const UNIT: &str = "(?:[%‰]|°[CF]?|bn|[kKMGT]i?[Bb]|[mk]?g|[mck]?m[²³]?|[nµum]?s|min|h|hrs?|d|lbs?|oz|ft|in|mi\
    |mph|km/h|m?[lL]|[kM]?Wh?|[kMG]?Hz|px|元|円|원|万|亿)";

/// The pattern of each spelling. The first pattern that matches decides.
static PATTERNS: LazyLock<(Vec<Spelling>, RegexSet)> = LazyLock::new(|| {
    let day = "(?:[0-2]?[0-9]|3[01])";
    let year = "(?:[0-9]{4}|[0-9]{2})";
    let padded_clock = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?";
    let noon = r" ?(?i-u:[ap]\.?m\.?)";
    let weekday = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
    let then_clock = "(?:(?:[ T:]|, | at )+[0-9].*)?";
    let space = r"[ \x{a0}\x{202f}]";
    let sign = "[-+−–]?";
    let patterns = [
        (Spelling::IsoTime, "[0-9]{4}-[0-9]{2}(?:-[0-9]{2}T[0-9]{2})?".into()),
        // A decade and a telephone number are not amounts.
        (Spelling::Word, r"[0-9]{3}0s|\+[0-9]+(?: [0-9]+)+".into()),
        (Spelling::PaddedDate, format!("[0-9]{{4}}[/.][01][0-9][/.][0-3][0-9](?:[ T]{padded_clock})?")),
        (Spelling::PaddedClock, padded_clock.into()),
        (
            Spelling::OtherClock,
            format!(r"[0-9]{{1,3}}(?::[0-9]{{2}}){{1,2}}(?:\.[0-9]+)?(?:{noon})?|[01]?[0-9]{noon}"),
        ),
        (Spelling::OtherDate, format!("{day}[/-]{day}[/-]{year}{then_clock}")),
        // With points, a short year needs two digits in each part, or `1.2.10` would be a date.
        (
            Spelling::OtherDate,
            format!(r"(?:{day}\. ?{day}\. ?[0-9]{{4}}|[0-3][0-9]\.[01][0-9]\.[0-9]{{2}}){then_clock}"),
        ),
        (
            Spelling::OtherDate,
            format!("[12][0-9]{{3}}[-/.年][01]?[0-9][-/.月]{day}日?{then_clock}|[01]?[0-9]/[12][0-9]{{3}}"),
        ),
        (
            Spelling::OtherDate,
            format!(
                r"(?i-u:{weekday}(?:{day}(?:st|nd|rd|th|\.)?[ /-]?{MONTH}\.?(?:,?[ /-]?{year})?|{MONTH}\.?[ /-]+(?:{day}(?:st|nd|rd|th)?(?:,?[ /-]{year})?|{year}))){then_clock}"
            ),
        ),
        (
            Spelling::Amount,
            format!(
                r"[(<>~≤≥]?{sign}(?:{CURRENCY}{space}?{sign})?{DIGITS}(?:{space}?(?:{CURRENCY}|{UNIT})|{space}[^ 0-9A-Z][^ 0-9]*)?(?:/[a-z]+|[-+)])?"
            ),
        ),
        // `1.2M`, but not the code `84406B`.
        (Spelling::Amount, format!(r"{CURRENCY}?[0-9]{{1,3}}(?:\.[0-9]+)?[kKMBGT]\+?")),
        // `1h 30m` and `5'11"`.
        (Spelling::Amount, format!(r#"(?:[0-9]+ ?(?:{UNIT}|['"]) ?){{2,}}"#)),
        // A number with an exponent that is too large for an exact number.
        (Spelling::Amount, r"-?[0-9](?:\.[0-9]+)?[eE]\+?[0-9]{2,3}".into()),
    ];
    let set = RegexSet::new(patterns.iter().map(|(_, pattern)| format!("^(?:{pattern})$")));
    (patterns.map(|(spelling, _)| spelling).into(), set.expect("the patterns are valid"))
});

/// The starts of the months, the weekdays and the currencies. No other pattern starts with an ASCII letter.
#[rustfmt::skip]
const PATTERN_STARTS: [&str; 28] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon", "tue", "wed", "thu",
    "fri", "sat", "sun", "usd", "eur", "gbp", "chf", "jpy", "cny", "inr", "rs", "kr",
];

/// A bit for each three bytes that a marker or a pattern can start with. The bytes are reduced to five bits,
/// which also removes the difference between the letter cases.
static SPECIAL_STARTS: LazyLock<[[u32; 32]; 32]> = LazyLock::new(|| {
    let mut bits = [[0; 32]; 32];
    for start in MARKERS.iter().chain(&PATTERN_STARTS).map(|start| start.as_bytes()) {
        let thirds = start.get(2).map_or(u32::MAX, |third| 1 << (third % 32));
        bits[usize::from(start[0] % 32)][usize::from(start[1] % 32)] |= thirds;
    }
    bits
});

/// Whether the first bytes of a text are enough to show that it is a word. They are for most names and ids.
#[inline]
fn starts_as_word(text: &[u8]) -> bool {
    let (first, second, third) = match *text {
        [first, second, third, ..] => (first, second, third),
        [first, second] => (first, second, 0),
        _ => return text.first().is_some_and(u8::is_ascii_alphabetic),
    };
    // One or two letters may belong to the sign of a currency, as in `US$`.
    let may_be_sign = |byte: u8| (byte == b'$') | !byte.is_ascii();
    let is_special =
        SPECIAL_STARTS[usize::from(first % 32)][usize::from(second % 32)] >> (third % 32) & 1 == 1;
    first.is_ascii_alphabetic() & !is_special & !may_be_sign(second) & !may_be_sign(third)
}

impl Spelling {
    /// The spelling of all cells of a column, if they are all numbers or all ISO times. Whatever ranks the
    /// column has to parse it anyway, so this costs little.
    pub fn of_all(texts: &Texts) -> Option<Self> {
        if texts.numbers().is_some() { Some(Self::Number) } else { texts.times().map(|_| Self::IsoTime) }
    }

    #[inline]
    pub fn of(text: &str) -> Self {
        if starts_as_word(text.as_bytes()) { Self::Word } else { Self::of_whole_text(text) }
    }

    fn of_whole_text(text: &str) -> Self {
        match ParsedText::of(text) {
            ParsedText::Number(_) => Self::Number,
            ParsedText::Time(..) => Self::IsoTime,
            ParsedText::Text => Self::of_other_text(text.trim_ascii()),
        }
    }

    fn of_other_text(text: &str) -> Self {
        if text.len() > MAX_LENGTH {
            return Self::Word;
        }
        let is_only_signs = text.len() <= 3 && !text.contains(char::is_alphanumeric);
        if is_only_signs || MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text)) {
            return Self::Marker;
        }
        if !text.bytes().any(|byte| byte.is_ascii_digit()) {
            return Self::Word;
        }
        let (spellings, patterns) = &*PATTERNS;
        // Most text with digits is an id or a name, and `is_match` rules that out faster than `matches`.
        if !patterns.is_match(text) {
            return Self::Word;
        }
        match patterns.matches(text).iter().next().map_or(Self::Word, |pattern| spellings[pattern]) {
            Self::Amount if text.contains(',') => Self::AmountWithComma,
            spelling => spelling,
        }
    }

    /// Whether it stands for a quantity or a time, and the order of such cells is that of their values.
    pub fn ranks_by_value(self) -> bool {
        matches!(self, Self::Number | Self::IsoTime | Self::PaddedDate | Self::PaddedClock)
    }

    /// Whether it stands for a quantity or a time, but is ranked as text: `$89` comes after `$1250`.
    pub fn misleads(self) -> bool {
        matches!(self, Self::AmountWithComma | Self::Amount | Self::OtherDate | Self::OtherClock)
    }
}

#[cfg(test)]
mod tests {
    use super::Spelling::{self, *};

    #[test]
    fn the_start_of_a_text_never_misleads() {
        let letters = || ('a'..='z').chain('A'..='Z').chain(['/', '.', '$', '€', ' ', '5']).map(String::from);
        let thirds: Vec<_> = letters().chain([String::new()]).collect();
        for first in letters() {
            for second in letters() {
                for (third, end) in
                    thirds.iter().flat_map(|third| ["", "5", " 5, 2024", ", 5 Jan"].map(|end| (third, end)))
                {
                    let text = format!("{first}{second}{third}{end}");
                    assert_eq!(Spelling::of(&text), Spelling::of_whole_text(&text), "{text}");
                }
            }
        }
        for marker in super::MARKERS {
            assert_eq!(Spelling::of(&marker.to_uppercase()), Marker);
        }
    }

    #[test]
    fn knows_how_people_write() {
        for (expected, texts) in [
            (Number, "7|-0.5|1e3| 010 "),
            (IsoTime, "2024-03-05|2024-03-05 09:00+01:00|2024-03"),
            (PaddedDate, "2024/03/05|2024.03.05 09:00"),
            (PaddedClock, "09:05|23:59:59.5"),
            (
                Amount,
                "$89|-$5|US$ 5|89 €|(12.50)|−5|5%|12 kg|12kg|1.2M|36 months|1 250|1'250.50|1.234.567|<0.1|1e99|500+|$9/mo|1h 30m|5'9\"",
            ),
            (AmountWithComma, "1,5|1,250|$1,250.50|1.250,50 €|1,00,000"),
            (
                OtherDate,
                "15/01/2024|3/4/24|3/4/2024 9:05 PM|15.01.2024|15.01.24|2024-3-5|2024年3月5日|03/2024",
            ),
            (
                OtherDate,
                "Mar 5, 2024|5 March 2024|05-Mar-24|Jan 2024|10/Oct/2000:13:55:36 -0700|Jan  5 10:00:00",
            ),
            (OtherDate, "Mon, 01 Jan 2024 09:00:00 GMT|March 1st, 2024"),
            (OtherClock, "9:05|01:30 PM|3pm|1:02:03"),
            (Marker, "N/A|NaN|\\N|-|..|—||#DIV/0!|null|0000-00-00"),
            (
                Word,
                "x|May|12C|K1A 0B1|555-0100|1.2.10|10.100.200.5|192.168.100.101|user_12|10 Main St|1,2,3|中|84406B|1990s|12 Broadway|+33 612 345 678",
            ),
        ] {
            for text in texts.split('|') {
                assert_eq!(Spelling::of(text), expected, "{text}");
            }
        }
    }
}
