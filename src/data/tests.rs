//! Checks that every form of column gives back the values that were put into it.

use super::codec::{read_batch, write_batch, write_key};
use super::samples::{Sampler, assert_holds, plain_column};
use super::{Batch, Column, ColumnBuilder, Type, Value};

fn key(column: &Column, row: usize) -> Vec<u8> {
    let mut key = Vec::new();
    write_key(&mut key, column, row);
    key
}

#[test]
fn values_survive_building_gathering_and_encoding() {
    for seed in 0..3000 {
        let mut sampler = Sampler::new(seed);
        let ty = sampler.any_type();
        let case = format!("seed {seed}");
        let mut builder = ColumnBuilder::default();
        let mut all = Vec::new();
        for rows in [1, 0, 12, 5] {
            let values = sampler.values(&ty, rows);
            let column = sampler.column(&values);
            assert_holds(&column, &values, &case);
            for row in 0..rows {
                assert_eq!(key(&column, row), key(&plain_column(&values), row), "{case}");
            }

            let mut bytes = Vec::new();
            write_batch(&mut bytes, &Batch::new(vec![column.clone()], rows));
            assert_holds(&read_batch(&bytes).unwrap().columns[0], &values, &case);

            builder.extend(&column, (0..rows).step_by(2));
            all.extend(values.into_iter().step_by(2));
        }
        assert_holds(&builder.finish(), &all, &case);
    }
}

#[test]
fn records_that_differ_in_their_fields_stay_columns() {
    let record =
        |names: &[&str]| Value::Record(names.iter().map(|&name| (name.into(), Value::text(name))).collect());
    let values = [record(&["a", "b"]), Value::Null, record(&["b", "a"]), record(&[]), record(&["c"])];
    let column = Column::from_values(values.clone());
    assert_holds(&column, &values, "mixed layouts");
    let Column::Record(records) = column else { panic!("not a column of records") };
    let a = Value::text("a");
    assert_holds(&records.field("a"), &[a.clone(), Value::Null, a, Value::Null, Value::Null], "one field");

    let ids: Vec<_> = (0..100).map(|id| record(&[&id.to_string()])).collect();
    for values in [&ids[..], &[record(&["a"]), record(&["a", "a"])]] {
        let column = Column::from_values(values.to_vec());
        assert!(matches!(column, Column::Values(_)));
        assert_holds(&column, values, "records that do not fit");
    }
}

#[test]
fn a_list_of_times_stays_a_column_when_it_is_copied() {
    let values = [Value::list([Value::Null]), Value::list(Sampler::new(1).values(&Type::Date, 9))];
    let copy = Batch::new(vec![Column::from_values(values)], 2).copy(0..2);
    assert!(matches!(&copy.columns[0], Column::List(lists) if matches!(lists.items, Column::Time(..))));
}
