//! Builds the stages of a pipeline.

use super::pairs::{Builder, Children, Pair, Rule, unexpected_tree};
use super::tree::{
    Expr, ExprKind, FieldPattern, Grouping, Item, JoinKind, Name, Partitioning, Plot, PlotKind,
    ReducerOutput, Rejects, Selector, SortKey, Stage, StageKind, StoreMode, Until,
};
use crate::error::{Error, Result};

impl Builder {
    pub fn stage(self, pair: &Pair) -> Result<Stage> {
        let is_body = |part: &Pair| part.as_rule() != Rule::kw_try;
        let body = pair.clone().into_inner().find(is_body).ok_or_else(unexpected_tree)?;
        Ok(Stage {
            kind: self.stage_kind(&body)?,
            has_try: pair.has(Rule::kw_try),
            rejects: self.rejects(pair)?.map(Box::new),
            span: self.span(pair),
        })
    }

    /// The `else store` of a stage or a `load`.
    pub fn rejects(self, parent: &Pair) -> Result<Option<Rejects>> {
        let Some(pair) = parent.find(Rule::rejects) else { return Ok(None) };
        let span = self.span(&pair);
        if !parent.has(Rule::kw_try) {
            return Err(Error::new("`else store` keeps the rows that `try` drops, but there is no `try`")
                .at(span)
                .with_help("write `try` before the stage or `load` whose rows may fail"));
        }
        let store = pair.one(Rule::store)?;
        Ok(Some(Rejects { location: self.location(&store)?, mode: store_mode(&store), span }))
    }

    fn stage_kind(self, pair: &Pair) -> Result<StageKind> {
        let first_expr = || self.expr_in(pair);
        let second_expr = || self.expr(&pair.nth(Rule::expr, 1)?);
        let per_keys = || pair.find(Rule::per).map_or(Ok(Vec::new()), |per| self.items(&per));
        let alias = || self.name_under(pair, Rule::alias).ok_or_else(unexpected_tree);
        let until =
            |until| self.optional_expr(&until, 0).map(|test| test.map_or(Until::Stable, Until::Condition));
        Ok(match pair.as_rule() {
            Rule::split => StageKind::Split {
                field: self.name_under(pair, Rule::lone_name),
                separator: self.optional_expr(pair, 0)?,
                name: self.name_under(pair, Rule::alias),
            },
            Rule::fields => StageKind::Fields {
                patterns: self.patterns(pair)?,
                field: self.optional_name(pair),
                separator: self.optional_expr(pair, 0)?,
            },
            Rule::parse => StageKind::Parse { field: self.optional_name(pair), pattern: first_expr()? },
            Rule::filter => StageKind::Where(first_expr()?),
            Rule::map => StageKind::Map(self.items(pair)?),
            Rule::set => StageKind::Set { items: self.items(pair)?, per: per_keys()? },
            Rule::drop => StageKind::Drop(self.selectors(pair)?),
            Rule::rename => StageKind::Rename(self.items(pair)?),
            Rule::unpivot => StageKind::Unpivot {
                fields: self.selectors(pair)?,
                names: <[Name; 2]>::try_from(self.names(pair)).ok().map(Into::into),
            },
            Rule::pivot => StageKind::Pivot {
                items: self.items(pair)?,
                on: first_expr()?,
                grouping: self.grouping(pair)?,
            },
            Rule::describe => StageKind::Describe,
            Rule::plot => StageKind::Plot(Box::new(Plot {
                kind: pair.find(Rule::plot_kind).map(|kind| match kind.as_str() {
                    "bar" | "bars" => PlotKind::Bars,
                    "line" | "lines" => PlotKind::Lines,
                    _ => PlotKind::Histogram,
                }),
                values: if pair.has(Rule::items) { self.items(pair)? } else { Vec::new() },
                by: pair.find(Rule::plot_by).map(|by| self.item(&by.one(Rule::item)?)).transpose()?,
                per: per_keys()?,
                path: self.after_into(pair)?,
                options: self.options(pair)?,
            })),
            Rule::explode => StageKind::Explode { list: first_expr()?, name: alias()? },
            Rule::emit => self.emit(pair)?,
            Rule::counter => StageKind::Counter(self.items(pair)?),
            Rule::combine => StageKind::Combine(self.combined_value(&pair.one(Rule::item)?)?),
            Rule::reduce => StageKind::Reduce {
                output: match pair.find(Rule::tuple) {
                    Some(tuple) => ReducerOutput::Pair(self.key_value(&tuple)?.into()),
                    None => ReducerOutput::Fields(self.items(pair)?),
                },
                grouping: self.grouping(pair)?,
                clauses: self.clauses(pair)?,
            },
            Rule::shorthand => StageKind::SingleAggregate {
                function: self.name(&pair.one(Rule::aggregate)?),
                argument: self.optional_expr(pair, 0)?,
                grouping: self.grouping(pair)?,
            },
            Rule::scan => {
                let windows = || pair.all(Rule::window);
                let frame = |window: Pair| window.find(Rule::term).map(|size| self.term(&size)).transpose();
                StageKind::Scan {
                    items: windows()
                        .map(|window| self.item(&window.one(Rule::item)?))
                        .collect::<Result<_>>()?,
                    frames: windows().map(frame).collect::<Result<_>>()?,
                    per: per_keys()?,
                }
            }
            Rule::distinct => StageKind::Distinct(self.selectors(pair)?),
            Rule::sort => StageKind::Sort(
                pair.all(Rule::sort_key)
                    .map(|key| Ok(SortKey { value: self.expr_in(&key)?, descending: key.has(Rule::kw_desc) }))
                    .collect::<Result<_>>()?,
            ),
            Rule::take => StageKind::Take { count: first_expr()?, per: per_keys()? },
            Rule::top => StageKind::Top { count: first_expr()?, by: second_expr()?, per: per_keys()? },
            Rule::join => self.join(pair)?,
            Rule::union => {
                let (source, options) = self.source_and_options(pair, &["fill"])?;
                StageKind::Union { source, options }
            }
            Rule::repeat => StageKind::Repeat {
                count: first_expr()?,
                name: alias()?,
                body: self.group(&pair.one(Rule::group)?)?,
                until: pair.find(Rule::until).map(until).transpose()?,
            },
            Rule::stream => StageKind::Stream(first_expr()?),
            Rule::stream_job => StageKind::StreamJob {
                mapper: first_expr()?,
                reducer: second_expr()?,
                part_count: self.after_into(pair)?,
            },
            Rule::partition => {
                StageKind::Partition(match (self.optional_expr(pair, 0)?, self.after_into(pair)?) {
                    (Some(value), part_count) => Partitioning::By { value, part_count },
                    (None, Some(count)) => Partitioning::Into(count),
                    (None, None) => Partitioning::Each(self.items(pair)?),
                })
            }
            Rule::store => StageKind::Store { location: self.location(pair)?, mode: store_mode(pair) },
            Rule::expect => self.expect(pair)?,
            Rule::own_stage => self.own_stage(pair)?,
            _ => return Err(unexpected_tree()),
        })
    }

