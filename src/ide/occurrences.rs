//! Finds what each name in one statement means.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};

use super::symbols::{FileSymbols, Symbol, SymbolId, SymbolKind};
use crate::error::Span;
use crate::expr::Lambda;
use crate::plan::is_built_in;
use crate::syntax::parts::{NameRole, Part};
use crate::syntax::tree::{
    Clause, Expr, ExprKind, Grouping, Item, Name, Partitioning, ReducerOutput, Selector, Stage, StageKind,
};

/// A place where the name of a symbol is written.
pub struct Occurrence {
    pub span: Span,
    pub symbol: Symbol,
    pub naming: Naming,
}

/// Whether a field gets its name from an occurrence, as `double` does in `map double(n)`.
#[derive(Clone, PartialEq)]
pub enum Naming {
    None,
    /// It names the item that starts at `start`. Writing `field =` there would give the same name.
    Item {
        start: usize,
        field: String,
    },
    /// It is a field's name, or a part of one.
    Field,
}

impl Occurrence {
    pub fn new(span: Span, symbol: Symbol) -> Self {
        Self { span, symbol, naming: Naming::None }
    }
}

#[derive(Default)]
pub struct Found {
    pub occurrences: Vec<Occurrence>,
    /// Each parameter or local `let`, with what it is given if that is not the name of a field.
    pub given: Vec<(SymbolId, Given)>,
    /// The names that nothing defines, so that they can only be fields.
    pub fields: Vec<String>,
}

/// What a parameter or local `let` stands for.
pub enum Given {
    /// An expression, a `let` or a function.
    Value,
    /// Another parameter or local `let`, which is passed on.
    SameAs(SymbolId),
}

/// Looks at the expression of a statement. `called` has the parameters and local `let`s that stand for functions.
pub fn find(
    file: &FileSymbols,
    statement: Span,
    parameters: &[Name],
    expr: &Expr,
    called: &mut HashSet<SymbolId>,
) -> Found {
    let mut expr = expr.clone();
    let mut value_names = HashSet::new();
    let mut passes_name_to_let = false;
    expr.visit_parts(&mut |part, _| match part {
        Part::Name(name, NameRole::Value) => _ = value_names.insert(name.text.clone()),
        Part::Expr(Expr { kind: ExprKind::Let { value, .. }, .. }) => {
            passes_name_to_let |= bare_name(value).is_some()
        }
        _ => {}
    });
    let mut search = Search {
        file,
        statement,
        parameters,
        value_names,
        called,
        marks: Marks::default(),
        found: Found::default(),
    };
    // In `let f = add; xs.fold(f)`, only the end shows that `add` is a function. So that takes a second pass.
    for _ in 0..=usize::from(passes_name_to_let) {
        (search.marks, search.found) = Default::default();
        expr.visit_parts(&mut |part, locals| match part {
            Part::Expr(expr) => search.expr(expr, locals),
            Part::Stage(stage) => search.stage(stage, locals),
            Part::Name(name, role) => search.name(name, role, locals),
            Part::Span(_) => {}
        });
    }
    for parameter in parameters {
        search.add(parameter.span, Some(search.symbol(parameter, SymbolKind::Parameter)));
    }
    search.found
}

struct Search<'a> {
    file: &'a FileSymbols,
    statement: Span,
    parameters: &'a [Name],
    /// The names that the statement uses without calling them.
    value_names: HashSet<String>,
    called: &'a mut HashSet<SymbolId>,
    marks: Marks,
    found: Found,
}

/// What an expression or stage shows about the names inside it, which are visited later. A name is known by its start.
#[derive(Default)]
struct Marks {
    /// The names whose meaning has been added already, or that mean no symbol.
    done: HashSet<usize>,
    passed_functions: HashSet<usize>,
    local_lets: HashSet<usize>,
    item_names: HashMap<usize, Naming>,
    /// The items whose fields are named after all their words, as in `sum_price_rate`.
    long_names: Vec<Range<usize>>,
}

