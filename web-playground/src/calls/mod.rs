//! The calls that Python can make, by name. Each only converts, and leaves the meaning to `engine`.

mod functions;
mod objects;
mod settings;
mod tensors;

use engine::binding::{Arg, Result, Session};

use crate::pack::Packer;

type Run = fn(&Session, Vec<Arg>, &mut Packer) -> Result<()>;

/// Defines `find`, from rows that give a call's name, its arguments and its result.
macro_rules! calls {
    (|$session:ident| $($name:ident($($arg:ident: $type:ty),*) => $result:expr;)+) => {
        pub fn find(name: &str) -> Option<super::Run> {
            Some(match name {
                $(stringify!($name) => |$session, args, reply| {
                    let [$($arg),*] = $crate::unpack::exactly(args)?;
                    $(let $arg = <$type as $crate::unpack::FromArg>::from_arg($arg)?;)*
                    super::admit($session, stringify!($name))?;
                    $crate::pack::Pack::pack($result, reply);
                    Ok(())
                },)+
                _ => return None,
            })
        }
    };
}
use calls;

/// Python puts off an interrupt that arrives inside the binding, where a tight loop mostly is. It
/// is taken before the next call, unless that one is half of a pair.
#[inline]
fn admit(session: &Session, name: &str) -> Result<()> {
    match name {
        "question" | "answer" | "fail" | "unload" => Ok(()),
        "close_tape" | "exit_scope" | "mark_for_dump" => Ok(()),
        // Its row asks again, with the name of the table's function.
        "function" => Ok(()),
        "exit_recompute" | "pause_gradients" | "set_stage" | "close_profile" => Ok(()),
        "enter_scope" | "enter_recompute" => Ok(()),
        "close_micro_loop" | "drop_recording" | "vmap" | "export" | "sketch" => Ok(()),
        _ => session.runtime().host().check_interrupt(),
    }
}

pub fn run(session: &Session, name: &str, args: Vec<Arg>, reply: &mut Packer) -> Result<()> {
    let tables = [functions::find, tensors::find, settings::find, objects::find];
    let run = tables.iter().find_map(|find| find(name));
    run.unwrap_or_else(|| panic!("there is no call '{name}'"))(session, args, reply)
}