    fn own_stage(self, pair: &Pair) -> Result<StageKind> {
        let mut name = self.name(&pair.one(Rule::name)?);
        if let Some(after_prefix) = pair.find(Rule::any_name).map(|name| self.name(&name)) {
            name = Name::new(format!("{}.{}", name.text, after_prefix.text), name.span.to(after_prefix.span));
        }
        let arguments = pair.find(Rule::arguments).map_or(Ok(Vec::new()), |list| self.arguments(&list))?;
        Ok(StageKind::Own { name, arguments })
    }

    fn name_under(self, parent: &Pair, rule: Rule) -> Option<Name> {
        self.optional_name(&parent.find(rule)?)
    }

    fn after_into(self, parent: &Pair) -> Result<Option<Expr>> {
        parent.find(Rule::into).map(|into| self.expr_in(&into)).transpose()
    }

    fn items(self, parent: &Pair) -> Result<Vec<Item>> {
        parent.one(Rule::items)?.all(Rule::item).map(|item| self.item(&item)).collect()
    }

    fn item(self, pair: &Pair) -> Result<Item> {
        let mut value = self.expr_in(pair)?;
        if pair.has(Rule::ellipsis) {
            value = Expr { kind: ExprKind::Spread(Box::new(value)), span: self.span(pair) };
        }
        Ok(Item { name: self.optional_name(pair), value })
    }

