//! Loading: from a file into new tensors, and from those into a network's parameters.

use std::path::Path;

use devices::{Device, ErrorKind, Result, error};
use eager::{Data, Session, Tensor};
use formats::checkpoint::Reader;
use ops::{Builder, Typed};

use super::{Content, Entry, Format, Interruptible, failed, stop_tracing};

/// The entries of a file whose names `keep` accepts. The data of the others is not read.
pub fn load(
    session: &Session,
    path: &Path,
    format: Format,
    check_crc: bool,
    keep: &mut dyn FnMut(&str) -> Result<bool>,
) -> Result<Vec<Entry<Tensor>>> {
    stop_tracing(session)?;
    let (runtime, failed) = (session.runtime(), failed("load", path));
    // MindSpore raises `ValueError` for a file that is not there.
    let file = runtime.files().open(path).map_err(|error| error.with_kind(ErrorKind::Value))?;
    let mut reader = Reader::open(Interruptible::new(file, runtime), format).map_err(&failed)?;
    if check_crc && !runtime.run_sized(usize::MAX, || reader.check_crc()).map_err(&failed)? {
        let path = path.display();
        runtime.host().note(&format!("'{path}' has no CRC, so its contents are not checked"));
    }
    let (listed, mut entries) = (reader.entries().to_vec(), Vec::new());
    let is_empty = listed.is_empty();
    for entry in listed {
        if !keep(&entry.name)? {
            continue;
        }
        let content = match reader.content(&entry).map_err(&failed)? {
            Content::Text(text) => Content::Text(text),
            Content::Tensor(ty) => {
                let array = session.machine().empty(&ty, Device::Cpu)?;
                // SAFETY: the array is new, so nothing else reaches the bytes that its type takes.
                let target =
                    unsafe { std::slice::from_raw_parts_mut(array.buffer().start(), ty.bytes()) };
                let read = || reader.read_into(&entry, target);
                runtime.run_sized(ty.count(), read).map_err(&failed)?;
                Content::Tensor(session.wrap(session.value(array))?)
            }
        };
        entries.push(Entry { name: entry.name, content });
    }
    if entries.is_empty() {
        let why = if is_empty { "it has no entries" } else { "the filter leaves no entry of it" };
        return Err(error!(Value, "cannot load '{}': {why}", path.display()));
    }
    Ok(entries)
}

/// Gives each target its source's elements, in its own type and shape and on its own device.
/// A target that is a process's share takes its own block of a source that is the whole.
/// All that can fail comes before the first write, so every target changes or none does.
pub fn restore(session: &Session, pairs: &[(Tensor, Tensor)]) -> Result<()> {
    let fitted = |(target, source): &(Tensor, Tensor)| {
        let (ty, device) = (target.ty(), target.device());
        let mut value = session.transfer(&session.read(source)?, device)?;
        if let Some((share, job)) = target.share_apart().zip(session.machine().job())
            && value.ty().count() != ty.count()
        {
            let (whole, rank) = (session.reshape(&value, &share.ty.shape)?, job.seat.rank);
            let own = session.block(&whole, &share.layout, rank % share.layout.ranks, device)?;
            value = session.value(own);
        }
        let value = session
            .on_device(device, || session.cast(&session.reshape(&value, &ty.shape)?, ty.dtype))?;
        session.read(&session.wrap(session.detach(&value))?)
    };
    let is_here =
        |(target, _): &&(Tensor, Tensor)| !matches!(target.peek().data(), Data::Elsewhere(_));
    let pairs: Vec<_> = pairs.iter().filter(is_here).collect();
    let values = pairs.iter().copied().map(fitted).collect::<Result<Vec<_>>>()?;
    pairs.iter().zip(&values).try_for_each(|((target, _), value)| session.renew(target, value))
}
