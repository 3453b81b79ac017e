//! `mrflow lsp`.

#[derive(clap::Args)]
pub struct Arguments {}

pub fn main(_arguments: &Arguments) -> u8 {
    super::diagnostics::FAILURE
}
