//! The shell channel: one request at a time, each between a `busy` and an `idle`.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::thread;
use std::time::Duration;

use interpreter::{Entry, Failure, Interpreter, Outcome};
use jupyter_protocol::{CommInfoRequest, ErrorOutput, KernelInfoReply, Status};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::frontend::{Display, Payload, error_output};
use crate::sockets::Channel;
use crate::wire::{Draft, Request};
use crate::{Kernel, control, log, queries};

/// Cells that were sent together with a failing one may still be on their way.
const STRAGGLERS: Duration = Duration::from_millis(25);
/// Keeps the loop from spinning if the interpreter cannot wait.
const NAP: Duration = Duration::from_millis(10);

pub struct Shell<'a> {
    kernel: &'a Kernel,
    interpreter: &'a dyn Interpreter,
    info: &'a KernelInfoReply,
    /// How many of the waiting requests came before a failure was reported.
    behind_failure: usize,
    exit_status: i32,
}

#[derive(Deserialize)]
struct Execute {
    code: String,
    silent: Option<bool>,
    store_history: Option<bool>,
    user_expressions: Option<BTreeMap<String, String>>,
    allow_stdin: Option<bool>,
    stop_on_error: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "status", rename_all = "lowercase")]
enum Verdict<T> {
    Ok(T),
    Error(ErrorOutput),
    Aborted,
}

#[derive(Serialize)]
struct Executed {
    #[serde(flatten)]
    verdict: Verdict<()>,
    execution_count: usize,
    payload: Vec<Payload>,
    user_expressions: BTreeMap<String, Verdict<Display>>,
}

impl<'a> Shell<'a> {
    pub fn new(
        kernel: &'a Kernel,
        interpreter: &'a dyn Interpreter,
        info: &'a KernelInfoReply,
    ) -> Self {
        Self { kernel, interpreter, info, behind_failure: 0, exit_status: 0 }
    }

    pub fn serve(mut self) -> i32 {
        let Kernel { inbox, lifetime, .. } = self.kernel;
        loop {
            inbox.doorbell.silence();
            if lifetime.is_ending() {
                return self.exit_status;
            }
            let request = inbox.shell.try_recv().or_else(|_| {
                self.interpreter.idle(inbox.doorbell.as_fd());
                inbox.shell.recv_timeout(NAP)
            });
            if let Ok(request) = request {
                self.handle(&request);
            }
        }
    }

    fn handle(&mut self, request: &Request) {
        let aborted = self.behind_failure > 0;
        self.behind_failure = self.behind_failure.saturating_sub(1);
        let handler: fn(&mut Self, &Request) = match request.kind.as_str() {
            "execute_request" if aborted => Self::abort,
            "execute_request" => Self::execute,
            "comm_open" | "comm_msg" | "comm_close" => Self::deliver,
            "complete_request" => |shell, request| shell.answer(request, queries::complete),
            "inspect_request" => |shell, request| shell.answer(request, queries::inspect),
            "is_complete_request" => |shell, request| shell.answer(request, queries::is_complete),
            "history_request" => |shell, request| shell.answer(request, queries::history),
            "kernel_info_request" => |shell, request| shell.reply(request, shell.info),
            "comm_info_request" => |shell, request| {
                shell.answer(request, |_, CommInfoRequest { target_name }| {
                    shell.kernel.frontend.comms.info(target_name.as_deref())
                })
            },
            // Clients older than protocol 5.4 send it here.
            "shutdown_request" => {
                |shell, request| control::shut_down(shell.kernel, Channel::Shell, request)
            }
            unknown => return log::dropped("shell", format_args!("unknown type {unknown:?}")),
        };
        let publisher = &self.kernel.frontend.publisher;
        publisher.status(Some(&request.origin), Status::busy());
        handler(self, request);
        publisher.finish();
        publisher.status(Some(&request.origin), Status::idle());
    }

