//! The fields of a `load` of several Parquet files.

use super::Footer;
use crate::data::Type;
use crate::error::{Error, Result};
use crate::io::read::Input;
use crate::io::read::fields::Matcher;

pub fn add_parquet_fields(input: &mut Input) -> Result<()> {
    let mut matcher = Matcher::default();
    for source in &mut input.sources {
        let footer = Footer::read(source)?;
        source.columns = matcher.add(&footer.names);
        input
            .fields
            .extend(matcher.names[input.fields.len()..].iter().map(|name| (name.clone(), Type::Null)));
        for ((name, known), column) in input.fields.iter_mut().zip(&source.columns) {
            let own = column.map_or(Type::Null, |column| footer.of_type(column));
            *known = shared_type(known, &own).ok_or_else(|| {
                Error::new(format!(
                    "column `{name}` is {own} in {}, but {known} in an earlier file",
                    source.name
                ))
                .with_help("load the files apart and `union` them")
            })?;
        }
        source.footer = Some(footer);
    }
    Ok(())
}

/// A type that holds the values of both as they are. Where a file has only nulls, any type fits.
fn shared_type(left: &Type, right: &Type) -> Option<Type> {
    match (left, right) {
        (Type::Null, known) | (known, Type::Null) => Some(known.clone()),
        (Type::List(left), Type::List(right)) => shared_type(left, right).map(Type::list_of),
        _ => (left == right).then(|| left.clone()),
    }
}
