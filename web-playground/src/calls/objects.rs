//! Checkpoints, the dump, and glances at tensors.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use engine::binding::checkpoint::{self, Content, Entry, Merge, Part, Snapshot};
use engine::binding::dump::{self, Dump, Iteration, OutermostCall, Tolerance};
use engine::binding::members::{self, checkpoint_format};
use engine::binding::{Arg, Glance, Result, Scalar, Tensor};

use super::calls;
use crate::host::Lent;
use crate::unpack::FromArg;

calls! { |session|
    merge_of(tensor: Tensor) => Merge::of(session, &tensor)?.map(Arc::new);
    merge(merge: Arc<Merge>, tensor: Tensor) => merge.run(session, &tensor)?;
    merge_ranks(merge: Arc<Merge>) => merge.ranks().collect::<Vec<_>>();
    snapshot(path: PathBuf, format: String, entries: Vec<Entry<Part>>, for_later: bool) => {
        Rc::new(Snapshot::take(session, path, checkpoint_format(&format)?, entries, for_later)?)
    };
    write_snapshot(snapshot: Rc<Snapshot>, crc: bool) => snapshot.write(crc)?;
    read_checkpoint(keep: Lent, path: PathBuf, format: String, check_crc: bool) => {
        let (format, mut keep) = (checkpoint_format(&format)?, |name: &str| keep.call((name,)));
        let loaded = |Entry { name, content }| match content {
            Content::Tensor(tensor) => (name, Arg::Tensor(tensor)),
            Content::Text(text) => (name, Arg::Text(text)),
        };
        let entries = checkpoint::load(session, &path, format, check_crc, &mut keep)?;
        entries.into_iter().map(loaded).collect::<Vec<_>>()
    };
    restore(pairs: Vec<(Tensor, Tensor)>) => checkpoint::restore(session, &pairs)?;

    dump(path: PathBuf, diagnostic_path: Option<PathBuf>) => {
        Arc::new(Dump::open(session.runtime().clone(), &path, diagnostic_path.as_deref())?)
    };
    is_like(dump: Arc<Dump>, other: Arc<Dump>) => dump.is_like(&other);
    iterate(
        call: Lent, dump: Arc<Dump>, function: u64, is_eager: bool, inputs: Vec<(String, Tensor)>,
        device_id: usize
    ) => {
        let inputs = inputs.into_iter().map(|(name, tensor)| (name.into(), tensor)).collect();
        let facts = OutermostCall { function, is_eager, inputs, device_id };
        let iteration = Iteration::begin(dump, session, facts);
        let called = call.call::<Arg>(Vec::<()>::new());
        called.and(iteration.end(session))?
    };
    show_dump(path: PathBuf) => dump::show(session.runtime(), &path)?;
    diff_dumps(a: PathBuf, b: PathBuf, relative: f64, absolute: f64) => {
        let found = dump::diff(session.runtime(), &a, &b, Tolerance { relative, absolute })?;
        (found.is_clean, found.text)
    };

    glance(tensor: Tensor) => {
        Glance::of(session, &tensor)?.map(|glance| (Rc::new(glance), members::holders(&tensor)))
    };
    take(glance: Rc<Glance>, indices: Vec<usize>) => {
        indices.into_iter().map(|index| glance.get(index)).collect::<Result<Vec<_>>>()?
    };
    survey(glance: Rc<Glance>, limit: usize) => {
        let survey = glance.survey(session, limit)?;
        let range: Vec<_> = survey.range.into_iter().flat_map(<[Scalar; 2]>::from).collect();
        (range, survey.nans, survey.infinities, survey.positions)
    };
}

impl FromArg for Entry<Part> {
    fn from_arg(arg: Arg) -> Result<Self> {
        let (name, content) = FromArg::from_arg(arg)?;
        let content = match content {
            Arg::Text(text) => Content::Text(text),
            pair => Content::Tensor(match FromArg::from_arg(pair)? {
                (tensor, None) => Part::Own(tensor),
                (tensor, Some(merge)) => Part::Merged(tensor, merge),
            }),
        };
        Ok(Self { name, content })
    }
}
