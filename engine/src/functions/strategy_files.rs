//! Strategy and group files, and the other settings by which a sharded program is fed.

use std::path::Path;

use devices::{ErrorKind, Result, error};
use eager::{Feeding, Runtime};
use formats::strategy::Groups;
use serde_json::Value as Json;

use super::{Function, function};
use crate::{Arg, Call};

// MindSpore raises `ValueError` for such a file, whatever is wrong with it.
pub const FUNCTIONS: &[Function] = &[
    function("read_strategy_file", "path", |c| {
        let read = graph::read_strategies(c.session.runtime(), Path::new(c.text(0)?));
        let file = read.map_err(|error| error.with_kind(ErrorKind::Value))?;
        Ok(Arg::Text(file.to_json().to_string()))
    }),
    function("read_group_file", "path", |c| {
        replicas(c).map_err(|error| error.with_kind(ErrorKind::Value))
    }),
];

pub fn settings(runtime: &Runtime, settings: &Json) -> Feeding {
    let path = |key: &str| {
        let path = settings[key].as_str().filter(|path| !path.is_empty())?;
        Some(runtime.kept.names.keep(path.into()))
    };
    let cuts: Option<Vec<Vec<usize>>> =
        serde_json::from_value(settings["dataset_strategy"].clone()).ok();
    Feeding {
        dataset_cuts: cuts.map(|cuts| runtime.kept.dataset_cuts.keep(cuts.into())),
        counts_replicas: settings["loss_repeated_mean"] == false,
        strategies_from: path("strategy_ckpt_load_file"),
        strategies_to: path("strategy_ckpt_save_file"),
        groups_to: path("group_ckpt_save_file"),
    }
}

fn replicas(c: &Call) -> Result<Arg> {
    let path = c.text(0)?;
    let file = Groups::read(c.session.runtime().files().open(Path::new(path))?)
        .map_err(|cause| error!(Value, "'{path}' is no group file: {cause}"))?;
    Ok(Arg::List(
        file.replicas.into_iter().map(|rank| Arg::Scalar(i64::from(rank).into())).collect(),
    ))
}
