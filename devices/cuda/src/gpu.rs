//! The accelerator itself: which GPU is used, and each request's way to its queue.

use std::sync::{Arc, OnceLock};
use std::{env, process, ptr};

use cudarc::driver::sys::CUcontext;
use devices::{Accelerator, Batch, Kernel, MemoryStats, Operand, Prepared, Result, bail, error};
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use smallvec::SmallVec;

use crate::Libraries;
use crate::cublas::Cublas;
use crate::driver::{Card, Driver, Entered, call};
use crate::memory::{Blocks, capacity_for};
use crate::nvrtc::Nvrtc;
use crate::queue::{Addresses, Queue};
use crate::replay::Replay;
use crate::routine::{BLOCK_ALIGNMENT, Signature};

/// In these, launchers give a process its place among those on its host.
const LOCAL_RANKS: [&str; 3] = ["MPI_LOCALRANKID", "OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"];

pub struct Gpu {
    toolkit: Arc<Toolkit>,
    cards: Vec<Card>,
    process: u32,
    records: bool,
    /// Locked while the context is made.
    choice: Mutex<Choice>,
    /// Made at the first use, since programs often name the GPU before they say which.
    context: OnceLock<Arc<Context>>,
}

/// What is fixed at the first use.
struct Choice {
    id: usize,
    tf32: Tf32,
}

/// Where float32 factors may be cut to ten bits of mantissa, which lets tensor cores take them.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tf32 {
    pub matmul: bool,
    pub convolution: bool,
}

pub(crate) struct Toolkit {
    pub libraries: Libraries,
    pub generations: &'static [u32],
    pub nvrtc: Arc<Nvrtc>,
    pub cublas: Arc<Cublas>,
}

pub(crate) struct Context {
    /// The device's primary context, which other libraries in the process share.
    handle: CUcontext,
    process: u32,
    /// Locked alone, or after the queue.
    blocks: Arc<Mutex<Blocks>>,
    queue: Mutex<Queue>,
}

// SAFETY: any thread may make a context current.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Gpu {
    /// Loads the driver, NVRTC and cuBLAS. An error says in a clause what is missing.
    pub fn find(libraries: Libraries) -> Result<Self, String> {
        let driver = Driver::load(&libraries)?;
        let cards = driver.cards()?;
        let generations = driver.generations(&cards);
        let nvrtc = Arc::new(Nvrtc::load(&libraries, generations)?);
        let cublas = Arc::new(Cublas::load(&libraries, generations)?);
        let local_rank = LOCAL_RANKS.iter().find_map(|name| env::var(name).ok()?.parse().ok());
        Ok(Self {
            toolkit: Arc::new(Toolkit { libraries, generations, nvrtc, cublas }),
            choice: Mutex::new(Choice {
                id: local_rank.unwrap_or(0usize) % cards.len(),
                tf32: Tf32::default(),
            }),
            cards,
            process: process::id(),
            records: !env::var("SPORELING_CUDA_GRAPHS").is_ok_and(|value| value == "0"),
            context: OnceLock::new(),
        })
    }

    pub fn libraries(&self) -> &Libraries {
        &self.toolkit.libraries
    }

    pub fn allow_tf32(&self, tf32: Tf32) -> Result<()> {
        let mut choice = self.choice.lock();
        if tf32 != choice.tf32 && self.context.get().is_some() {
            return Err(error!(Runtime, "the use of TF32 cannot change, since the GPU is in use")
                .with_help("set gpu_config before the first operator runs there"));
        }
        choice.tf32 = tf32;
        Ok(())
    }

    /// Which GPU is chosen, and how often kernels were compiled and graphs used.
    pub fn counts(&self) -> Result<Json> {
        let context = self.context()?;
        let id = self.choice.lock().id;
        context.with_queue(|Queue { modules, graphs, .. }| {
            Ok(json!({
                "device_id": id,
                "compiled": modules.compiled,
                "from_disk": modules.from_disk,
                "graphs_recorded": graphs.recorded,
                "graphs_replayed": graphs.replayed,
                "graphs_refused": graphs.refused,
            }))
        })
    }

    /// The chosen GPU.
    pub(crate) fn card(&self) -> &Card {
        &self.cards[self.choice.lock().id]
    }

    /// `None` also after a fork, where a lock may belong to a thread that no longer exists.
    fn used_context(&self) -> Option<&Context> {
        self.context.get().filter(|_| self.process == process::id()).map(|context| &**context)
    }

    pub(crate) fn context(&self) -> Result<&Arc<Context>> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        refuse_fork(self.process)?;
        let choice = self.choice.lock();
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let (card, mut handle, blocks) = (&self.cards[choice.id], ptr::null_mut(), Arc::default());
        // SAFETY: the first call writes a context, which is never released.
        let _entered = unsafe {
            call!(cuDevicePrimaryCtxRetain(&mut handle, card.handle))?;
            Entered::new(handle)?
        };
        let queue =
            Mutex::new(Queue::new(self.toolkit.clone(), card, choice.tf32, Arc::clone(&blocks))?);
        let context = Context { handle, process: self.process, blocks, queue };
        Ok(self.context.get_or_init(|| Arc::new(context)))
    }
}

