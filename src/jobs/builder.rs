//! Divides a plan into jobs. It starts at the last node and follows the inputs. Each node that works across
//! rows becomes a job.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{
    Aggregates, BoundTest, Derivation, Flow, Job, Join, JoinLayout, Key, Program, Reducer, RowStep, Scalar,
    Shared, Shuffle, Source, Work,
};
use crate::data::Type;
use crate::expr::build::null;
use crate::expr::{Expr, Operation, OrderCheck, RuntimeValue, share_repeated_parts};
use crate::plan::{
    self, Action, Aggregation, DerivedReducer, End, Field, Inequality, Node, Plan, Role, Step, Subplans,
};

pub fn into_jobs(plan: &Plan) -> Program {
    let mut builder = JobBuilder {
        subplans: &plan.subplans,
        has_typed_cells: plan.inputs().iter().any(|input| input.format.has_typed_cells()),
        flow_count: 0,
        step_count: 0,
        lets: HashMap::new(),
        scalars: HashMap::new(),
    };
    let expected =
        if let End::Expect(expectation) = &plan.end { builder.flows(&expectation.rows) } else { Vec::new() };
    let flows = builder.flows(&plan.root);
    Program {
        flows,
        end: plan.end.clone(),
        expected,
        output_width: plan.root.visible().count(),
        fallback: None,
    }
}

struct JobBuilder<'a> {
    subplans: &'a Subplans,
    /// Whether an input can have equal values that are written differently, as JSON has `1` and `"1"`.
    has_typed_cells: bool,
    flow_count: usize,
    step_count: usize,
    /// The subplans that have been divided into jobs, by number.
    lets: HashMap<usize, Arc<Shared>>,
    scalars: HashMap<usize, Arc<Scalar>>,
}

