//! Walks a plan from its sources up, starting a job at each node that works across rows.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{
    Aggregates, Flow, Job, Join, Key, Program, Reducer, RowStep, Scalar, Shared, Shuffle, Source, Work,
};
use crate::expr::Expr;
use crate::expr::build::null;
use crate::plan::{self, Action, Aggregation, End, Field, Method, Node, Plan, Role, Step};

pub fn cut(plan: &Plan) -> Program {
    // JSON has equal values that are written differently, `1` and `"1"`. The first of them stands for
    // a group, so the order of rows matters there even to `count`.
    let has_variants = plan.inputs().iter().any(|input| input.format.has_kinds_of_cells());
    let mut cutter = Cutter { flows: 0, jobs: 0, steps: 0, has_variants, lets: HashMap::new() };
    let expected =
        if let End::Expect(expectation) = &plan.end { cutter.flows(&expectation.rows) } else { Vec::new() };
    let flows = cutter.flows(&plan.root);
    let last_job = match &flows[..] {
        [Flow { source: Source::Job(job), .. }] => job.number,
        _ => cutter.jobs + 1,
    };
    Program { flows, end: plan.end.clone(), expected, width: plan.root.visible().count(), last_job }
}

struct Cutter {
    flows: usize,
    jobs: usize,
    steps: usize,
    has_variants: bool,
    lets: HashMap<usize, Arc<Shared>>,
}

impl Cutter {
    fn flows(&mut self, node: &Node) -> Vec<Flow> {
        let scalars: Vec<_> = node
            .scalars
            .iter()
            .map(|scalar| {
                Arc::new(Scalar {
                    slot: scalar.slot.clone(),
                    flows: self.flows(&scalar.node),
                    span: scalar.span,
                })
            })
            .collect();
        let mut flows = match &node.action {
            Action::Union => node.inputs.iter().flat_map(|input| self.flows(input)).collect(),
            Action::Step(step) => {
                let step = self.step(node, step.clone(), node.fields.clone());
                with_step(self.flows(&node.inputs[0]), &step)
            }
            _ => vec![Flow {
                source: self.source(node),
                number: {
                    self.flows += 1;
                    self.flows
                },
                fields: node.fields.clone(),
                span: node.span,
                steps: Vec::new(),
                scalars: Vec::new(),
            }],
        };
        flows[0].scalars.extend(scalars);
        flows
    }

    fn source(&mut self, node: &Node) -> Source {
        let (inputs, work) = match &node.action {
            Action::Load(load) => return Source::Load(load.clone(), node.tolerant),
            Action::Range(start, end) => return Source::Range(start.clone(), end.clone()),
            Action::Items(list) => return Source::Items(list.clone()),
            Action::Shared(shared) => return Source::Shared(self.shared(shared)),
            Action::Held(number) => return Source::Held(*number),
            Action::Aggregate(aggregation) => {
                let (inputs, aggregates) = self.aggregates(node, aggregation, 0);
                let (keys, combines) = (Key::ascending(0..aggregates.keys), aggregation.combines);
                (
                    inputs,
                    Work::Shuffle(Shuffle { keys, reducer: Reducer::Aggregate(aggregates.into()), combines }),
                )
            }
            Action::Scan(aggregation) => {
                let width = node.inputs[0].fields.len();
                let (inputs, aggregates) = self.aggregates(node, aggregation, width);
                (inputs, Work::Scan { width, aggregates: Box::new(aggregates) })
            }
            Action::Sort(sort) => self.sort(node, sort),
            Action::Join(join) => self.join(node, join),
            Action::Take(rows) => (self.flows(&node.inputs[0]), Work::Take(*rows)),
            Action::Number => (self.flows(&node.inputs[0]), Work::Number),
            Action::Stream(stream) => (self.flows(&node.inputs[0]), Work::Stream(stream.clone())),
            Action::Hold(number) => (
                self.flows(&node.inputs[0]),
                Work::Hold { number: *number, body: self.flows(&node.inputs[1]) },
            ),
            Action::Repeat(repeat) => {
                let (start, round) = (self.flows(&node.inputs[0]), self.flows(&node.inputs[1]));
                (
                    start,
                    Work::Repeat {
                        repeat: repeat.clone(),
                        round,
                        until: node.inputs.get(2).map(|test| self.flows(test)).unwrap_or_default(),
                    },
                )
            }
            Action::Union | Action::Step(_) => unreachable!("these add to the flows of their inputs"),
        };
        self.jobs += 1;
        Source::Job(Box::new(Job { number: self.jobs, inputs, work, span: node.span }))
    }