impl Search<'_> {
    fn expr(&mut self, expr: &Expr, locals: &[Name]) {
        match &expr.kind {
            ExprKind::Let { name, value, .. } => {
                self.marks.local_lets.insert(name.span.start);
                self.give(self.symbol(name, SymbolKind::LocalLet).id(), value, locals);
            }
            ExprKind::Member(subject, name) if let Some(prefix) = self.prefix(subject, locals) => {
                let may_be_function = self.marks.passed_functions.contains(&name.span.start);
                let function = self.in_library(prefix, name, true).filter(|_| may_be_function);
                self.add(name.span, function.or_else(|| self.in_library(prefix, name, false)));
            }
            ExprKind::Method { subject, name, arguments }
                if let Some(prefix) = self.prefix(subject, locals) =>
            {
                let function = self.in_library(prefix, name, true);
                self.arguments(function.as_ref(), 0, arguments, locals);
                self.add(name.span, function);
            }
            ExprKind::Method { subject, name, arguments } => {
                let function = self.call(name, 1, arguments, locals);
                self.arguments(function.as_ref(), 0, std::slice::from_ref(subject), locals);
            }
            ExprKind::Call { name, arguments } => _ = self.call(name, 0, arguments, locals),
            _ => {}
        }
    }

    fn stage(&mut self, stage: &mut Stage, locals: &[Name]) {
        self.mark_item_names(&stage.kind, locals);
        match &mut stage.kind {
            kind if kind.is_hole() => {}
            StageKind::Own { name, arguments } => {
                match self.file.document.tokens_in(name.span.start..name.span.end)[..] {
                    [prefix, _, name] => {
                        let function = self.in_library(&prefix.as_name(), &name.as_name(), true);
                        self.arguments(function.as_ref(), 1, arguments, locals);
                        self.add(prefix.span(), self.global(&prefix.as_name().text, false));
                        self.add(name.span(), function);
                    }
                    _ => _ = self.call(name, 1, arguments, locals),
                }
            }
            // `distinct k` is short for `map k | distinct`, so any value may stand there.
            StageKind::Distinct(selectors) => {
                for selector in selectors {
                    if let Selector::Name(name) = selector {
                        self.marks.item_names.insert(name.span.start, Naming::Field);
                        self.name(name, NameRole::Value, locals);
                    }
                }
            }
            // In `reduce total = sum(n) if total > 9`, the test names the result.
            StageKind::Reduce { output: ReducerOutput::Fields(items), clauses, .. } => {
                let results: Vec<_> = items.iter().filter_map(|item| item.name.as_ref()).collect();
                let is_result = |name: &Name| {
                    results.iter().any(|result| result.text == name.text)
                        && self.local(name, locals).is_none()
                };
                let mut starts = Vec::new();
                for clause in clauses {
                    let Clause::If(test) = clause else { continue };
                    test.visit_parts(&mut |part, inner| match part {
                        Part::Name(name, NameRole::Value) if inner.is_empty() && is_result(name) => {
                            starts.push(name.span.start)
                        }
                        _ => {}
                    });
                }
                self.marks.done.extend(starts);
            }
            _ => {}
        }
    }

    fn name(&mut self, name: &Name, role: NameRole, locals: &[Name]) {
        if self.marks.done.contains(&name.span.start) {
            return;
        }
        let symbol = match role {
            NameRole::Local => Some(self.local_symbol(name)),
            NameRole::Value if self.marks.passed_functions.contains(&name.span.start) => {
                let function = self.local(name, locals).or_else(|| self.global(&name.text, true));
                self.called.extend(function.as_ref().map(Symbol::id));
                function
            }
            NameRole::Value => self.local(name, locals).or_else(|| self.global(&name.text, false)),
            // A parameter stands for a field in `drop f`. A local `let` does not.
            NameRole::Field => {
                self.marks.item_names.insert(name.span.start, Naming::Field);
                self.local(name, locals).filter(|symbol| symbol.kind == SymbolKind::Parameter)
            }
            NameRole::Function | NameRole::Label => None,
        };
        if symbol.is_none() && matches!(role, NameRole::Value | NameRole::Field) {
            self.found.fields.push(name.text.clone());
        }
        self.add(name.span, symbol);
    }

    /// Adds the name of a call. The first of `arguments` is for the parameter at the position `first`.
    fn call(&mut self, name: &Name, first: usize, arguments: &[Expr], locals: &[Name]) -> Option<Symbol> {
        let global = self.global(&name.text, true);
        // In `fn f(len) = len(len)`, the parameter is a value, and the call is that of the function.
        let is_value = self.value_names.contains(&name.text) && (global.is_some() || is_built_in(&name.text));
        let local = self.local(name, locals).filter(|local| local.kind != SymbolKind::Variable && !is_value);
        self.called.extend(local.as_ref().map(Symbol::id));
        let function = local.or(global);
        if let (None, Some(last)) = (&function, arguments.last())
            && Lambda::ALL.iter().any(|lambda| lambda.name() == name.text)
        {
            self.mark_as_function(last);
        }
        self.arguments(function.as_ref(), first, arguments, locals);
        self.add(name.span, function.clone());
        function
    }

    fn arguments(&mut self, function: Option<&Symbol>, first: usize, arguments: &[Expr], locals: &[Name]) {
        let Some(function) = function else { return };
        for (parameter, argument) in function.parameters.iter().skip(first).zip(arguments) {
            self.give((function.document.path.clone(), parameter.span.start), argument, locals);
        }
    }

    /// Notes what a parameter or local `let` stands for.
    fn give(&mut self, receiver: SymbolId, value: &Expr, locals: &[Name]) {
        let is_function = self.called.contains(&receiver);
        if is_function {
            self.mark_as_function(value);
        }
        let given = match bare_name(value).filter(|_| !is_function) {
            Some(name) if let Some(local) = self.local(name, locals) => Given::SameAs(local.id()),
            Some(name) if self.global(&name.text, false).is_none() => return,
            _ => Given::Value,
        };
        self.found.given.push((receiver, given));
    }

    fn mark_as_function(&mut self, expr: &Expr) {
        if let ExprKind::Name(name) | ExprKind::Member(_, name) = &expr.kind {
            self.marks.passed_functions.insert(name.span.start);
        }
    }

    /// Notes the names that become the names of fields.
    fn mark_item_names(&mut self, stage: &StageKind, locals: &[Name]) {
        let items = output_items(stage);
        let mut counts = HashMap::<String, usize>::new();
        for item in &items {
            let field = item.name.as_ref().map(|name| name.text.clone());
            if let Some(field) = field.or_else(|| Some(self.suggested_name(&item.value, locals)?.0)) {
                *counts.entry(field).or_default() += 1;
            }
        }
        for Item { value, .. } in items.iter().filter(|item| item.name.is_none() && !has_each(&item.value)) {
            let Some((field, parts)) = self.suggested_name(value, locals) else { continue };
            if counts[&field] > 1 && bare_name(value).is_none() {
                self.marks.long_names.push(value.span.start..value.span.end);
                continue;
            }
            let naming = match stage {
                StageKind::Pivot { .. } => Naming::Field,
                _ => Naming::Item { start: value.span.start, field },
            };
            self.marks.item_names.extend(parts.iter().map(|name| (name.span.start, naming.clone())));
        }
    }

    /// The name that the field of an item gets if the item has none, and the names that it is made of.
    fn suggested_name<'e>(&self, value: &'e Expr, locals: &[Name]) -> Option<(String, Vec<&'e Name>)> {
        use ExprKind::{Call, Member, Method};
        match &value.kind {
            Member(subject, name) if let Some(prefix) = self.prefix(subject, locals) => {
                Some((format!("{}.{}", prefix.text, name.text), vec![prefix, name]))
            }
            ExprKind::Name(name) | Member(_, name) | Call { name, .. } | Method { name, .. } => {
                Some((name.text.clone(), vec![name]))
            }
            _ => None,
        }
    }

    fn add(&mut self, span: Span, symbol: Option<Symbol>) {
        self.marks.done.insert(span.start);
        let Some(symbol) = symbol else { return };
        let naming = match self.marks.item_names.get(&span.start) {
            _ if self.marks.long_names.iter().any(|item| item.contains(&span.start)) => Naming::Field,
            Some(naming) => naming.clone(),
            None => Naming::None,
        };
        self.found.occurrences.push(Occurrence { span, symbol, naming });
    }

    fn symbol(&self, name: &Name, kind: SymbolKind) -> Symbol {
        Symbol::new(&self.file.document, name, kind, self.statement)
    }

    fn local_symbol(&self, name: &Name) -> Symbol {
        let is_let = self.marks.local_lets.contains(&name.span.start);
        self.symbol(name, if is_let { SymbolKind::LocalLet } else { SymbolKind::Variable })
    }

    /// The local name or the parameter that a name means.
    fn local(&self, name: &Name, locals: &[Name]) -> Option<Symbol> {
        let is_same = |other: &&Name| other.text == name.text;
        match locals.iter().rfind(is_same) {
            Some(local) => Some(self.local_symbol(local)),
            None => {
                self.parameters.iter().rfind(is_same).map(|name| self.symbol(name, SymbolKind::Parameter))
            }
        }
    }

    fn global(&self, name: &str, is_function: bool) -> Option<Symbol> {
        self.file.find(name, is_function, self.statement.start).cloned()
    }

    fn in_library(&self, prefix: &Name, name: &Name, is_function: bool) -> Option<Symbol> {
        self.global(&format!("{}.{}", prefix.text, name.text), is_function)
    }

    fn prefix<'e>(&self, expr: &'e Expr, locals: &[Name]) -> Option<&'e Name> {
        let name = bare_name(expr).filter(|name| self.local(name, locals).is_none())?;
        (self.global(&name.text, false)?.kind == SymbolKind::Prefix).then_some(name)
    }
}

