use super::*;
use crate::data::{Number, TextKind};
use crate::functions::aggregates;

const ROWS: usize = 60;

fn random_value(random: &mut fastrand::Rng, ty: &Type, is_extreme: bool) -> Value {
    let small = random.i64(-4..5);
    match ty {
        _ if random.u8(..5) == 0 => Value::Null,
        Type::Number if is_extreme => {
            let digits = [
                "9".repeat(38),
                "-".to_string() + &"7".repeat(25),
                "1e-30".into(),
                i64::MAX.to_string(),
                "1".into(),
            ];
            Value::Number(Number::parse(&digits[random.usize(..digits.len())]).unwrap())
        }
        Type::Number => Value::Number(Number::from_scaled(small, random.u8(..3))),
        Type::Float => Value::float(
            small as f64 / 3.0 * if is_extreme { 10f64.powi(random.i32(-308..309)) } else { 1.0 },
        )
        .unwrap(),
        Type::Bool => Value::Bool(small > 0),
        Type::List(_) => Value::list([Value::list([small, 2].map(Value::integer))]),
        _ => {
            let text =
                ["7", "7.0", "10", "-1", "x", "2024-01-01"][random.usize(..if is_extreme { 6 } else { 4 })];
            Value::Text(
                text.into(),
                if is_extreme && random.bool() { TextKind::Quoted } else { TextKind::Auto },
            )
        }
    }
}

/// The result as JSON, or the error.
fn outcome(results: &Column, faults: &Faults, row: usize) -> String {
    faults
        .iter()
        .find(|fault| fault.row == row)
        .map_or(results.value(row).to_json(), |fault| fault.error.message.clone())
}

fn check(
    aggregate: &Aggregate,
    types: &[Type],
    mut moving: Box<dyn MovingAccumulator>,
    random: &mut fastrand::Rng,
) {
    let (frame, is_extreme) = (random.usize(1..12), random.bool());
    let mut random_column = |ty| Column::from_values((0..ROWS).map(|_| random_value(random, ty, is_extreme)));
    let mut entering: Vec<_> = types.iter().map(&mut random_column).collect();
    if aggregate.name == "percentile" && !is_extreme {
        entering[1] = Column::Constant(Value::Number(Number::from_scaled(3, 1)));
    }
    let shifted = |column: &Column| {
        Column::from_values(
            (0..ROWS).map(|row| row.checked_sub(frame).map_or(Value::Null, |row| column.value(row))),
        )
    };
    let leaving: Vec<_> = entering.iter().map(shifted).collect();
    let has_leaving: Vec<_> = (0..ROWS).map(|row| row >= frame).collect();
    let mut faults = Faults::new();
    moving.grow(1);
    let results = moving.slide(
        Slide { groups: &[0; ROWS], entering: &entering, leaving: &leaving, has_leaving: &has_leaving },
        &mut faults,
    );
    for row in 0..ROWS {
        let rows: Vec<_> = ((row + 1).saturating_sub(frame) as u32..=row as u32).collect();
        let mut plain = (aggregate.start)(types);
        plain.grow(1);
        plain.add(
            &vec![0; rows.len()],
            &entering.iter().map(|column| column.gather(&rows)).collect::<Vec<_>>(),
        );
        let mut plain_faults = Faults::new();
        let expected = outcome(&plain.finish(&mut plain_faults), &plain_faults, 0);
        assert_eq!(
            outcome(&results, &faults, row),
            expected,
            "{}{types:?} over {frame}, row {row} of {entering:?}",
            aggregate.name
        );
    }
}

#[test]
fn each_method_gives_the_aggregate_of_the_frame() {
    let mut random = fastrand::Rng::with_seed(1);
    let tallies = Type::list_of(Type::list_of(Type::Number));
    let each = [Type::Number, Type::Float, Type::Bool, Type::Auto, tallies];
    let mut lists = vec![Vec::new()];
    lists.extend(each.iter().map(|ty| vec![ty.clone()]));
    lists.extend(
        each.iter().flat_map(|ty| [Type::Number, Type::Float, Type::Auto].map(|last| vec![ty.clone(), last])),
    );
    for aggregate in aggregates() {
        let accepts = |types: &&Vec<Type>| {
            aggregate.check(types).is_ok_and(|signature| signature.parameters == **types)
        };
        assert!(lists.iter().any(|types| accepts(&types)), "no arguments suit `{}`", aggregate.name);
        for types in lists.iter().filter(accepts) {
            for _ in 0..5 {
                check(aggregate, types, aggregate.start_moving(types), &mut random);
            }
            check(aggregate, types, start(TwoStacks((aggregate.start)(types))), &mut random);
        }
    }
}