    fn shared(&mut self, shared: &plan::Shared) -> Arc<Shared> {
        let identity = shared.number;
        if !self.lets.contains_key(&identity) {
            let flows = self.flows(&shared.node);
            self.lets.insert(
                identity,
                Arc::new(Shared { name: shared.name.clone(), flows, number: shared.number }),
            );
        }
        self.lets[&identity].clone()
    }

    fn step(&mut self, node: &Node, step: Step, fields: Vec<Field>) -> RowStep {
        self.steps += 1;
        RowStep { step, fields, span: node.span, tolerant: node.tolerant, number: self.steps }
    }

    /// One input's flows, ending in what the job needs: as many of its columns as `kept` speaks of, then `added`.
    fn mapped(&mut self, node: &Node, input: usize, kept: &[bool], added: Vec<Expr>) -> Vec<Flow> {
        let input = &node.inputs[input];
        let own = input.fields.iter().zip(kept).enumerate().map(|(index, (field, &used))| {
            let value = if used { field.read(index, node.span) } else { null(&field.ty, node.span) };
            (Field { used, ..field.clone() }, value)
        });
        let added = added
            .into_iter()
            .map(|value| (Field::new(&value.to_string(), value.ty.clone(), Role::Visible), value));
        let (fields, values) = own.chain(added).unzip();
        let flows = self.flows(input);
        with_step(flows, &self.step(node, Step::Project(values), fields))
    }

    fn aggregates(
        &mut self,
        node: &Node,
        aggregation: &Aggregation,
        width: usize,
    ) -> (Vec<Flow>, Aggregates) {
        let Aggregation { keys, calls, results, .. } = aggregation;
        let kept: Vec<_> = node.inputs[0].fields[..width].iter().map(|field| field.used).collect();
        let inputs = self.mapped(
            node,
            0,
            &kept,
            keys.iter().cloned().chain(calls.iter().flat_map(|call| call.arguments.clone())).collect(),
        );
        let commutes = !self.has_variants
            && calls
                .iter()
                .all(|call| matches!(call.method, Method::Aggregate(aggregate) if aggregate.commutes));
        let results = self.step(node, Step::Project(results.clone()), node.fields.clone());
        (inputs, Aggregates { keys: keys.len(), calls: calls.clone(), results, commutes })
    }

    fn sort(&mut self, node: &Node, sort: &plan::Sort) -> (Vec<Flow>, Work) {
        let (mut kept, mut added) = (used(&node.fields), Vec::new());
        // A key that is a plain field is sorted where it is. Any other becomes a further column.
        let mut column_of = |value: &Expr| match value.unchecked().as_field() {
            Some(column) => {
                kept[column] = true;
                column
            }
            None => {
                added.push(value.clone());
                node.fields.len() + added.len() - 1
            }
        };
        let keys = sort
            .keys
            .iter()
            .map(|key| Key { column: column_of(&key.value), descending: key.descending })
            .collect();
        let reducer = sort.limit.map_or(Reducer::Identity, Reducer::Limit);
        let combines = sort.limit.is_some_and(|limit| limit.combines);
        let mut flows = self.mapped(node, 0, &kept, added);
        // Such a field is read through its key, so that the check of its order sees it.
        for step in flows.iter_mut().filter_map(|flow| flow.steps.last_mut()) {
            for key in sort.keys.iter().filter(|key| key.value.checks_a_column()) {
                if let (Step::Project(values), Some(column)) =
                    (&mut step.step, key.value.unchecked().as_field())
                {
                    values[column] = key.value.clone();
                }
            }
        }
        (flows, Work::Shuffle(Shuffle { keys, reducer, combines }))
    }

    fn join(&mut self, node: &Node, join: &plan::Join) -> (Vec<Flow>, Work) {
        let (left_width, used) = (node.inputs[0].fields.len(), used(&node.fields));
        let left = self.mapped(node, 0, &used[..left_width], join.left_keys.clone());
        let right = self.mapped(node, 1, &used[left_width..], join.right_keys.clone());
        let (right_width, keys) = (used.len() - left_width, join.left_keys.len());
        (
            left,
            Work::Join(Join {
                kind: join.kind,
                right,
                left_width,
                right_width,
                keys,
                nulls_match: join.nulls_match,
            }),
        )
    }
}

fn used(fields: &[Field]) -> Vec<bool> {
    fields.iter().map(|field| field.used).collect()
}

fn with_step(mut flows: Vec<Flow>, step: &RowStep) -> Vec<Flow> {
    flows.iter_mut().for_each(|flow| flow.steps.push(step.clone()));
    flows
}
