//! When a `fold` gets no combiner, this looks for three values which show that its step is not associative.

use crate::data::{Type, Value};
use crate::expr::{Expr, Lambda, Operation, convert_value};

const NUMBERS: [&str; 6] = ["0", "4", "1", "2", "-3", "0.1"];
const TEXTS: [&str; 3] = ["a", "b", "ab"];
const BOOLS: [&str; 2] = ["true", "false"];

pub(super) fn search(fold: &Expr) -> Option<String> {
    let (Operation::Lambda(Lambda::Fold, _), [list, body, start @ ..]) =
        (&fold.operation, &fold.operands[..])
    else {
        return None;
    };
    let mut varies =
        |part: &Expr| matches!(part.operation, Operation::Field { .. } | Operation::RuntimeValue(_));
    if fold.operands[1..].iter().any(|part| part.any(&mut varies)) {
        return None;
    }
    let item = list.ty.item()?;
    let start = start.first().map(Expr::value).transpose().ok()?;
    let fold_over = |items: &[Value]| {
        let (first, rest) = match &start {
            Some(start) => (start.clone(), items),
            None => (convert_value(&items[0], &item, &fold.ty).ok()?, &items[1..]),
        };
        rest.iter().try_fold(first, |state, item| body.value_with(&[state, item.clone()]).ok())
    };
    let try_items = |items: [Value; 3]| {
        // A combiner would fold the last two by themselves, and pass its result on as one more item.
        let combined = convert_value(&fold_over(&items[1..])?, &fold.ty, &item).ok()?;
        let in_order = fold_over(&items)?;
        let regrouped = fold_over(&[items[0].clone(), combined])?;
        if in_order == regrouped {
            return None;
        }
        let shown = items.each_ref().map(Value::to_json).join(", ");
        let in_order = in_order.to_json();
        Some(format!("on {shown} it gives {in_order} grouped one way and {} the other", regrouped.to_json()))
    };
    let samples = samples(&item);
    for first in &samples {
        for second in &samples {
            for third in &samples {
                if let Some(example) = try_items([first, second, third].map(Value::clone)) {
                    return Some(example);
                }
            }
        }
    }
    None
}

/// A few values of a type.
fn samples(ty: &Type) -> Vec<Value> {
    let texts: &[&str] = match ty {
        Type::Text => &TEXTS,
        Type::Bool => &BOOLS,
        Type::Record(fields) => {
            let columns: Vec<_> = fields.iter().map(|(_, ty)| samples(ty)).collect();
            let record = |index: usize| {
                let field = |((name, _), samples): (&(String, Type), &Vec<Value>)| {
                    Some((name.as_str().into(), samples.get(index % samples.len().max(1))?.clone()))
                };
                fields.iter().zip(&columns).map(field).collect::<Option<_>>().map(Value::Record)
            };
            return (0..NUMBERS.len()).filter_map(record).collect();
        }
        _ => &NUMBERS,
    };
    texts.iter().filter_map(|text| convert_value(&Value::auto(text), &Type::Auto, ty).ok()).collect()
}