fn bare_name(expr: &Expr) -> Option<&Name> {
    if let ExprKind::Name(name) = &expr.kind { Some(name) } else { None }
}

/// An item with `each` is named after the fields that it is repeated for.
fn has_each(value: &Expr) -> bool {
    let mut has_each = false;
    value.clone().visit_parts(&mut |part, _| {
        has_each |= matches!(part, Part::Name(name, NameRole::Function) if name.text == "each");
    });
    has_each
}

/// The items of a stage whose names can be seen afterwards.
fn output_items(stage: &StageKind) -> Vec<&Item> {
    let (items, grouping) = match stage {
        StageKind::Map(items)
        | StageKind::Set { items, .. }
        | StageKind::Scan { items, .. }
        | StageKind::Counter(items)
        | StageKind::Partition(Partitioning::Each(items)) => (&items[..], None),
        StageKind::Plot(plot) => return plot.values.iter().chain(&plot.by).collect(),
        StageKind::Reduce { output: ReducerOutput::Fields(items), grouping, .. }
        | StageKind::Pivot { items, grouping, .. } => (&items[..], Some(grouping)),
        StageKind::SingleAggregate { grouping, .. } => (&[][..], Some(grouping)),
        _ => (&[][..], None),
    };
    let keys = if let Some(Grouping::By(keys)) = grouping { &keys[..] } else { &[] };
    items.iter().chain(keys).collect()
}
