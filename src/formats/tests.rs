//! Checks that the bytes of an output do not depend on the forms of its columns.

use super::column_types::{Hint, PlainNumber, Statistics, plain};
use super::location::Format;
use super::write::{OutputFields, SecondPass};
use crate::data::samples::{Sampler, plain_column};
use crate::data::{Batch, Column, Type, Value};
use crate::error::Result;

fn encode(format: Format, types: &[Type], rows: &Batch) -> Result<Vec<u8>> {
    let fields: Vec<_> =
        types.iter().enumerate().map(|(index, ty)| (format!("f{index}"), ty.clone())).collect();
    let hints = vec![Hint::None; fields.len()];
    let writer =
        format.implementation().writer(OutputFields { fields: fields.clone(), hints: hints.clone() });
    let statistics = Statistics::of(&fields, &hints, rows, writer.kinds_of_text());
    match writer.second_pass(&statistics, None)? {
        SecondPass::ConvertRows(convert) => writer.encode(&convert(rows)),
        SecondPass::WriteFiles(_) => unreachable!("only formats of text are tested"),
    }
}

/// A text of a few pieces that some format treats in a special way.
fn odd_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 24] = [
        "0",
        "1",
        "70",
        "-",
        ".",
        "e",
        "+",
        "=",
        "sep",
        "SUM(",
        "'",
        "\"",
        "\\",
        ",",
        ";",
        " ",
        "\t",
        "\u{a0}",
        "\u{2003}",
        "\u{feff}",
        "é",
        "\u{1}",
        "fifteen letters",
        "123456789",
    ];
    let choices = if random.bool() { 5 } else { PIECES.len() };
    (0..random.usize(1..5)).map(|_| PIECES[random.usize(..choices)]).collect()
}

#[test]
fn every_form_of_column_is_written_as_its_values_are() {
    for seed in 0..4000 {
        let mut sampler = Sampler::new(seed);
        let rows = sampler.random.usize(1..5);
        let types = [sampler.any_type(), sampler.choose(&[Type::Text, Type::Auto])];
        let make_text = if types[1] == Type::Text { Value::text } else { Value::auto };
        let values = [
            sampler.values(&types[0], rows),
            (0..rows).map(|_| make_text(&odd_text(&mut sampler.random))).collect(),
        ];
        let fast = Batch::new(values.iter().map(|values| sampler.column(values)).collect(), rows);
        let plain = Batch::new(values.iter().map(|values| plain_column(values)).collect(), rows);
        for format in Format::all().filter(|format| format.has_lines()) {
            assert_eq!(encode(format, &types, &fast), encode(format, &types, &plain), "seed {seed}");
        }
    }
}

#[test]
fn a_short_number_is_a_plain_number_with_those_digits() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut found = 0;
    for _ in 0..20_000 {
        let text = odd_text(&mut random);
        let Column::Text(texts) = Column::from_values([Value::auto(&text), Value::auto("1.5")]) else {
            unreachable!()
        };
        let Some(digits) = plain::short_number(&texts, texts.slices[0]) else { continue };
        let number = PlainNumber::read(&text).unwrap();
        assert!(number.is_short() && crate::data::is_json_number(&text), "{text}");
        assert_eq!(digits.integer, number.integer_part.trim_start_matches('0').len(), "{text}");
        assert_eq!(digits.fraction, number.fraction.len(), "{text}");
        found += 1;
    }
    assert!(found > 1000);
}
