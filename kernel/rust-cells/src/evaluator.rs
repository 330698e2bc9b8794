//! Gives cells to evcxr, with the engine in scope.

use std::env;
use std::process::Command;

use evcxr::{CommandContext, Error, EvalContext};
use serde_json::{Value, json};

use crate::{diagnostics, events, relay};

/// Its last line makes evcxr allow `?`, which would cost the first cell to use it a compilation.
const PRELUDE: &str = "
    use engine::cell::ShownInCell;
    use engine::{DType, ErrorKind, Tensor, bf16, f16, grad, ndarray, runtime, value_and_grad};
    Ok::<(), engine::Error>(())?;
";

pub struct Evaluator {
    context: CommandContext,
    /// The `:dep` command for the engine.
    engine: String,
}

impl Evaluator {
    /// The request has the folder of the `engine` package, and the `flags` for rustc.
    pub fn start(request: &Value) -> Result<Self, String> {
        let start = || {
            let mut command = Command::new(env::current_exe()?);
            command.arg(relay::ARGUMENT);
            let (mut context, _) = EvalContext::with_subprocess_command(command)?;
            let mut state = context.state();
            let flags: Vec<_> = texts(&request["flags"]).collect();
            state.set_build_env("CARGO_ENCODED_RUSTFLAGS", &flags.join("\x1f"));
            context.eval_with_state("", state)?;
            let mut evaluator = Self {
                context: CommandContext::with_eval_context(context),
                engine: format!(":dep engine = {{ path = {} }}", request["engine"]),
            };
            evaluator.ensure_prelude().map(|()| evaluator)
        };
        start().map_err(|error: Error| diagnostics::describe(&error, ""))
    }

    /// The request has the cell's `code`, statements to run `before` it, Python's `directory`,
    /// and the names of the `outputs`.
    pub fn run(&mut self, request: &Value) -> Result<(), String> {
        let [code, before, directory] =
            ["code", "before", "directory"].map(|key| request[key].as_str().unwrap_or_default());
        // `:dep` takes a relative path from here.
        let _ = env::set_current_dir(directory);
        // Line 1 stands for `%%rust`, so that the compiler's lines are the cell's own.
        let cell = format!("\n{code}");
        let is_header = |line: &&str| {
            let text = line.trim();
            let is_command = text.starts_with(':') && !text.starts_with("::");
            text.is_empty() || is_command || line.starts_with("//")
        };
        let header_length = cell.split_inclusive('\n').take_while(is_header).map(str::len).sum();
        let (commands, rust) = cell.split_at(header_length);
        self.execute(commands, &cell)?;
        if !rust.is_empty() || !before.is_empty() {
            self.ensure_prelude().map_err(|error| diagnostics::describe(&error, ""))?;
            let blank_lines = "\n".repeat(commands.matches('\n').count());
            // The borrow keeps the guard to the cell's end, with no variable for evcxr to store.
            let begin = format!("let _ = &::engine::cell::begin({directory:?});");
            self.execute(&format!("{begin}{before}{blank_lines}{rust}"), &cell)?;
        }
        self.send(texts(&request["outputs"]))
    }

    /// `:clear` removes it.
    fn ensure_prelude(&mut self) -> Result<(), Error> {
        if !self.context.defined_item_names().any(|name| name == "ShownInCell") {
            self.context.execute(&format!("{}\n{PRELUDE}", self.engine))?;
        }
        Ok(())
    }

    fn execute(&mut self, code: &str, cell: &str) -> Result<(), String> {
        let shown = self.context.execute(code).map_err(|x| diagnostics::describe(&x, cell))?;
        if !shown.is_empty() {
            events::report(&json!({"event": "display", "data": shown.content_by_mime_type}));
        }
        Ok(())
    }

    fn send<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Result<(), String> {
        let mut code = String::new();
        for name in names {
            match self.context.variables_and_types().find(|(variable, _)| *variable == name) {
                None => return Err(format!("-o {name}: there is no Rust variable '{name}'")),
                Some((_, "Tensor" | "engine::Tensor" | "::engine::Tensor")) => {}
                Some((_, other)) => {
                    let help = if other.contains("Result<") { "; is a `?` missing?" } else { "" };
                    return Err(format!("-o {name}: it is a {other}, not a Tensor{help}"));
                }
            }
            // evcxr takes a line that starts with a colon for a command.
            code += &format!("let () = ::engine::cell::send({name:?}, &{name})?;");
        }
        self.execute(&code, "")
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
