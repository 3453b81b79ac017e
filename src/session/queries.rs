//! Runs the queries with which the binder finds fields in the data.

use std::sync::Arc;

use super::Session;
use super::execute::{compile, executor};
use crate::data::Batch;
use crate::engine::{Context, Scheduler, Sink};

impl Session {
    /// Gives the planner the current engine, settings and cluster. Call it whenever one of them changes.
    pub(super) fn connect_planner(&mut self) {
        let (engine, settings, spark) = (self.engine.clone(), self.settings.clone(), self.spark.clone());
        self.planner.query_runner = Some(Arc::new(move |mut plan| {
            if spark.is_some() {
                crate::cluster::check_inputs(&plan)?;
            }
            // The statement itself reads these inputs again.
            plan.inputs().iter().for_each(|input| input.will_read_again(&engine.host));
            let (program, _) = compile(&mut plan, &settings);
            let context = Context::new(&engine, None);
            let mut rows = Vec::new();
            let mut keep = |batch: Batch| {
                rows.extend(batch.each_row());
                Ok(())
            };
            Scheduler::new(&context, executor(spark.as_deref()), &program)
                .run_program(Sink::Deliver(&mut keep))?;
            Ok(rows)
        }));
    }
}
