//! `mrflow run --cluster`, and the hidden command that its tasks run.

use std::path::PathBuf;

use super::arguments::{parse_size, to_usize};
use super::diagnostics::{FAILURE, SUCCESS, print_message};
use crate::cluster::{self, Options, Spark};
use crate::error::{Error, Result};
use crate::session::{Session, on_large_stack};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Spark")]
pub struct ClusterArguments {
    /// Run on this Spark master, such as spark://host:7077
    #[arg(long = "cluster", value_name = "MASTER")]
    master: Option<String>,
    /// The memory limit for each task; data that does not fit goes to disk [default: 512M]
    #[arg(long, value_name = "SIZE", value_parser = parse_size, requires = "master")]
    task_memory: Option<u64>,
    /// The mrflow binary for the workers, if they need a different build
    #[arg(long, value_name = "FILE", requires = "master")]
    task_program: Option<PathBuf>,
    /// Add Spark's own output to this file
    #[arg(long, value_name = "FILE", requires = "master")]
    spark_log: Option<PathBuf>,
    /// Options for spark-submit
    #[arg(last = true, value_name = "SPARK_OPTIONS", requires = "master")]
    submit: Vec<String>,
}

impl ClusterArguments {
    pub fn use_cluster_if_given(&self, session: &mut Session) -> Result<()> {
        let Some(master) = self.master.clone() else { return Ok(()) };
        let words: Vec<_> = self.submit.iter().flat_map(|option| option.split('=')).collect();
        let is_cluster_mode =
            |pair: &[&str]| matches!(pair, ["--deploy-mode" | "spark.submit.deployMode", "cluster"]);
        if words.windows(2).any(is_cluster_mode) {
            let message = "Spark's driver must run beside mrflow, so the deploy mode cannot be `cluster`";
            return Err(Error::new(message).with_help(
                "remove that option; if this machine should do no work, start mrflow on a machine of the cluster",
            ));
        }
        session.run_on(Spark::new(Options {
            master,
            submit: self.submit.clone(),
            task_memory: to_usize(self.task_memory.unwrap_or(512 << 20)),
            program: self.task_program.clone(),
            log: self.spark_log.clone(),
            notify: print_message,
        }));
        Ok(())
    }
}

/// Runs one task on a Spark worker, and gives the exit status.
pub fn task() -> u8 {
    let Err(error) = on_large_stack(cluster::serve) else { return SUCCESS };
    print_message(&error.to_string());
    FAILURE
}
