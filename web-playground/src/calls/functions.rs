//! The function table, primitives, gradients and compiled functions.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use engine::binding::{
    Annotation, Arg, Compiled, Function, Program, Result, Tape, Tensor, Traced, annotation,
    ask_compiled, ask_program, members, passed, verify,
};

use super::calls;
use crate::host::Lent;
use crate::pack::{Bytes, Given, Tuple};

/// Whatever Python needs to rebuild a function's results around their tensors.
type Structure = Arc<Lent>;

static FUNCTIONS: LazyLock<Vec<&Function>> = LazyLock::new(|| Function::all().collect());

calls! { |session|
    function(index: usize, args: Vec<Arg>) => {
        super::admit(session, FUNCTIONS[index].name)?;
        given(&args, FUNCTIONS[index].call(session, &args)?)
    };
    primitive(annotation: Rc<Annotation>, index: usize, args: Vec<Arg>) => {
        let call = || FUNCTIONS[index].call(session, &args);
        let result = session.annotated(&annotation, || passed(session, &args), call);
        given(&args, result.map_err(|error| error.in_operator(&annotation.name))?)
    };
    annotated(compute: Lent, annotation: Rc<Annotation>, args: Vec<Arg>) => {
        let operands = || passed(session, &args);
        session.annotated(&annotation, operands, || compute.call::<Arg>(Vec::<()>::new()))?
    };
    annotation(name: String, device: Option<String>, ins: Arg, outs: Arg, dump: Option<bool>) => {
        Rc::new(annotation(session, name, device.as_deref(), [&ins, &outs], dump)?)
    };
    functions() => {
        let row = |f: &&Function| (f.name, Tuple(f.parameters().collect()));
        FUNCTIONS.iter().map(row).collect::<Vec<_>>()
    };

    tape() => Tape::default();
    copy_tape(tape: Tape) => tape.duplicate();
    open_tape(tape: Tape) => session.open_tape(&tape);
    close_tape(tape: Tape) => session.close_tape(&tape)?;
    watch(tape: Tape, weight: Tensor) => session.watch(&tape, &weight)?;
    watch_argument(tape: Tape, argument: Tensor) => session.watch_argument(&tape, &argument)?;
    gradients(tape: Tape, outputs: Vec<Tensor>, seeds: Option<Vec<Tensor>>) => {
        members::gradients(session, &tape, &outputs, seeds.as_deref())?
    };
    custom_gradient(backward: Lent, inputs: Vec<Tensor>, outputs: Vec<Tensor>) => {
        members::custom_gradient(session, &inputs, &outputs, move |seeds| backward.call((seeds,)))?
    };

    compiled() => Rc::new(Compiled::<Structure>::default());
    replay(trace: Lent, on_compile: Lent, this: Rc<Compiled<Structure>>, tensors: Vec<Tensor>) => {
        let mut tell = |program: &Arc<Program>| on_compile.call::<Arg>((program.clone(),)).map(drop);
        this.call(session, &tensors, &mut |arguments| run_python(&trace, arguments), &mut tell)?
    };
    compile(trace: Lent, this: Rc<Compiled<Structure>>, tensors: Vec<Tensor>, is_global: bool) => {
        this.compile(session, &tensors, &mut |arguments| run_python(&trace, arguments), is_global)?
    };
    ask_compiled(this: Rc<Compiled<Structure>>, topic: String, options: String) => {
        ask_compiled(session, &this, &topic, &options)?
    };
    ask_program(program: Arc<Program>, topic: String, options: String) => {
        ask_program(session, &program, &topic, &options)?
    };
    verify(program: Arc<Program>, tensors: Vec<Tensor>, single: Arc<Program>, options: String) => {
        verify(session, &program, &single, &tensors, &options)?
    };
    protobuf(program: Arc<Program>) => Bytes(program.protobuf()?);
}

fn given(args: &[Arg], result: Arg) -> Given {
    if members::gives_back_target(args, &result) { Given::Target } else { Given::New(result) }
}

fn run_python(function: &Lent, arguments: Vec<Tensor>) -> Result<Traced<Structure>> {
    let (structure, results) = function.call((arguments,))?;
    Ok((results, Arc::new(structure)))
}
