//! What the binder and the optimizer may know about a function. They ask for these, and never for a name.

use super::{Aggregate, COUNT, Function, MAX, MIN, functions};

/// A fact about a [`Function`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionProperty {
    /// It can fail on a row. If nothing in a job can fail, rows need not remember where they came from.
    CanFail,
    /// Its result is always an integer.
    GivesInteger,
    /// Its result is an integer unless a second argument asks for decimal places.
    RoundsToPlaces,
    /// It gives the length of a text or list. The lengths of joined pieces add up.
    CountsItems,
    /// It joins its arguments into one text, which is an associative operation.
    Concatenates,
    /// It gives the smallest of its arguments, as `min` does for rows.
    PicksSmallest,
    /// It gives the largest of its arguments, as `max` does for rows.
    PicksLargest,
    /// It gives the larger of a number and its negation.
    DropsSign,
    /// It gives the items of a list in ascending order.
    SortsItems,
    /// It gives the items of a list from last to first.
    ReversesItems,
    /// It gives as many of the first items of a list as its second argument says.
    TakesItems,
    /// It joins the lists in a list.
    FlattensItems,
    /// It compares its arguments with each other, so a column of `auto`s must be checked.
    RanksArguments,
    /// It compares the items of a list with each other, so a column of `auto`s must be checked.
    RanksItems,
    /// It gives its first argument with small changes, so a number that goes in comes out as text.
    EditsText,
    /// Its first argument is often a constant, such as a label in quotes, which may happen to be the name of a field.
    TakesLabel,
    /// The binder adds the identity of the row to its arguments.
    DependsOnRow,
    /// Its second argument is a separator.
    Splits,
    /// Its second argument is the text or regex to be replaced.
    Replaces,
    /// Its second argument is a text to search for, and cannot be a regex.
    Searches,
    /// The binder puts the time of the run before its arguments.
    ReadsClock,
    /// It adds a period to a time, so its result is a time even where its type is `auto`.
    MovesTime,
}

/// A fact about an [`Aggregate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregateProperty {
    /// Its result is one of the values of its first argument, unchanged.
    PicksOneValue,
    /// Its result is the value of the first row.
    PicksFirstRow,
    /// Its result is the value of the last row.
    PicksLastRow,
    /// Its result for some rows can take the place of those rows, as a largest value can.
    MergesOwnResults,
    /// Its result is a list of values of its first argument, unchanged.
    ListsValues,
    /// That list has the value of every row, in row order.
    ListsEveryRow,
    /// Its result is the total of its values.
    AddsValues,
    /// Its result is the number of different values.
    CountsDistinct,
    /// Its state holds each different value.
    KeepsDistinctValues,
    /// It reads two values from each row, so it cannot be called on a list.
    NeedsRows,
    /// It ranks the values of its last argument, so a column of `auto`s must be checked.
    RanksLastArgument,
}

/// The function that has this property. There must be one.
pub fn function_with(property: FunctionProperty) -> &'static Function {
    functions().find(|function| function.has(property)).expect("the function table has each property")
}

impl Function {
    pub fn has(&self, property: FunctionProperty) -> bool {
        self.properties.contains(&property)
    }

    /// Whether a call with this many arguments always gives an integer.
    pub fn gives_integer(&self, arguments: usize) -> bool {
        self.has(FunctionProperty::GivesInteger)
            || self.has(FunctionProperty::RoundsToPlaces) && arguments == 1
    }

    /// True for `greatest`, false for `least`, and `None` for all other functions.
    pub fn picks_largest(&self) -> Option<bool> {
        self.as_aggregate().map(|aggregate| aggregate == &MAX)
    }

    /// The aggregate that gives the same result as a fold of this function, such as `min` for `least`.
    pub fn as_aggregate(&self) -> Option<&'static Aggregate> {
        self.properties.iter().find_map(|property| match property {
            FunctionProperty::PicksSmallest => Some(&MIN),
            FunctionProperty::PicksLargest => Some(&MAX),
            _ => None,
        })
    }
}

impl Aggregate {
    pub fn has(&self, property: AggregateProperty) -> bool {
        self.properties.contains(&property)
    }

    /// Whether its state grows with the number of rows.
    pub fn keeps_values(&self) -> bool {
        self.state.is_none() || self.has(AggregateProperty::KeepsDistinctValues)
    }

    /// The aggregate that gives the same result once the duplicate values have been dropped.
    pub fn over_distinct_values(&self) -> Option<&'static Aggregate> {
        if self.has(AggregateProperty::CountsDistinct) { Some(&COUNT) } else { None }
    }

    /// The function that does the same for the values of one row, such as `least` for `min`.
    pub fn as_function(&self) -> Option<&'static Function> {
        functions().find(|function| function.as_aggregate() == Some(self))
    }
}
