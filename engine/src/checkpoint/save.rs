//! Saving, in two stages: a snapshot, which is nearly free, and the writing, on any thread.
//!
//! Values never change while two owners can see them, so holding them is the snapshot.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use devices::ranks::Sharded;
use devices::{Array, Device, Geometry, Result, Source, TensorType, bail};
use eager::{Data, Recipe, Runtime, Session, Tensor};
use formats::checkpoint::Elements;
use ops::Typed;

use super::merge::{Block, bands, window};
use super::{Content, Entry, Format, Interruptible, Merge, failed, held};

/// What is saved of a tensor.
pub enum Part {
    /// What rank `global_rank` holds: its slice, or all of a tensor that is not cut.
    Own(Tensor),
    Merged(Tensor, Arc<Merge>),
}

pub struct Snapshot {
    runtime: Arc<Runtime>,
    path: PathBuf,
    format: Format,
    entries: Vec<Entry<Saved>>,
    /// The line that asked for the save, which another thread could not tell.
    caller: Option<Source>,
}

struct Saved {
    runtime: Arc<Runtime>,
    holder: Holder,
}

enum Holder {
    Array(Array),
    Lazy(TensorType, Recipe),
    Slices(Arc<Sharded>, Arc<Merge>),
}

impl Snapshot {
    /// With `for_later`, memory that another library can change is copied now.
    pub fn take(
        session: &Session,
        path: PathBuf,
        format: Format,
        parts: Vec<Entry<Part>>,
        for_later: bool,
    ) -> Result<Self> {
        format.check(&parts).map_err(failed("save", &path))?;
        let runtime = session.runtime().clone();
        let mut entries = Vec::with_capacity(parts.len());
        for Entry { name, content } in parts {
            let content = match content {
                Content::Text(text) => Content::Text(text),
                Content::Tensor(part) => {
                    let holder = match Holder::of(session, &name, part)? {
                        Holder::Array(array) if for_later && array.buffer().is_shared() => {
                            Holder::Array(session.machine().duplicate(&array)?)
                        }
                        holder => holder,
                    };
                    Content::Tensor(Saved { runtime: runtime.clone(), holder })
                }
            };
            entries.push(Entry { name, content });
        }
        Ok(Self { caller: runtime.host().caller(), runtime, path, format, entries })
    }

    /// Replaces the file, whole or not at all. When this returns, the new one is on disk.
    pub fn write(&self, crc: bool) -> Result<()> {
        let Self { runtime, path, format, entries, caller } = self;
        let mut contents = |out: &mut dyn Write| {
            let mut out = Interruptible::new(out, runtime);
            format.write(&mut out, entries, crc).map_err(failed("write", path))
        };
        // Even a small file waits for the disk.
        let written =
            runtime.run_sized(usize::MAX, || runtime.files().write(path, true, &mut contents));
        written.map_err(|error| error.at(caller.as_ref()))
    }
}

impl Holder {
    fn of(session: &Session, name: &str, part: Part) -> Result<Self> {
        let value = match part {
            Part::Own(tensor) => held(session, &tensor)?,
            Part::Merged(tensor, merge) => {
                return Ok(Self::Slices(merge.slices_of(session, &tensor)?, merge));
            }
        };
        match value.data() {
            Data::Lazy(recipe) => Ok(Self::Lazy(value.ty().clone(), recipe.clone())),
            Data::Sharded(whole) if !whole.layout.is_replicated() => {
                let parallel = session.runtime().context().parallel;
                let own = if parallel.stages() > 1 { parallel.of_one_stage() } else { parallel };
                let (rank, ranks) = (own.global_rank, whole.layout.ranks);
                let Some(slice) = whole.slices.get(rank) else {
                    bail!(Runtime, "'{name}' is cut over {ranks} ranks, so rank {rank} has none");
                };
                Ok(Self::Array(slice.clone()))
            }
            _ => session.whole(&value).map(Self::Array),
        }
    }
}

impl Saved {
    /// A contiguous copy of one block, on the host.
    fn copy_of(&self, block: &Block) -> Result<Array> {
        let machine = self.runtime.machine();
        match &self.holder {
            Holder::Array(array) => {
                machine.copy_to(&array.view(window(array.geometry().clone(), block)), Device::Cpu)
            }
            Holder::Lazy(ty, recipe) => {
                let window = window(Geometry::contiguous(&ty.shape), block);
                recipe.make(machine, window, ty.dtype, Device::Cpu)
            }
            Holder::Slices(whole, merge) => merge.gather(machine, whole, block),
        }
    }
}

impl Elements for Saved {
    fn ty(&self) -> TensorType {
        match &self.holder {
            Holder::Array(array) => array.ty(),
            Holder::Lazy(ty, _) => ty.clone(),
            Holder::Slices(whole, _) => whole.ty.clone(),
        }
    }

    fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        if let Holder::Array(array) = &self.holder
            && let Some(bytes) = bytes_of(array)
        {
            return out.write_all(bytes);
        }
        bands(&self.ty()).try_for_each(|block| {
            let band = self.copy_of(&block).map_err(io::Error::other)?;
            out.write_all(bytes_of(&band).expect("a copy is contiguous, private and on the host"))
        })
    }
}

/// The elements, if they lie in order in host memory that stays as it is.
fn bytes_of(array: &Array) -> Option<&[u8]> {
    let (buffer, geometry) = (array.buffer(), array.geometry());
    if array.device() != Device::Cpu || !geometry.is_contiguous() || buffer.is_shared() {
        return None;
    }
    let start = buffer.start().wrapping_add(geometry.offset * array.dtype().size());
    // SAFETY: a contiguous view lies inside its buffer, which `array` keeps alive. Memory that is
    // not shared is overwritten or lent out only by its sole owner, and `array` is another.
    Some(unsafe { std::slice::from_raw_parts(start, array.ty().bytes()) })
}
