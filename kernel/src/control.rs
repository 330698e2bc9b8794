//! The control channel, which answers while a cell runs.

use crossbeam::channel::select;
use interpreter::Interpreter;
use jupyter_protocol::{
    InterruptReply, KernelInfoReply, ReplyStatus, ShutdownReply, ShutdownRequest, Status,
};

use crate::sockets::Channel;
use crate::wire::{Draft, Request};
use crate::{Kernel, log};

/// Returns once the kernel is to end, and the shell channel has been told.
pub fn serve(kernel: &Kernel, interpreter: &dyn Interpreter, info: &KernelInfoReply) {
    loop {
        select! {
            recv(kernel.inbox.control) -> request => match request {
                Ok(request) => handle(kernel, interpreter, info, &request),
                Err(_) => return,
            },
            recv(kernel.lifetime.ending()) -> _ => break,
        }
    }
    kernel.inbox.doorbell.ring();
    if kernel.frontend.is_running_cell() {
        interpreter.interrupt();
    }
}

fn handle(
    kernel: &Kernel,
    interpreter: &dyn Interpreter,
    info: &KernelInfoReply,
    request: &Request,
) {
    let Kernel { outbox, frontend, .. } = kernel;
    let handler: &dyn Fn() = match request.kind.as_str() {
        "kernel_info_request" => &|| outbox.reply(Channel::Control, request, info),
        "shutdown_request" => &|| shut_down(kernel, Channel::Control, request),
        "interrupt_request" => &|| {
            interpreter.interrupt();
            outbox.reply(Channel::Control, request, &InterruptReply::new());
        },
        unknown => return log::dropped("control", format_args!("unknown type {unknown:?}")),
    };
    frontend.publisher.status(Some(&request.origin), Status::busy());
    handler();
    frontend.publisher.status(Some(&request.origin), Status::idle());
}

/// To restart is the business of whoever started the kernel.
pub fn shut_down(kernel: &Kernel, channel: Channel, request: &Request) {
    let restart = request.content().is_ok_and(|ShutdownRequest { restart }| restart);
    let reply = ShutdownReply { restart, status: ReplyStatus::Ok, error: None };
    kernel.outbox.reply(channel, request, &reply);
    // The other clients learn of it too.
    kernel.outbox.broadcast(Some(&request.origin), Draft::new("shutdown_reply", &reply));
    kernel.lifetime.end();
}
