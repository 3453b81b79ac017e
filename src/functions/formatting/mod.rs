//! `format`, which is also what `f"{x:,.2f}"` calls.

mod decimal;
mod spec;

use std::fmt::Write;
use std::iter::repeat_n;

use self::decimal::Decimal;
use self::spec::{MAX_WIDTH, Spec};
use super::FunctionProperty::*;
use super::adapter::{KernelCall, LastParsed, Printer};
use super::constants::KnownArguments;
use super::memory::{self, PlannedCall};
use super::signature::describe;
use super::text::TOPIC;
use super::{Function, Help};
use crate::data::{Column, Number, NumberError, Type, Value, is_json_number};
use crate::error::{Error, Result};
use crate::wording::quote;

pub(super) static FUNCTIONS: &[Function] = &[Help::new(TOPIC, "format", "format(x, spec)")
    .summary(
        "The value as text, with the padding, thousands separators and places that `spec` asks for, as in Python. \
         `f\"{x:spec}\"` is the same.",
    )
    .example(r#"format(1234.5, ",.2f")"#, "1,234.50")
    .types(|given| given.accept(&[given.at(0), Type::Text], Type::Text))
    .kernel(format)
    .with_constants(check_spec)
    .with_memory(estimate_memory)
    .properties(&[CanFail])];

/// Whether the text after the colon in `f"{t:%Y-%m}"` is a format for times, and not a spec. Fails if it is
/// a format of C's `printf`, such as `%.2f`, for a value of the type `ty`.
pub fn is_time_format(text: &str, ty: &Type) -> Result<bool> {
    if !text.trim_end_matches('%').contains('%') || Spec::parse(text).is_ok() {
        return Ok(false);
    }
    if let Some(rest) = text.strip_prefix('%')
        && let Ok(spec) = Spec::parse(rest)
        // An `auto` may be a time, for which `%d` is the day.
        && (matches!(ty, Type::Number | Type::Float) || *ty == Type::Auto && spec.precision.is_some())
    {
        return Err(Error::new("a format for a number does not start with `%`").with_help(format!(
            "write `{{x:{rest}}}`; for a time, write `format_time(x, {})`",
            quote(text)
        )));
    }
    Ok(true)
}

fn check_spec(call: &mut KnownArguments) -> Result<()> {
    let Some(text) = call.text(1) else { return Ok(()) };
    let ty = &call.types[0];
    if Spec::parse(text)?.needs_number()
        && !matches!(ty, Type::Number | Type::Float | Type::Auto | Type::Null)
    {
        return Err(needs_number(text, describe(ty)));
    }
    Ok(())
}

fn needs_number(spec: &str, given: &str) -> Error {
    Error::new(format!("the format {} needs a number, but was given {given}", quote(spec)))
        .with_help("convert text with `number(x)`, or give only a width, as in `>10`")
}

fn estimate_memory(call: PlannedCall) -> usize {
    /// The largest float has 309 digits, which may be in groups.
    const MAX_DIGIT_BYTES: usize = 420;
    let padding = match &call.arguments[1] {
        Column::Constant(Value::Text(text, _)) => Spec::parse(text)
            .map_or(0, |spec| spec.width * spec.fill.len_utf8() + spec.precision.unwrap_or(0)),
        _ => 5 * MAX_WIDTH,
    };
    memory::usual(call) + call.rows * (2 * padding + MAX_DIGIT_BYTES)
}

fn format(call: KernelCall) -> Column {
    let [values, spec_texts] = call.arguments else { return Column::NULL };
    let mut specs = LastParsed(None);
    let mut formatter = Formatter::default();
    call.write_rows(16, |row, output| {
        let text = spec_texts.text(row).filter(|_| !values.is_null(row))?;
        Some(specs.get(text, Spec::parse).and_then(|spec| formatter.write(values, row, spec, text, output)))
    })
}

#[derive(Clone, Copy)]
enum Numeric {
    Exact(Number),
    Float(f64),
}

impl Numeric {
    /// Gives `None` for text that is not a number, if the spec allows that.
    fn of_auto(text: &str, spec: &Spec) -> Result<Option<Self>> {
        let parsed = Number::parse(text);
        // An exact number cannot hold a cell such as `1.2e-45` or `3e50`.
        if text.contains(['e', 'E'])
            && parsed != Err(NumberError::Malformed)
            && let Ok(float) = text.trim_ascii().parse::<f64>()
            && float.is_normal()
            && !(1e-20..1e38).contains(&float.abs())
        {
            return Ok(Some(Self::Float(float)));
        }
        match parsed {
            Err(error) if spec.needs_number() => Err(error.about(text)),
            _ => Ok(parsed.ok().map(Self::Exact)),
        }
    }
}

/// The buffers that all rows share.
#[derive(Default)]
struct Formatter {
    printer: Printer,
    decimal: Decimal,
    /// A number without its sign, its prefix and its padding.
    body: String,
}

impl Formatter {
    fn write(
        &mut self,
        values: &Column,
        row: usize,
        spec: &Spec,
        spec_text: &str,
        output: &mut String,
    ) -> Result<()> {
        let numeric = match values {
            _ if spec.style == Some('s') => None,
            Column::Text(texts) if texts.kind.is_auto() => {
                Numeric::of_auto(texts.get(row).unwrap_or_default(), spec)?
            }
            Column::Text(_) => None,
            _ => match values.value(row) {
                Value::Number(number) => Some(Numeric::Exact(number)),
                Value::Float(float) => Some(Numeric::Float(float)),
                Value::Text(text, kind) if kind.is_auto() => Numeric::of_auto(&text, spec)?,
                _ => None,
            },
        };
        match numeric {
            Some(numeric) => {
                let is_negative = self.write_body(numeric, values, row, spec)?;
                pad_number(&self.body, is_negative, spec, output);
            }
            None => {
                let text = self.printer.print(values, row).unwrap_or_default();
                if spec.needs_number() {
                    return Err(needs_number(spec_text, &quote(text)));
                }
                pad_text(text, spec, output);
            }
        }
        Ok(())
    }

    /// Fills `body`, and returns whether the number needs a minus sign.
    fn write_body(&mut self, numeric: Numeric, values: &Column, row: usize, spec: &Spec) -> Result<bool> {
        let Self { printer, decimal, body } = self;
        body.clear();
        if spec.style.is_none() && spec.precision.is_none() {
            // An `auto` keeps its text, as in `007` and `1.50`, unless that cannot take a sign or groups.
            let printed = printer.print(values, row).unwrap_or_default();
            let is_unusual = spec.needs_number()
                && (!is_json_number(printed) || printed.contains(['e', 'E']))
                || spec.pads_with_zeros && printed.starts_with('+');
            match numeric {
                Numeric::Exact(number) if is_unusual => {
                    let _ = write!(body, "{number}");
                }
                _ => body.push_str(printed.trim_ascii()),
            }
            let is_negative = body.starts_with('-');
            body.drain(..usize::from(is_negative));
            return Ok(is_negative);
        }
        let is_negative = match numeric {
            Numeric::Exact(number) => {
                decimal.set_number(number);
                number.mantissa() < 0
            }
            Numeric::Float(float) => {
                decimal.set_float(float);
                float < 0.0
            }
        };
        let precision = spec.precision.unwrap_or(6) as i32;
        let _ = match spec.style.map(|style| style.to_ascii_lowercase()) {
            Some('d') => body.write_str(itoa::Buffer::new().format(magnitude(numeric)?)),
            Some('b') => write!(body, "{:b}", magnitude(numeric)?),
            Some('o') => write!(body, "{:o}", magnitude(numeric)?),
            Some('x') => write!(body, "{:x}", magnitude(numeric)?),
            style => {
                match style {
                    Some('f') => decimal.write_fixed(precision, spec.is_alternate, body),
                    Some('e') => decimal.write_scientific(precision, spec.is_alternate, body),
                    Some('%') => {
                        decimal.multiply_by_100();
                        decimal.write_fixed(precision, spec.is_alternate, body);
                        body.push('%');
                    }
                    _ => {
                        // Without a letter, a float keeps a digit after its point, as it does when it is printed.
                        let min_places = i32::from(style.is_none() && matches!(numeric, Numeric::Float(_)));
                        decimal.write_general(precision.max(1), min_places, spec.is_alternate, body);
                    }
                }
                Ok(())
            }
        };
        if spec.style.is_some_and(|style| style.is_ascii_uppercase()) {
            body.make_ascii_uppercase();
        }
        Ok(is_negative && !decimal.is_zero())
    }
}

/// A whole number without its sign.
fn magnitude(numeric: Numeric) -> Result<u128> {
    let number = match numeric {
        Numeric::Exact(number) => number,
        Numeric::Float(float) => Number::from_float(float)?,
    };
    number.to_integer().map(i128::unsigned_abs).ok_or_else(|| {
        Error::new(format!("this format needs a whole number, but was given {number}"))
            .with_help("to round it, write `.0f` in the format, or `round(x)`")
    })
}

/// How much of the padding goes before the value.
fn padding_before(padding: usize, align: char) -> usize {
    match align {
        '<' => 0,
        '^' => padding / 2,
        _ => padding,
    }
}

fn pad_text(text: &str, spec: &Spec, output: &mut String) {
    let end = spec.precision.and_then(|precision| text.char_indices().nth(precision));
    let text = end.map_or(text, |(end, _)| &text[..end]);
    let padding = spec.width.saturating_sub(text.chars().count());
    // Python puts zeros after a text, which would turn the code 2134 into 21340.
    let before = padding_before(padding, spec.align.unwrap_or(if spec.pads_with_zeros { '>' } else { '<' }));
    output.extend(repeat_n(spec.fill, before));
    output.push_str(text);
    output.extend(repeat_n(spec.fill, padding - before));
}

fn pad_number(body: &str, is_negative: bool, spec: &Spec, output: &mut String) {
    let sign = if is_negative { Some('-') } else { spec.sign.filter(|&sign| sign != '-') };
    let base = spec.style.filter(|style| matches!(style, 'b' | 'o' | 'x' | 'X'));
    let prefix =
        sign.into_iter().chain(base.filter(|_| spec.is_alternate).into_iter().flat_map(|base| ['0', base]));
    let (digits, rest) = body.split_at(if base.is_some() {
        body.len()
    } else {
        body.bytes().take_while(u8::is_ascii_digit).count()
    });

    let group = if base.is_some() { 4 } else { 3 };
    let width_with = |digits: usize| {
        let marks = if spec.grouping.is_some() { digits.saturating_sub(1) / group } else { 0 };
        prefix.clone().count() + digits + marks + rest.len()
    };
    let align = spec.align.unwrap_or(if spec.pads_with_zeros { '=' } else { '>' });
    // Zeros after the sign count as digits, so they are grouped too.
    let mut digit_count = digits.len();
    while align == '=' && spec.fill == '0' && width_with(digit_count) < spec.width {
        digit_count += 1;
    }
    let padding = spec.width.saturating_sub(width_with(digit_count));
    let before = padding_before(padding, align);
    if align == '=' {
        output.extend(prefix.chain(repeat_n(spec.fill, before)));
    } else {
        output.extend(repeat_n(spec.fill, before).chain(prefix));
    }
    for (position, digit) in repeat_n('0', digit_count - digits.len()).chain(digits.chars()).enumerate() {
        if let Some(mark) = spec.grouping
            && position > 0
            && (digit_count - position) % group == 0
        {
            output.push(mark);
        }
        output.push(digit);
    }
    output.push_str(rest);
    output.extend(repeat_n(spec.fill, padding - before));
}
