//! The one use that the playground has for the `wasm-bindgen` command, without installing it.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [module, folder] = &arguments[..] else {
        return Err("usage: sporeling-bindgen MODULE.wasm FOLDER".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("sporeling").web(true)?.omit_default_module_path(true);
    Ok(bindgen.remove_name_section(true).generate(folder)?)
}
