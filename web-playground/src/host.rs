//! The tab as the engine's host: the one session, and calls back into Python.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use engine::binding::{Arg, Error, Host, Options, Result, Runtime, Session, Source, error};
use wasm_bindgen::prelude::*;

use crate::files::{FileSystem, PyodideFiles};
use crate::pack::{Pack, Packer};
use crate::unpack::FromArg;

#[wasm_bindgen]
extern "C" {
    /// The interface of the same name in `bridge.ts`.
    pub type Bridge;

    #[wasm_bindgen(method)]
    pub fn pull(this: &Bridge, address: usize, target: &mut [u8]);
    #[wasm_bindgen(method)]
    pub fn push(this: &Bridge, address: usize, source: &[u8]);
    #[wasm_bindgen(method, getter)]
    pub fn files(this: &Bridge) -> FileSystem;
    #[wasm_bindgen(method)]
    fn serve(this: &Bridge);
    #[wasm_bindgen(method, js_name = takeInterrupt)]
    fn take_interrupt(this: &Bridge) -> bool;
    #[wasm_bindgen(method)]
    fn now(this: &Bridge) -> f64;
    #[wasm_bindgen(method)]
    fn entropy(this: &Bridge) -> u64;
    #[wasm_bindgen(method)]
    fn crash(this: &Bridge, cause: &str);
}

/// A call of Python that is under way.
enum Exchange {
    Question(Packer),
    Taken,
    Answer(Result<Arg>),
}

thread_local! {
    static BRIDGE: OnceCell<Rc<Bridge>> = const { OnceCell::new() };
    static SESSION: OnceCell<Session> = const { OnceCell::new() };
    static EXCHANGES: RefCell<Vec<Exchange>> = const { RefCell::new(Vec::new()) };
    static RELEASED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

pub fn connect(given: Bridge, memory_limit: usize) {
    BRIDGE.with(|bridge| _ = bridge.set(Rc::new(given)));
    // WebAssembly cannot unwind, so a panic leaves locks held and work half done.
    std::panic::set_hook(Box::new(|panic| bridge().crash(&panic.to_string())));
    let options = Options { threads: 1, memory_limit, strict_devices: false };
    SESSION.with(|session| _ = session.set(Session::new(Runtime::new(options, Tab, PyodideFiles))));
}

pub fn bridge() -> Rc<Bridge> {
    BRIDGE.with(|bridge| bridge.get().expect("`connect` comes first").clone())
}

pub fn with_session<T>(work: impl FnOnce(&Session) -> T) -> T {
    SESSION.with(|session| work(session.get().expect("`connect` comes first")))
}

/// An object that Python keeps alive for the engine until this is dropped.
pub struct Lent(u64);

impl Lent {
    pub fn key(&self) -> u64 {
        self.0
    }

    pub fn call<T: FromArg>(&self, args: impl Pack) -> Result<T> {
        callback(self, args)
    }
}

impl FromArg for Lent {
    fn from_arg(arg: Arg) -> Result<Self> {
        u64::from_arg(arg).map(Self)
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        RELEASED.with_borrow_mut(|released| released.push(self.0));
    }
}

pub fn take_released() -> Vec<u64> {
    RELEASED.take()
}

/// Calls a lent function, or a service by its name. Python fetches the question and leaves the
/// answer by ordinary calls, and may make any others between them.
fn callback<T: FromArg>(callee: impl Pack, args: impl Pack) -> Result<T> {
    let mut question = Packer::default();
    (callee, args).pack(&mut question);
    EXCHANGES.with_borrow_mut(|open| open.push(Exchange::Question(question)));
    bridge().serve();
    match EXCHANGES.with_borrow_mut(Vec::pop) {
        Some(Exchange::Answer(answer)) => T::from_arg(answer?),
        _ => Err(error!(Runtime, "Python ran out of stack or memory while the engine called it")),
    }
}

pub fn take_question() -> Option<Packer> {
    match advance(Exchange::Taken) {
        Exchange::Question(question) => Some(question),
        _ => None,
    }
}

pub fn leave_answer(answer: Result<Arg, Lent>) {
    advance(Exchange::Answer(answer.map_err(Error::from_host)));
}

fn advance(next: Exchange) -> Exchange {
    EXCHANGES.with_borrow_mut(|open| {
        std::mem::replace(open.last_mut().expect("Python answers only when it is asked"), next)
    })
}

struct Tab;

impl Host for Tab {
    fn caller(&self) -> Option<Source> {
        let (file, line): (String, u32) = callback("users_line", Vec::<()>::new()).ok()?;
        Some(Source { file: file.into(), line })
    }

    fn note(&self, text: &str) {
        drop(callback::<Arg>("note", (text,)));
    }

    fn now(&self) -> Duration {
        Duration::try_from_secs_f64(bridge().now()).unwrap_or_default()
    }

    fn entropy(&self) -> u64 {
        bridge().entropy()
    }

    fn check_interrupt(&self) -> Result<()> {
        if bridge().take_interrupt() {
            callback::<Arg>("interrupt", Vec::<()>::new())?;
        }
        Ok(())
    }
}