impl JobBuilder<'_> {
    /// The flows that give a node's rows, one after another. Only a `union` gives more than one.
    fn flows(&mut self, node: &Node) -> Vec<Flow> {
        let scalars: Vec<_> = node.scalars.iter().map(|&number| self.scalar(number)).collect();
        let mut flows = match &node.action {
            Action::Union => node.inputs.iter().flat_map(|input| self.flows(input)).collect(),
            Action::Step(step) => {
                let step = self.step(node, step.clone(), node.fields.clone());
                with_step(self.flows(&node.inputs[0]), &step)
            }
            _ => {
                self.flow_count += 1;
                let number = self.flow_count;
                let source = self.source(node);
                let fields = node.fields.clone();
                vec![Flow { number, source, fields, span: node.span, steps: Vec::new(), scalars: Vec::new() }]
            }
        };
        flows[0].scalars.extend(scalars);
        flows
    }

    fn source(&mut self, node: &Node) -> Source {
        let (inputs, work) = match &node.action {
            Action::Load(load) => return Source::Load { load: load.clone(), has_try: node.has_try },
            Action::Range(start, end) => return Source::Range(start.clone(), end.clone()),
            Action::Items(list) => return Source::Items(list.clone()),
            Action::LetRows(number) => return Source::Shared(self.shared(*number)),
            Action::ReadHeldRows(number) => return Source::Held(*number),
            Action::Aggregate(aggregation) => {
                // Unlike a scan, an aggregate keeps none of the columns of its input.
                let (inputs, aggregates) = self.aggregates(node, aggregation, 0);
                let mut keys = Key::ascending(0..aggregates.key_count);
                let value_order = (aggregation.pair().count()..).zip(&aggregation.value_order);
                keys.extend(value_order.map(|(column, key)| Key { column, descending: key.descending }));
                let reducer = Reducer::Aggregate(aggregates.into());
                let shuffle = Shuffle::new(keys, reducer, aggregation.combines);
                (inputs, Work::Shuffle(Shuffle { is_order_observed: node.is_order_observed, ..shuffle }))
            }
            Action::Scan(aggregation) => {
                let width = node.inputs[0].fields.len();
                let (inputs, aggregates) = self.aggregates(node, aggregation, width);
                (inputs, Work::Scan { width, aggregates: Box::new(aggregates) })
            }
            Action::Sort(sort) => self.sort(node, sort),
            Action::Join(join) => self.join(node, join),
            Action::Take(rows) => (self.flows(&node.inputs[0]), Work::Take(*rows)),
            Action::NumberRows => (self.flows(&node.inputs[0]), Work::NumberRows),
            Action::Stream(stream) => (self.flows(&node.inputs[0]), Work::Stream(stream.clone())),
            Action::HoldRows(number) => {
                let held = self.flows(&node.inputs[0]);
                (held, Work::Hold { number: *number, body: self.flows(&node.inputs[1]) })
            }
            Action::Repeat(repeat) => {
                let start = self.flows(&node.inputs[0]);
                let round = self.flows(&node.inputs[1]);
                let until = node.inputs.get(2).map(|test| self.flows(test)).unwrap_or_default();
                (start, Work::Repeat { repeat: repeat.clone(), round, until })
            }
            Action::Union | Action::Step(_) => unreachable!("these add to the flows of their inputs"),
        };

        Source::Job(Box::new(Job {
            inputs,
            work,
            span: node.span,
            is_order_observed: node.is_order_observed,
        }))
    }

    fn shared(&mut self, number: usize) -> Arc<Shared> {
        if !self.lets.contains_key(&number) {
            let subplan = &self.subplans[number];
            let flows = self.flows(&subplan.root);
            let shared = Shared { name: subplan.name.clone(), flows, number, is_kept: subplan.is_kept };
            self.lets.insert(number, Arc::new(shared));
        }
        self.lets[&number].clone()
    }

    fn scalar(&mut self, number: usize) -> Arc<Scalar> {
        if !self.scalars.contains_key(&number) {
            let subplan = &self.subplans[number];
            let runtime_value = RuntimeValue::new(number, subplan.name.clone());
            let flows = self.flows(&subplan.root);
            let scalar = Scalar { runtime_value, flows, span: subplan.span, round: subplan.round };
            self.scalars.insert(number, Arc::new(scalar));
        }
        self.scalars[&number].clone()
    }

    fn step(&mut self, node: &Node, step: Step, fields: Vec<Field>) -> RowStep {
        self.step_count += 1;
        RowStep { step, fields, span: node.span, has_try: node.has_try, number: self.step_count }
    }

    /// The map side of a job: the flows of one input, with a last step that makes the rows that the job needs.
    /// Those rows have one of the input's columns for each flag in `kept`, and then the values `added`.
    /// A column whose flag is false is null.
    fn map_side(&mut self, node: &Node, input: &Node, kept: &[bool], added: Vec<Expr>) -> Vec<Flow> {
        let mut fields = Vec::new();
        let mut values = Vec::new();
        for (index, (field, &used)) in input.fields.iter().zip(kept).enumerate() {
            fields.push(Field { used, ..field.clone() });
            values.push(if used { field.column_expr(index, node.span) } else { null(&field.ty, node.span) });
        }
        for value in added {
            fields.push(Field::new(&value.to_string(), value.ty.clone(), Role::Visible));
            values.push(value);
        }
        let flows = self.flows(input);
        with_step(flows, &self.step(node, Step::Project(values), fields))
    }

    /// The two sides of an aggregate or a scan. The map side passes on the first `width` columns of its
    /// input, and adds the keys and the arguments of the calls.
    fn aggregates(
        &mut self,
        node: &Node,
        aggregation: &Aggregation,
        width: usize,
    ) -> (Vec<Flow>, Aggregates) {
        let Aggregation { keys, calls, results, value_order, derived, written_combiner, .. } = aggregation;
        let kept = used_flags(&node.inputs[0].fields[..width]);
        let pair = aggregation.pair().chain(value_order.iter().map(|key| &key.value));
        let pair = pair.chain(written_combiner.iter().map(|combiner| &combiner.value));
        let inputs = self.map_side(node, &node.inputs[0], &kept, pair.cloned().collect());
        let written = Aggregates {
            key_count: keys.len(),
            calls: calls.clone(),
            results: self.step(node, Step::Project(results.clone()), node.fields.clone()),
            keys_may_look_different: self.has_typed_cells
                && keys.iter().any(|key| key.ty.may_have_several_forms()),
            derived_from: None,
            written_combiner: written_combiner.clone(),
        };
        match derived {
            Some(derived) => (inputs, self.derived_aggregates(node, written, derived)),
            None => (inputs, written),
        }
    }

    fn derived_aggregates(
        &mut self,
        node: &Node,
        written: Aggregates,
        derived: &DerivedReducer,
    ) -> Aggregates {
        let arguments = derived.calls.iter().flat_map(|call| &call.arguments).chain(&derived.checks);
        let mut arguments: Vec<_> = arguments.cloned().collect();
        share_repeated_parts(&mut arguments);
        let arguments = RowStep { has_try: false, ..self.step(node, Step::Project(arguments), Vec::new()) };
        Aggregates {
            key_count: written.key_count,
            calls: derived.calls.clone(),
            results: self.step(node, Step::Project(derived.results.clone()), node.fields.clone()),
            keys_may_look_different: written.keys_may_look_different,
            written_combiner: None,
            derived_from: Some(Box::new(Derivation {
                written,
                arguments,
                needs_guard: derived.needs_guard(),
            })),
        }
    }

    fn sort(&mut self, node: &Node, sort: &plan::Sort) -> (Vec<Flow>, Work) {
        let mut kept = used_flags(&node.fields);
        let mut added = Vec::new();
        // A key that is a plain field is sorted where it is. Any other becomes a further column.
        let mut column_of = |value: &Expr| match value.without_checks().as_field() {
            Some(column) => {
                kept[column] = true;
                column
            }
            None => {
                added.push(value.clone());
                node.fields.len() + added.len() - 1
            }
        };
        let to_key = |key: &plan::SortKey| Key { column: column_of(&key.value), descending: key.descending };
        let keys = sort.keys.iter().map(to_key).collect();
        let reducer = sort.limit.map_or(Reducer::Identity, Reducer::Limit);
        let combines = sort.limit.is_some_and(|limit| limit.combines);
        let mut flows = self.map_side(node, &node.inputs[0], &kept, added);
        // If such a field has an order check, the map side must read it through that check.
        for step in flows.iter_mut().filter_map(|flow| flow.steps.last_mut()) {
            for key in sort.keys.iter().filter(|key| key.value.has_ranking_check()) {
                if let Some(column) = key.value.without_checks().as_field() {
                    step.step.expressions_mut()[column] = key.value.clone();
                }
            }
        }
        (flows, Work::Shuffle(Shuffle::new(keys, reducer, combines)))
    }

    fn join(&mut self, node: &Node, join: &plan::Join) -> (Vec<Flow>, Work) {
        let mut join = join.clone();
        put_range_first(&mut join);
        let used = used_flags(&node.fields);
        let (left_used, right_used) = used.split_at(node.inputs[0].fields.len());
        let left = self.map_side(node, &node.inputs[0], left_used, join.left_values().cloned().collect());
        let right = self.map_side(node, &node.inputs[1], right_used, join.right_values().cloned().collect());
        let test = |Inequality { left, operator, right }: &Inequality| BoundTest {
            operator: *operator,
            has_auto: left.ty == Type::Auto || right.ty == Type::Auto,
        };
        let ranking = |inequality: &Inequality| match &inequality.right.operation {
            Operation::CheckOrder(OrderCheck::Column(ranking)) => Some(ranking.clone()),
            _ => None,
        };
        let layout = JoinLayout {
            kind: join.kind,
            left_width: left_used.len(),
            right_width: right_used.len(),
            key_count: join.left_keys.len(),
            nulls_match: join.nulls_match,
            bound_tests: std::array::from_fn(|position| join.inequalities.get(position).map(test)),
            is_asof: join.is_asof,
        };
        (
            left,
            Work::Join(Join {
                right,
                layout,
                is_reduce_side: join.is_reduce_side,
                passed_keys: join.passed_keys.clone(),
                needs_guard: join.needs_guard,
                rankings: join.inequalities.iter().filter_map(ranking).collect(),
            }),
        )
    }
}