/// One value for [`codes_may_change_between_batches`]. A higher `level` needs wider codes, and at last has none.
fn value_of_level(random: &mut fastrand::Rng, ty: &Type, level: usize) -> Value {
    let small = random.i64(-40..40);
    let text = match level {
        _ if random.u8(..6) == 0 => return Value::Null,
        0 => return Value::Null,
        1 => small.to_string(),
        2 => format!("{small}.{}", random.u8(..2)),
        3 => format!("{small}.{}0", random.u8(..3)),
        4 => (small * (i64::MAX / 4001)).to_string(),
        _ => format!("{small}{}", "0".repeat(25)),
    };
    match ty {
        Type::Float => Value::float(text.parse().unwrap()).unwrap(),
        Type::Number => Value::Number(Number::parse(&text).unwrap()),
        _ => Value::auto(&text),
    }
}

#[test]
fn codes_may_change_between_batches() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..300 {
        let name = ["min", "max", "median", "percentile"][random.usize(..4)];
        let type_count = if name.len() == 3 { 3 } else { 2 };
        let mut types = vec![[Type::Number, Type::Float, Type::Auto][random.usize(..type_count)].clone()];
        let mut fractions = Vec::new();
        if name == "percentile" {
            types.push(Type::Number);
            fractions.push(Column::Constant(Value::Number(Number::from_scaled(5 * random.i64(0..=20), 2))));
        }
        let mut coded = aggregates().find(|other| other.name == name).unwrap().start_moving(&types);
        let mut general = match name {
            "min" => start(MonotonicQueue(Pick::Best(Less))),
            "max" => start(MonotonicQueue(Pick::Best(Greater))),
            _ => start(MovingQuantile::default()),
        };
        let frame = random.usize(1..70);
        let mut history = [Vec::new(), Vec::new()];
        for highest_level in [1, 1, 2, 3, 3, 4, 4, 5, 5] {
            let level = random.usize(..=highest_level);
            let groups: Vec<_> = (0..random.usize(1..80)).map(|_| random.u32(..2)).collect();
            let entering: Vec<_> =
                groups.iter().map(|_| value_of_level(&mut random, &types[0], level)).collect();
            let leaving_value = |(&group, value): (&u32, &Value)| {
                let rows = &mut history[group as usize];
                rows.push(value.clone());
                rows.iter().nth_back(frame).cloned()
            };
            let leaving: Vec<_> = groups.iter().zip(&entering).map(leaving_value).collect();
            let has_leaving: Vec<_> = leaving.iter().map(Option::is_some).collect();
            let leaving = leaving.into_iter().map(Option::unwrap_or_default).collect();
            let [entering, leaving] = [entering, leaving]
                .map(|values| [vec![Column::from_values(values)], fractions.clone()].concat());
            let slide =
                Slide { groups: &groups, entering: &entering, leaving: &leaving, has_leaving: &has_leaving };
            let [found, expected] = [&mut coded, &mut general].map(|moving| {
                let mut faults = Faults::new();
                moving.grow(2);
                let results = moving.slide(slide, &mut faults);
                (0..groups.len()).map(|row| outcome(&results, &faults, row)).collect::<Vec<_>>()
            });
            assert_eq!(found, expected, "{name}{types:?} over {frame}, {entering:?}");
        }
    }
}

#[test]
fn the_most_frequent_value_is_the_smallest_of_a_tie() {
    let values = [3, 1, 3, 2, 2, 1, 1].map(Value::integer);
    let leaving = Column::from_values(vec![Value::Null; 4].into_iter().chain(values[..3].to_vec()));
    let has_leaving = [false, false, false, false, true, true, true];
    let mut moving = start(MostFrequent);
    moving.grow(1);
    let slide = Slide {
        groups: &[0; 7],
        entering: &[Column::from_values(values)],
        leaving: &[leaving],
        has_leaving: &has_leaving,
    };
    let results = moving.slide(slide, &mut Faults::new());
    assert_eq!(crate::functions::integers_of(&results, 7), [3, 1, 3, 3, 2, 2, 1]);
}
