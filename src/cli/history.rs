//! `mrflow history`.

#[derive(clap::Args, Default)]
pub struct Arguments {}

pub fn main(_: &Arguments) -> u8 {
    super::diagnostics::say("this command is not built yet");
    super::FAILED
}