    fn execute(&mut self, request: &Request) {
        let Some(cell) = self.parse::<Execute>(request) else { return };
        let Kernel { frontend, inbox, lifetime, .. } = self.kernel;
        let silent = cell.silent.unwrap_or(false);
        let remembered = !silent && cell.store_history.unwrap_or(true);

        frontend.publisher.begin(&request.origin, !silent);
        if !silent {
            let number = self.last_number() + usize::from(remembered);
            let input = json!({ "code": cell.code, "execution_count": number });
            frontend.publisher.publish(Draft::new("execute_input", &input));
        }
        frontend.begin_cell(cell.allow_stdin.unwrap_or(true).then(|| request.origin.clone()));
        let outcome = self.interpreter.execute(Entry { code: &cell.code, remembered, silent });
        let shown = frontend.finish_cell();

        let mut reply = Executed {
            verdict: Verdict::Ok(()),
            execution_count: self.last_number(),
            payload: shown.payloads,
            user_expressions: BTreeMap::new(),
        };
        match outcome {
            Outcome::Finished => {
                for (name, expression) in cell.user_expressions.unwrap_or_default() {
                    reply.user_expressions.insert(name, self.evaluate(&expression));
                }
            }
            Outcome::Exit(status) => {
                reply.payload.push(Payload::AskExit { keepkernel: false });
                self.exit_status = status;
                lifetime.end();
            }
            Outcome::Failed | Outcome::Interrupted => {
                let failure = shown.failure.unwrap_or_else(|| unexplained(outcome));
                reply.verdict = Verdict::Error(error_output(failure));
                if !silent && cell.stop_on_error.unwrap_or(true) {
                    // Before the reply, so that nothing sent in answer to it is aborted.
                    thread::sleep(STRAGGLERS);
                    self.behind_failure = inbox.shell.len();
                }
            }
        }
        frontend.publisher.flush();
        self.reply(request, &reply);
    }

    /// The reply has no number, which JupyterLab would show as if the cell had run.
    fn abort(&mut self, request: &Request) {
        self.reply(request, &Verdict::<()>::Aborted);
    }

    fn evaluate(&self, expression: &str) -> Verdict<Display> {
        match self.interpreter.evaluate(expression) {
            Ok(rendering) => Verdict::Ok(rendering.into()),
            Err(failure) => Verdict::Error(error_output(failure)),
        }
    }

    fn last_number(&self) -> usize {
        self.interpreter.next_number().saturating_sub(1)
    }

    fn deliver(&mut self, request: &Request) {
        let frontend = &self.kernel.frontend;
        match frontend.comms.incoming(request) {
            Ok(message) => {
                frontend.publisher.begin(&request.origin, false);
                self.interpreter.deliver(&message);
                frontend.publisher.flush();
            }
            Err(error) => log::dropped("shell", format_args!("in its content: {error}")),
        }
    }

    fn answer<Question: DeserializeOwned, Answer: Serialize>(
        &self,
        request: &Request,
        answer: impl FnOnce(&dyn Interpreter, Question) -> Answer,
    ) {
        if let Some(question) = self.parse(request) {
            self.reply(request, &answer(self.interpreter, question));
        }
    }

    /// The request's content. If that is unfit, the client is told, so that it does not wait.
    fn parse<T: DeserializeOwned>(&self, request: &Request) -> Option<T> {
        let refuse = |error: &serde_json::Error| {
            let message = format!("cannot read the content of {}: {error}", request.kind);
            log::line(&message);
            let failure = Failure { name: "BadRequest".into(), message, traceback: vec![] };
            self.reply(request, &Verdict::<()>::Error(error_output(failure)));
        };
        request.content().inspect_err(refuse).ok()
    }

    fn reply(&self, request: &Request, content: &impl Serialize) {
        self.kernel.outbox.reply(Channel::Shell, request, content);
    }
}

/// For a cell that failed without showing why.
fn unexplained(outcome: Outcome) -> Failure {
    let name = if outcome == Outcome::Interrupted { "KeyboardInterrupt" } else { "Error" };
    Failure { name: name.into(), message: String::new(), traceback: vec![] }
}