/// The table of a join searches by its first two inequalities, and tests the others on each row that it finds.
/// Two that limit one value from both ends usually find the fewest rows.
fn put_range_first(join: &mut plan::Join) {
    let make_range = |first: &Inequality, second: &Inequality| {
        let same_fields =
            |first: &Expr, second: &Expr| !first.fields().is_empty() && first.fields() == second.fields();
        Inequality::wants_small_right(first.operator) != Inequality::wants_small_right(second.operator)
            && (same_fields(&first.left, &second.left) || same_fields(&first.right, &second.right))
    };
    let all = &mut join.inequalities;
    // The first inequality of an `asof join` says which match is the nearest, so it keeps its place.
    let firsts = 0..if join.is_asof { 1 } else { all.len() };
    let mut pairs = firsts.flat_map(|first| (first + 1..all.len()).map(move |second| (first, second)));
    if let Some((first, second)) = pairs.find(|&(first, second)| make_range(&all[first], &all[second])) {
        all.swap(0, first);
        all.swap(1, second);
    }
}

fn used_flags(fields: &[Field]) -> Vec<bool> {
    fields.iter().map(|field| field.used).collect()
}

fn with_step(mut flows: Vec<Flow>, step: &RowStep) -> Vec<Flow> {
    for flow in &mut flows {
        flow.steps.push(step.clone());
    }
    flows
}
