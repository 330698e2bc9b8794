//! The browser binding: `engine` behind one function that takes and gives packed bytes.
//!
//! Python runs in another WebAssembly module, with a memory of its own. It packs a call's name and
//! arguments into a mailbox there, and the reply goes back into the same mailbox. `python/_native`
//! is the other end, and `page/src/engine/bridge.ts` joins the two.
#![cfg(target_arch = "wasm32")]

mod calls;
mod files;
mod handles;
mod host;
mod pack;
mod unpack;

use engine::binding::{Error, Result, Session};
use wasm_bindgen::prelude::*;

use crate::handles::Object;
use crate::host::{Bridge, Lent};
use crate::pack::{Pack, Packer};
use crate::unpack::Unpacker;

#[wasm_bindgen]
pub fn connect(bridge: Bridge, memory_limit: usize) {
    host::connect(bridge, memory_limit);
}

/// Answers the request of `length` bytes in the mailbox at `address`, which holds `capacity`.
///
/// The two commonest answers need no reading: a positive result is the handle of a tensor, and zero
/// is `None`. Otherwise the mailbox holds a reply, of as many bytes as the result is below zero.
#[wasm_bindgen]
pub fn call(address: usize, length: usize, capacity: usize) -> f64 {
    host::with_session(|session| {
        let mut reply = Packer::default();
        if let Err(error) = answer(session, address, length, &mut reply) {
            reply = failure(session, error);
        }
        host::take_released().into_iter().for_each(|key| reply.release(key));
        if let Some(result) = reply.as_number() {
            return result as f64;
        }
        let mut bytes = reply.into_bytes();
        if bytes.len() > capacity {
            let (length, mut pointer) = (bytes.len(), Packer::default());
            pointer.elsewhere(handles::hold(Object::Bytes(bytes)), length);
            bytes = pointer.into_bytes();
        }
        host::bridge().push(address, &bytes);
        -(bytes.len() as f64)
    })
}

fn answer(session: &Session, address: usize, length: usize, reply: &mut Packer) -> Result<()> {
    let mut request = unpack::with_room(length)?;
    request.resize(length, 0);
    host::bridge().pull(address, &mut request);
    let (name, args) = Unpacker::new(session, &request).call()?;
    calls::run(session, name, args, reply)
}

/// An exception from a callback goes back as it came. Other errors go in parts, for Python to join.
#[cold]
fn failure(session: &Session, mut error: Error) -> Packer {
    let mut reply = Packer::failure();
    match error.take_payload().and_then(|payload| payload.downcast::<Lent>().ok()) {
        Some(exception) => (&*exception).pack(&mut reply),
        None => {
            let error = error.at(session.runtime().host().caller().as_ref());
            let source = error.location().map(|source| (&*source.file, source.line));
            (format!("{:?}", error.kind()), error.headline(), source, error.help())
                .pack(&mut reply);
        }
    }
    reply
}
