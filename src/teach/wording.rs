//! How stages, expressions and values are written for a reader.

use unicode_width::UnicodeWidthStr;

use crate::data::Value;
use crate::error::{Span, abridged, printable};
use crate::expr::{Expr, Operation};
use crate::plan::{Call, Method};

/// Text on one line, cut short, and safe for a terminal.
pub fn brief(text: &str) -> String {
    const MAX_LENGTH: usize = 90;
    printable(&abridged(text, MAX_LENGTH))
}

/// A part of the script, as it was written.
pub fn written(source: &str, span: Span) -> String {
    let lines = source.get(span.start..span.end).unwrap_or_default().lines();
    brief(&lines.take(100).map(str::trim).collect::<Vec<_>>().join(" "))
}

/// An expression without the conversions that the binder put in.
pub fn plain(expr: &Expr) -> String {
    let mut expr = expr.clone();
    expr.rewrite(&mut |part| {
        if matches!(part.operation, Operation::Convert) && part.span == part.operands[0].span {
            *part = part.operands[0].clone();
        }
    });
    printable(&expr.to_string())
}

pub fn plain_call(call: &Call) -> String {
    match call.method {
        Method::Aggregate(aggregate) => {
            format!("{}({})", aggregate.name, call.arguments.iter().map(plain).collect::<Vec<_>>().join(", "))
        }
        _ => printable(&call.to_string()),
    }
}

/// A value as it stands in a pair. Text is quoted only where it could be misread.
pub fn shown(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Text(text, _)
            if matches!(&**text, "" | "null")
                || text.trim() != &**text
                || text.contains([',', '(', ')', '"']) =>
        {
            quoted(text)
        }
        Value::List(_) | Value::Record(_) => brief(&value.to_json()),
        _ => brief(&value.to_string()),
    }
}

pub fn quoted(text: &str) -> String {
    format!("\"{}\"", brief(text))
}

/// One thing as it is, and several in brackets.
pub fn tuple(parts: impl IntoIterator<Item = String>) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    if parts.len() > 1 { format!("({})", parts.join(", ")) } else { parts.concat() }
}

/// As in "1 pair" and "2 pairs".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lines of cells, with the columns lined up.
pub fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        // A row's last cell has nothing after it to line up, so it may be of any length.
        for (width, cell) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)]) {
            *width = cell.width().max(*width);
        }
    }
    let padded =
        |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()) + 2);
    rows.iter().map(|row| row.iter().zip(&widths).map(padded).collect::<String>().trim_end().into()).collect()
}

/// Fills lines with pieces that are not to be broken.
pub fn wrapped<'a>(pieces: impl IntoIterator<Item = &'a str>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for piece in pieces {
        match lines.last_mut() {
            Some(line) if line.width() + piece.width() < width => line.extend([" ", piece]),
            _ => lines.push(piece.into()),
        }
    }
    lines
}
