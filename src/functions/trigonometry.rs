//! Sines, cosines and their relatives. They come from the `libm` crate, because the last digit of the system's own
//! functions differs between machines.

use std::f64::consts::PI;

use super::FunctionProperty::*;
use super::numbers::{accept_floats, on_floats};
use super::{Function, Help};
use crate::data::{Column, Type, Value};

const TOPIC: &str = "Trigonometry";

/// Defines a function of one float.
macro_rules! on_float {
    ($name:literal, $summary:literal, $argument:literal => $printed:literal, $function:expr) => {
        Help::new(TOPIC, $name, concat!($name, "(x)"))
            .summary($summary)
            .example(concat!($name, "(", $argument, ")"), $printed)
            .types(|given| accept_floats(given, 1))
            .kernel(|call| on_floats(call, $name, |x, _| ($function)(x)))
            .properties(&[CanFail])
    };
}

pub(super) static FUNCTIONS: &[Function] = &[
    Help::new(TOPIC, "pi", "pi()")
        .summary("The float that is nearest to π.")
        .example("pi()", "3.141592653589793")
        .types(|given| given.accept(&[], Type::Float))
        .kernel(|_| Column::Constant(Value::Float(PI))),
    on_float!("radians", "Converts an angle from degrees to radians.", "180" => "3.141592653589793", |x| x * (PI / 180.0)),
    on_float!("degrees", "Converts an angle from radians to degrees.", "pi()" => "180.0", |x| x * (180.0 / PI)),
    on_float!("sin", "The sine of an angle in radians.", "pi() / 2" => "1.0", libm::sin),
    on_float!("cos", "The cosine of an angle in radians.", "pi()" => "-1.0", libm::cos),
    on_float!("tan", "The tangent of an angle in radians.", "0" => "0.0", libm::tan),
    on_float!("asin", "The angle from -π/2 to π/2 whose sine is x.", "1" => "1.5707963267948966", libm::asin),
    on_float!("acos", "The angle from 0 to π whose cosine is x.", "1" => "0.0", libm::acos),
    on_float!("atan", "The angle from -π/2 to π/2 whose tangent is x.", "1" => "0.7853981633974483", libm::atan),
    Help::new(TOPIC, "atan2", "atan2(y, x)")
        .summary("The angle from -π to π between the x axis and the point (x, y).")
        .example("degrees(atan2(1, -1))", "135.0")
        .types(|given| accept_floats(given, 2))
        .kernel(|call| on_floats(call, "atan2", libm::atan2))
        .properties(&[CanFail]),
    on_float!("sinh", "The hyperbolic sine.", "0" => "0.0", libm::sinh),
    on_float!("cosh", "The hyperbolic cosine.", "0" => "1.0", libm::cosh),
    on_float!("tanh", "The hyperbolic tangent.", "100" => "1.0", libm::tanh),
    on_float!("asinh", "The inverse of `sinh`.", "0" => "0.0", libm::asinh),
    on_float!("acosh", "The inverse of `cosh`.", "1" => "0.0", libm::acosh),
    on_float!("atanh", "The inverse of `tanh`.", "0" => "0.0", |x: f64| if x.abs() < 1.0 { libm::atanh(x) } else { f64::NAN }),
];
