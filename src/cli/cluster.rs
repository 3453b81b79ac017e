//! `mrflow run --cluster`, and the hidden command that its tasks run.

use crate::error::Result;
use crate::session::Session;

#[derive(clap::Args)]
pub struct ClusterArguments {}

#[derive(clap::Args)]
pub struct TaskArguments {}

impl ClusterArguments {
    /// Makes the session run its jobs on the cluster, if one is named.
    pub fn attach(&self, _: &mut Session) -> Result<()> {
        Ok(())
    }
}

pub fn task(_: &TaskArguments) -> u8 {
    super::diagnostics::say("this command is not built yet");
    super::FAILED
}
