//! Chooses the type of a Parquet column from the statistics of its values.

use crate::data::{Number, Type};
use crate::formats::column_types::{AutoStyle, ColumnType, Hint, LeafStatistics, StoredType, TimeUnit, has};

/// Chooses the type of a field from the statistics of its leaves.
pub fn choose_field_type(
    ty: &Type,
    hint: &Hint,
    leaves: &mut dyn Iterator<Item = LeafStatistics>,
) -> StoredType {
    match ty {
        Type::List(item) => StoredType::List(choose_field_type(item, hint, leaves).into()),
        Type::Record(fields) if !fields.is_empty() => StoredType::Record(
            fields.iter().map(|(name, ty)| (name.clone(), choose_field_type(ty, hint, leaves))).collect(),
        ),
        _ => choose_type(&leaves.next().unwrap_or_default(), ty, hint),
    }
}

/// The column that holds every value of a leaf of this type exactly.
fn choose_type(leaf: &LeafStatistics, ty: &Type, hint: &Hint) -> StoredType {
    let typed = match ty {
        Type::Bool => Some(ColumnType::Bool),
        Type::Float => Some(ColumnType::Double),
        Type::Number => exact_column(leaf, leaf.scale == 0 && *hint != Hint::Decimal),
        Type::Date => Some(ColumnType::Date),
        Type::DateTime | Type::Time => timestamp_column(leaf, *ty == Type::Time),
        Type::Text | Type::Regex => Some(ColumnType::String),
        _ if leaf.kinds == 0 => return StoredType::Unknown,
        _ => return auto_type(leaf, hint),
    };
    match typed {
        Some(column) => StoredType::Leaf(column, None),
        None => StoredType::Leaf(ColumnType::String, Some(AutoStyle::default())),
    }
}

fn auto_type(leaf: &LeafStatistics, hint: &Hint) -> StoredType {
    let column = if leaf.is_only(has::NUMBER) && !leaf.has_versions() {
        if leaf.kinds != has::INTEGER && !leaf.exceeds_float {
            Some(ColumnType::Double)
        } else {
            exact_column(leaf, leaf.kinds == has::INTEGER)
        }
    } else if leaf.kinds == has::DATE {
        Some(ColumnType::Date)
    } else if leaf.is_only(has::DATE | has::DATETIME) || leaf.kinds == has::INSTANT {
        timestamp_column(leaf, leaf.kinds == has::INSTANT)
    } else if leaf.is_only(has::ANY_BOOL) {
        Some(ColumnType::Bool)
    } else if leaf.kinds & (has::BOOL | has::STRUCTURE) != 0
        || *hint == Hint::Json && leaf.kinds & has::NUMBER != 0
    {
        Some(ColumnType::Json)
    } else {
        None
    };
    let mut style = AutoStyle::default();
    match column {
        // Numbers with too many digits for any column are still numbers.
        None => style.quoted = !leaf.is_only(has::NUMBER) || leaf.has_versions(),
        Some(ColumnType::Json) => {}
        Some(_) => style = AutoStyle::of_values(leaf),
    }
    StoredType::Leaf(column.unwrap_or(ColumnType::String), Some(style))
}

/// A decimal gets one of a few wide scales, so that its type is the same from one day to the next.
fn exact_column(leaf: &LeafStatistics, is_integer: bool) -> Option<ColumnType> {
    if leaf.exceeds_number {
        return None;
    }
    if is_integer && i64::try_from(leaf.max_integer_part).is_ok() {
        return Some(ColumnType::INT64);
    }
    let integer_digits = leaf.max_integer_part.checked_ilog10().map_or(0, |log| log + 1);
    let scales = if is_integer { [0; 3] } else { [9, 18, leaf.scale] };
    let fits = |scale: &u32| *scale >= leaf.scale && integer_digits + scale <= Number::DIGITS;
    scales.into_iter().find(fits).map(|scale| ColumnType::Decimal { precision: Number::DIGITS, scale })
}

fn timestamp_column(leaf: &LeafStatistics, is_utc: bool) -> Option<ColumnType> {
    match (leaf.has_nanoseconds, leaf.has_far_time) {
        (false, _) => Some(ColumnType::Timestamp { unit: TimeUnit::Micros, is_utc }),
        (true, false) => Some(ColumnType::Timestamp { unit: TimeUnit::Nanos, is_utc }),
        (true, true) => None,
    }
}
