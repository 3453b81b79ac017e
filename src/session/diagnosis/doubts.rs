//! Remembers which definitions have a mistake, so that their uses give no further errors.

use hashbrown::{HashMap, HashSet};

use super::Code;
use super::trees::{function_named, is_function, mentions};
use crate::error::{Error, Span};
use crate::plan::{Defined, Names};
use crate::syntax::parts::{NameRole, Part, is_local};
use crate::syntax::tree::{Expr, ExprKind, Name};

#[derive(Clone)]
pub enum Doubt {
    /// Nothing is known about what the name means.
    Unknown,
    /// It names rows whose broken stages have been left out or replaced.
    Repaired(Guesses),
}

/// How repaired rows may differ from those that the user meant. They have at least the right fields.
#[derive(Clone, Default)]
pub struct Guesses {
    pub types: GuessedTypes,
    /// Whether an aggregate without `by` might group by something else.
    pub is_key_guessed: bool,
}

#[derive(Clone, Default, PartialEq)]
pub enum GuessedTypes {
    #[default]
    None,
    /// These fields may have other types, and there may be too many fields.
    Of(HashSet<String>),
    All,
}

impl GuessedTypes {
    pub fn add(&mut self, fields: impl IntoIterator<Item = String>) {
        match self {
            Self::None => *self = Self::Of(fields.into_iter().collect()),
            Self::Of(known) => known.extend(fields),
            Self::All => {}
        }
    }

    /// Whether a name in an expression may stand for a field whose type is guessed.
    pub fn covers(&self, name: &str) -> bool {
        match self {
            Self::None => false,
            Self::Of(fields) => fields.contains(name) || matches!(name, "key" | "value" | "values" | "each"),
            Self::All => true,
        }
    }
}

#[derive(Default)]
pub struct Doubts {
    /// By the span of the name in its definition.
    of_definitions: HashMap<Span, Doubt>,
    /// The names of those definitions. Most names are not among them, which saves a search.
    names: HashSet<String>,
    /// The prefixes of the libraries that could not be read.
    missing_prefixes: HashSet<String>,
    /// Whether a library without a prefix could not be read. It may define any name.
    pub lacks_library: bool,
}

impl Doubts {
    pub fn set(&mut self, name: &Name, doubt: Option<Doubt>) {
        match doubt {
            Some(doubt) => {
                self.names.insert(name.text.clone());
                self.of_definitions.insert(name.span, doubt);
            }
            None => drop(self.of_definitions.remove(&name.span)),
        }
    }

    pub fn add_missing_library(&mut self, prefix: Option<&Name>) {
        match prefix {
            Some(prefix) => drop(self.missing_prefixes.insert(prefix.text.clone())),
            None => self.lacks_library = true,
        }
    }

    /// Whether a missing library may define the name that an error is about. A near miss of a field is still an error.
    pub fn may_be_from_library(&self, code: Code, error: &Error) -> bool {
        self.lacks_library && !(code == Code::UnknownField && suggestion(error).is_some())
    }

    /// The doubt about a name. A function can be passed as a value, so this looks at both meanings of the name.
    pub fn about(&self, name: &str, names: &Names) -> Option<&Doubt> {
        let (prefix, own_name) = name.split_once('.').unwrap_or(("", name));
        if name.is_empty() || self.missing_prefixes.contains(prefix) {
            return Some(&Doubt::Unknown);
        }
        if !self.names.contains(own_name) && !self.names.contains(name) {
            return None;
        }
        let value = names.definitions().find(|defined| defined.name == name && !is_function(defined));
        let doubt = |defined: Option<Defined>| self.of_definitions.get(&defined?.span);
        doubt(value).or_else(|| doubt(function_named(name, names)))
    }

    /// Whether the binder would get wrong types, or none, for a name.
    pub fn is_unusable(&self, name: &str, names: &Names) -> bool {
        match self.about(name, names) {
            Some(Doubt::Repaired(guesses)) => guesses.types != GuessedTypes::None,
            doubt => doubt.is_some(),
        }
    }

    /// Whether an expression has a hole, or uses a definition that has a mistake.
    pub fn affect(&self, expr: &Expr, names: &Names) -> bool {
        let mut has_doubt = false;
        expr.clone().visit_parts(&mut |part, locals| {
            if let Part::Name(name, NameRole::Value | NameRole::Function | NameRole::Field) = part {
                has_doubt = has_doubt || !is_local(name, locals) && self.about(&name.text, names).is_some();
            }
        });
        has_doubt
    }

    /// Puts a hole in the place of each use of an unusable name. It gives false if a use is not an expression, as in
    /// `drop f`.
    pub fn cut_out(&self, expr: &mut Expr, names: &Names) -> bool {
        let mut is_complete = true;
        expr.visit_parts(&mut |part, locals| {
            let is_unusable = |name: &Name| !is_local(name, locals) && self.is_unusable(&name.text, names);
            match part {
                Part::Expr(expr) => {
                    let is_lost = match &mut expr.kind {
                        ExprKind::Name(name) | ExprKind::Method { name, .. } => is_unusable(name),
                        // The argument may be rows. Then the other arguments could name their fields.
                        ExprKind::Call { name, arguments } => {
                            is_unusable(name)
                                || function_named(&name.text, names).is_some()
                                    && arguments.iter_mut().any(|argument| {
                                        mentions(argument, |name| self.is_unusable(name, names))
                                    })
                        }
                        _ => false,
                    };
                    if is_lost {
                        *expr = Expr::hole(expr.span);
                    }
                }
                Part::Name(name, NameRole::Value) if name.text.is_empty() => {}
                Part::Name(name, NameRole::Value | NameRole::Function | NameRole::Field) => {
                    is_complete &= !is_unusable(name);
                }
                _ => {}
            }
        });
        is_complete
    }
}

/// The name that an error suggests in the place of an unknown one.
pub fn suggestion(error: &Error) -> Option<&str> {
    error.help.as_ref()?.strip_prefix("did you mean")?.lines().next()
}