fn refuse_fork(process: u32) -> Result<()> {
    if process == process::id() {
        return Ok(());
    }
    Err(error!(Runtime, "a forked process cannot use the GPU that its parent has asked for")
        .with_help("start it with multiprocessing's 'spawn' method, or keep its work on the CPU"))
}

impl Context {
    pub fn entered<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        refuse_fork(self.process)?;
        // SAFETY: the context is retained.
        let _entered = unsafe { Entered::new(self.handle) }?;
        work()
    }

    pub fn with_queue<T>(&self, work: impl FnOnce(&mut Queue) -> Result<T>) -> Result<T> {
        self.entered(|| work(&mut self.queue.lock()))
    }
}

impl Accelerator for Gpu {
    fn select(&self, id: usize) -> Result<()> {
        let (mut choice, count) = (self.choice.lock(), self.cards.len());
        if id >= count {
            bail!(
                Value,
                "device_id is {id}, but the last GPU that this process sees is {}",
                count - 1
            );
        }
        if id != choice.id && self.context.get().is_some() {
            return Err(error!(
                Runtime,
                "device_id cannot become {id}, since GPU {} is in use", choice.id
            )
            .with_help("a process uses one GPU; choose it before the first operator runs there"));
        }
        choice.id = id;
        Ok(())
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        let (context, capacity) = (self.context()?, capacity_for(bytes));
        refuse_fork(self.process)?;
        if let Some(address) = context.blocks.lock().reuse(capacity) {
            return Ok(address);
        }
        let address = context.with_queue(|queue| queue.allocate(capacity))?;
        context.blocks.lock().hand_out(capacity);
        Ok(address)
    }

    fn release(&self, address: u64, bytes: usize) {
        if let Some(context) = self.used_context() {
            context.blocks.lock().release(address, capacity_for(bytes));
        }
    }

    fn memory(&self) -> MemoryStats {
        let Some(context) = self.used_context() else { return MemoryStats::default() };
        let workspace = context.queue.lock().workspace_bytes();
        let stats = context.blocks.lock().stats;
        MemoryStats { cached: stats.cached + workspace, ..stats }
    }

    fn memory_left(&self) -> usize {
        let in_use = self.used_context().map_or(0, |context| context.blocks.lock().stats.in_use);
        self.card().memory.saturating_sub(in_use)
    }

    fn empty_cache(&self) {
        // If the GPU has failed, its next use says so.
        _ = self.used_context().map(|context| context.with_queue(Queue::empty_cache));
    }

    fn upload(&self, source: &[u8], target: u64) -> Result<()> {
        // SAFETY: the machine gives the address of a buffer with that many bytes.
        self.context()?.with_queue(|queue| unsafe { queue.staging.upload(source, target) })
    }

    fn download(&self, source: u64, target: &mut [u8]) -> Result<()> {
        // SAFETY: as in `upload`.
        self.context()?
            .with_queue(|queue| unsafe { queue.staging.download(source, target)?.finish() })
    }

    fn launch(&self, kernel: &Kernel, inputs: &[Operand], outputs: &[Operand]) -> Result<bool> {
        let address = |x: &Operand| x.remote().expect("the operands are on the GPU");
        let operands: SmallVec<[u64; 8]> = inputs.iter().chain(outputs).map(address).collect();
        let signature = Signature::of(kernel, inputs, outputs);
        self.context()?.with_queue(|queue| {
            let Some(routine) = queue.routine(signature)? else { return Ok(false) };
            let faults = usize::from(routine.can_fail);
            let fault = queue.workspace(faults * BLOCK_ALIGNMENT + routine.scratch_bytes)?;
            let scratch = fault + (faults * BLOCK_ALIGNMENT) as u64;
            // SAFETY: the routine was made for these operands, and the workspace has room.
            let found = unsafe {
                queue.clear_faults(fault, faults)?;
                queue.issue(&routine, &Addresses { operands: &operands, scratch, fault })?;
                queue.read_faults(fault, faults, |_| Ok(()))?
            };
            found.into_iter().try_for_each(cuda_source::check).map(|()| true)
        })
    }

    fn prepare(&self, batch: &Batch) -> Result<Option<Box<dyn Prepared>>> {
        let replay = Replay::new(self.context()?.clone(), batch, self.records)?;
        Ok(replay.map(|replay| Box::new(replay) as Box<dyn Prepared>))
    }

    fn synchronize(&self) -> Result<()> {
        self.used_context()
            .map_or(Ok(()), |context| context.with_queue(|queue| queue.synchronize()))
    }
}