    fn selectors(self, parent: &Pair) -> Result<Vec<Selector>> {
        let selector = |pair: Pair| match pair.as_rule() {
            Rule::name => Some(Ok(Selector::Name(self.name(&pair)))),
            Rule::regex => Some(self.literal(&pair).map(|regex| {
                Selector::Pattern(Expr { kind: ExprKind::Literal(regex), span: self.span(&pair) })
            })),
            _ => None,
        };
        parent.all(Rule::selectors).flat_map(Pair::into_inner).filter_map(selector).collect()
    }

    fn combined_value(self, item: &Pair) -> Result<Expr> {
        if let Some(name) = self.optional_name(item) {
            return Err(Error::new("the result of `combine` is always named `value`")
                .at(name.span)
                .with_help(format!("leave out `{} =`", name.text)));
        }
        Ok(self.item(item)?.value)
    }

    fn grouping(self, parent: &Pair) -> Result<Grouping> {
        Ok(match parent.find(Rule::grouping) {
            None => Grouping::Unstated,
            Some(grouping) if grouping.has(Rule::kw_overall) => Grouping::Overall,
            Some(grouping) => Grouping::By(self.items(&grouping)?),
        })
    }

    fn patterns(self, parent: &Pair) -> Result<Vec<FieldPattern>> {
        let mut patterns = Vec::new();
        for pair in parent.all(Rule::pattern) {
            if let Some(FieldPattern::Rest(rest)) = patterns.last() {
                return Err(Error::new(format!("nothing can follow `...{}`", rest.text))
                    .at(self.span(&pair))
                    .with_help("it takes all the remaining pieces, so put it last"));
            }
            let name = pair.one(Rule::name)?;
            patterns.push(if pair.has(Rule::ellipsis) {
                FieldPattern::Rest(self.name(&name))
            } else if name.as_str() == "_" {
                FieldPattern::Skipped
            } else {
                FieldPattern::Named { name: self.name(&name), declared: self.names(&pair).into_iter().nth(1) }
            });
        }
        Ok(patterns)
    }

    fn join(self, pair: &Pair) -> Result<StageKind> {
        let kind = match pair.find(Rule::join_kind).map(|kind| kind.as_str()) {
            Some("left") => JoinKind::Left,
            Some("full") => JoinKind::Full,
            Some("semi") => JoinKind::Semi,
            Some("anti") => JoinKind::Anti,
            Some("cross") => JoinKind::Cross,
            _ => JoinKind::Inner,
        };
        let on = match (pair.find(Rule::join_on), kind) {
            (Some(on), JoinKind::Cross) => {
                return Err(Error::new("`cross join` pairs every row with every row, so it takes no `on`")
                    .at(self.span(&on))
                    .with_help("remove either `cross` or the `on`"));
            }
            (None, JoinKind::Inner | JoinKind::Left | JoinKind::Full) => {
                return Err(Error::new("this join does not say which fields must match")
                    .at(self.span(pair))
                    .with_help("add `on id` or `on user == id`; `cross join` gives every pair of rows"));
            }
            (Some(on), _) => self.exprs(&on)?,
            (None, _) => Vec::new(),
        };
        let (source, options) = self.source_and_options(pair, &["reduce_side"])?;
        Ok(StageKind::Join { kind, is_asof: pair.has(Rule::kw_asof), source, on, options })
    }

    /// In `expect load "a" with order = false`, the grammar gives the option to `load`. This moves it to
    /// `expect`.
    fn expect(self, pair: &Pair) -> Result<StageKind> {
        let (source, options) = self.source_and_options(pair, &["order", "tolerance"])?;
        Ok(StageKind::Expect { source, options })
    }

    /// The options after a `load` are read as its own. Those with these names belong to the stage.
    fn source_and_options(self, pair: &Pair, names: &[&str]) -> Result<(Expr, Vec<(Name, Expr)>)> {
        let mut source = self.source(pair)?;
        let mut options = Vec::new();
        if pair.has(Rule::load)
            && let ExprKind::Load(load) = &mut source.kind
        {
            let is_for_stage = |(name, _): &mut (Name, Expr)| names.contains(&name.text.as_str());
            options.extend(load.location.options.extract_if(.., is_for_stage));
        }
        options.extend(self.options(pair)?);
        Ok((source, options))
    }
}

fn store_mode(store: &Pair) -> StoreMode {
    if store.has(Rule::kw_overwrite) {
        StoreMode::ReplaceAnything
    } else if store.has(Rule::kw_append) {
        StoreMode::Append
    } else {
        StoreMode::ReplaceOwnOutput
    }
}
