//! What the program says about itself: completions, the man page and the reference.

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn main(command: &Command) -> u8 {
    match *command {}
}
