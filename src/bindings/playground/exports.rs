//! The border between the module and JavaScript. `engine/instance.ts` is its other side.

use std::sync::{LazyLock, Mutex};

use super::{Channel, Playground};
use crate::threads::lock;

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    /// Writes the request (0) or the bytes beside it (1) at this address.
    fn receive(which: u32, start: *mut u8);
    /// Copies these bytes.
    fn send(channel: u32, start: *const u8, length: usize);
}

static PLAYGROUND: LazyLock<Mutex<Playground>> = LazyLock::new(|| {
    // A panic cannot be caught in WebAssembly. The worker reports this message, and is then replaced.
    std::panic::set_hook(Box::new(|panic| send_bytes(Channel::Panic, panic.to_string().as_bytes())));
    Mutex::new(Playground::new(send_bytes))
});

/// Answers one request. The arguments are the lengths of what `receive` writes.
// SAFETY: nothing else in the module has this name.
#[unsafe(no_mangle)]
extern "C" fn mrflow_answer(request_length: usize, bytes_length: usize) {
    let (mut request, mut bytes) = (vec![0; request_length], vec![0; bytes_length]);
    // SAFETY: each buffer is as long as the caller has said.
    unsafe {
        receive(0, request.as_mut_ptr());
        receive(1, bytes.as_mut_ptr());
    }
    lock(&PLAYGROUND).reply(&request, bytes);
}

fn send_bytes(channel: Channel, bytes: &[u8]) {
    // SAFETY: the page reads only these bytes, and only during the call.
    unsafe { send(channel as u32, bytes.as_ptr(), bytes.len()) }
}
