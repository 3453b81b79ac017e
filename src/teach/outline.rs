//! A statement's jobs as a list, in the order that they start.

use hashbrown::{HashMap, HashSet};

use crate::jobs::{Flow, Job, Program, Shuffle, Source, Work};

pub struct Outline<'a> {
    pub units: Vec<Unit<'a>>,
    /// The unit whose rows the statement ends with.
    pub last: usize,
    /// For each flow that reads what a unit made, that unit.
    makers: HashMap<*const Flow, usize>,
    lets: HashMap<usize, usize>,
    holders: HashMap<usize, usize>,
    /// The numbers of the scalars that have been listed.
    scalars: HashSet<usize>,
}

/// One of the engine's jobs, or flows that run into none, which make a job without a reduce side.
pub struct Unit<'a> {
    pub inputs: &'a [Flow],
    /// The job, and the flow that reads it.
    pub job: Option<(&'a Job, &'a Flow)>,
    /// Flows whose steps run in its last tasks, because no further job takes their rows.
    pub tails: Vec<&'a Flow>,
    /// The `repeat` that runs it once in each round.
    pub repeated_by: Option<usize>,
}

impl<'a> Unit<'a> {
    pub fn work(&self) -> Option<&'a Work> {
        self.job.map(|(job, _)| &job.work)
    }

    pub fn shuffle(&self) -> Option<&'a Shuffle> {
        if let Some(Work::Shuffle(shuffle)) = self.work() { Some(shuffle) } else { None }
    }
}

impl<'a> Outline<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (makers, lets, holders, scalars) = Default::default();
        let mut outline = Self { units: Vec::new(), last: 0, makers, lets, holders, scalars };
        outline.last = outline.ending(&program.flows);
        outline
    }

    pub fn maker(&self, flow: &Flow) -> Option<usize> {
        self.makers.get(&std::ptr::from_ref(flow)).copied()
    }

    /// Takes in flows whose rows go into no job, and gives the unit that they end in.
    fn ending(&mut self, flows: &'a [Flow]) -> usize {
        self.sources(flows);
        match flows {
            [flow @ Flow { source: Source::Job(_), .. }] if let Some(unit) = self.maker(flow) => {
                self.units[unit].tails.push(flow);
                unit
            }
            _ => self.add(flows, None),
        }
    }

    fn sources(&mut self, flows: &'a [Flow]) {
        for flow in flows {
            for scalar in &flow.scalars {
                if self.scalars.insert(scalar.slot.number) {
                    self.ending(&scalar.flows);
                }
            }
            let maker = match &flow.source {
                Source::Job(job) => Some(self.job(job, flow)),
                Source::Held(number) => self.holders.get(number).copied(),
                Source::Shared(shared) => {
                    let identity = shared.number;
                    let unit =
                        self.lets.get(&identity).copied().unwrap_or_else(|| self.ending(&shared.flows));
                    self.lets.insert(identity, unit);
                    Some(unit)
                }
                Source::Load(..) | Source::Range(..) | Source::Items(_) => None,
            };
            self.makers.extend(maker.map(|maker| (std::ptr::from_ref(flow), maker)));
        }
    }

    fn job(&mut self, job: &'a Job, reader: &'a Flow) -> usize {
        if let Work::Join(join) = &job.work {
            self.sources(&join.right);
        }
        self.sources(&job.inputs);
        let unit = self.add(&job.inputs, Some((job, reader)));
        match &job.work {
            Work::Hold { number, body } => {
                self.holders.insert(*number, unit);
                return self.ending(body);
            }
            Work::Repeat { repeat, round, until } => {
                self.holders.insert(repeat.previous, unit);
                let next = self.ending(round);
                self.holders.insert(repeat.next, next);
                if !until.is_empty() {
                    self.ending(until);
                }
                for inner in &mut self.units[unit + 1..] {
                    inner.repeated_by.get_or_insert(unit);
                }
            }
            _ => {}
        }
        unit
    }

    fn add(&mut self, inputs: &'a [Flow], job: Option<(&'a Job, &'a Flow)>) -> usize {
        self.units.push(Unit { inputs, job, tails: Vec::new(), repeated_by: None });
        self.units.len() - 1
    }
}
