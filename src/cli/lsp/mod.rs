//! `mrflow lsp`, which speaks the Language Server Protocol on standard input and output.
//!
//! It only translates: `ide` finds all the answers. One thread answers the requests in turn, and another finds
//! the diagnostics, so that a request never waits for them.

mod answers;
mod editor;
mod positions;
mod publisher;
mod server;
mod uris;

use std::io::{self, IsTerminal};
use std::panic::{AssertUnwindSafe, catch_unwind};

use lsp_server::Message;

use self::server::Server;
use super::diagnostics::{FAILURE, SUCCESS, print_message};
use crate::error::{Error, Result};
use crate::session::on_large_stack;

#[derive(clap::Args)]
pub struct Arguments {
    /// Use standard input and output. This is the only way, but some editors ask for it
    #[arg(long)]
    stdio: bool,
}

pub fn main(_: &Arguments) -> u8 {
    if io::stdin().is_terminal() {
        print_message("mrflow lsp is meant to be started by an editor, and waits for one. Ctrl-C ends it.");
    }
    match on_large_stack(serve) {
        Ok(true) => SUCCESS,
        Ok(false) => FAILURE,
        Err(error) => {
            print_message(&format!("mrflow lsp: {error}"));
            FAILURE
        }
    }
}

/// Serves until the editor says `exit` or goes away. Returns whether it has asked for `shutdown` before that.
fn serve() -> Result<bool> {
    let mut server = Server::default();
    let mut input = io::stdin().lock();
    loop {
        match Message::read(&mut input) {
            Ok(Some(Message::Request(request))) => send(server.answer(request)),
            Ok(Some(Message::Notification(notification))) if notification.method != "exit" => {
                server.notice(notification)
            }
            Ok(Some(Message::Response(_))) => {}
            Ok(_) => return Ok(matches!(server, Server::ShutDown)),
            // The next message may be readable again.
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                print_message(&format!("mrflow lsp: {error}"))
            }
            Err(error) => return Err(Error::new(format!("cannot read from the editor: {error}"))),
        }
    }
}

/// If the editor has gone away, the next read notices that.
fn send(message: impl Into<Message>) {
    let _ = message.into().write(&mut io::stdout().lock());
}

/// Turns a panic into an error, so that a bug spoils only one answer. The work must leave no half-made change.
fn catch_bugs<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::internal("the language server has failed")))
}

fn message_with_help(error: &Error) -> String {
    match &error.help {
        Some(help) => format!("{error}\n{help}"),
        None => error.to_string(),
    }
}
