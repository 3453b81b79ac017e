//! Chooses the names of fields that the script does not name.

use hashbrown::{HashMap, HashSet};

use crate::syntax::tree::{self, ExprKind, Item, Name};

/// Two expressions seldom differ only after this many words.
const MAX_WORDS_IN_NAME: usize = 8;

/// An item of a stage, with the name that it gets if no other item wants that name too.
pub struct Candidate {
    pub item: Item,
    /// `None` if the item keeps its name in any case, or has none.
    pub short_name: Option<String>,
}

impl Candidate {
    pub fn new(item: Item) -> Self {
        let is_named = item.name.is_some() || matches!(item.value.kind, ExprKind::Name(_));
        Self { short_name: if is_named { None } else { own_name(&item.value).map(Into::into) }, item }
    }
}

/// The name that an expression suggests: that of the field that it reads, or of the function that it calls.
pub fn own_name(value: &tree::Expr) -> Option<&str> {
    use ExprKind::{Call, Member, Method};
    match &value.kind {
        ExprKind::Name(name) | Member(_, name) | Method { name, .. } => Some(&name.text),
        Call { name, .. } => Some(without_prefix(name)),
        _ => None,
    }
}

/// The name of a function, without the prefix of its library.
fn without_prefix(function: &Name) -> &str {
    function.text.rsplit('.').next().unwrap_or_default()
}

/// The name of an item as the script writes it.
pub fn item_name(item: &Item) -> Option<&str> {
    item.name.as_ref().map_or_else(|| own_name(&item.value), |name| Some(&name.text))
}

/// Gives a longer name to each item whose short name is `taken`, or is wanted by another item: `avg(age)` becomes
/// `avg_age`, and `actor.id` becomes `actor_id`. A longer name is never that of one of the `kept_fields`.
pub fn with_distinct_names(
    candidates: Vec<Candidate>,
    taken: &[String],
    kept_fields: impl Iterator<Item = String>,
) -> Vec<Item> {
    let mut uses = HashMap::<String, usize>::new();
    let wanted = candidates.iter().filter_map(|one| one.short_name.as_deref().or(item_name(&one.item)));
    for name in wanted.chain(taken.iter().map(String::as_str)) {
        *uses.entry_ref(name).or_default() += 1;
    }
    // A short name that all its items give up is free again, so `count(), count(age)` gives `count` and `count_age`.
    let kept_names = candidates.iter().filter_map(|one| match &one.short_name {
        Some(short) => (uses[short] == 1).then_some(short.as_str()),
        None => item_name(&one.item),
    });
    let mut names: HashSet<_> =
        kept_names.map(String::from).chain(taken.iter().cloned()).chain(kept_fields).collect();
    let name_item = |Candidate { mut item, short_name }| {
        let text = match short_name {
            Some(short) if uses[&short] > 1 => unused_name(long_name(&mut item.value), &mut names),
            Some(short) if own_name(&item.value) != Some(&short) => short,
            _ => return item,
        };
        Item { name: Some(Name::unspelled(text, item.value.span)), ..item }
    };
    candidates.into_iter().map(name_item).collect()
}

/// Adds `_2`, `_3` and so on to a name until it is not among `names`, and then adds it to them.
pub fn unused_name(name: String, names: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    let unused = std::iter::once(name.clone()).chain(numbered).find(|name| !names.contains(name));
    let unused = unused.unwrap_or_default();
    names.insert(unused.clone());
    unused
}

/// The names and constants in an expression, joined by `_`.
fn long_name(value: &mut tree::Expr) -> String {
    fn add_words(value: &mut tree::Expr, words: &mut Vec<String>) {
        match &value.kind {
            ExprKind::Name(name) | ExprKind::Method { name, .. } => words.push(name.text.clone()),
            ExprKind::Call { name, .. } => words.push(without_prefix(name).into()),
            ExprKind::Literal(literal) => {
                let text = literal.to_string();
                let pieces = text.split(|char: char| !char.is_alphanumeric());
                words.extend(pieces.filter(|piece| !piece.is_empty()).map(String::from));
            }
            _ => {}
        }
        value.operands_mut().into_iter().for_each(|operand| add_words(operand, words));
        if let ExprKind::Member(_, name) = &value.kind {
            words.push(name.text.clone());
        }
    }
    let mut words = Vec::new();
    add_words(value, &mut words);
    words.truncate(MAX_WORDS_IN_NAME);
    words.join("_")
}
