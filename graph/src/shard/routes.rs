//! Plans between layouts, with their costs, remembered because layers repeat.

use std::rc::Rc;

use devices::TensorType;
use devices::ranks::{Collective, Layout};
use rustc_hash::FxHashMap;

use super::local::held_dtype;
use super::planner;

pub struct Route {
    pub steps: Vec<Step>,
    /// The sum of the steps' bytes.
    pub bytes: u64,
}

pub struct Step {
    pub collective: Collective,
    /// The layout after the collective.
    pub layout: Layout,
    /// What one rank sends. For a direct exchange it is the most that one receives, which can be
    /// known without visiting every rank.
    pub bytes: u64,
}

#[derive(Default)]
pub struct Routes(FxHashMap<(TensorType, Layout, Layout), Rc<Route>>);

impl Routes {
    /// `ty` is the type of the whole tensor, and nothing is pending in `to`.
    pub fn between(&mut self, ty: &TensorType, from: &Layout, to: &Layout) -> Rc<Route> {
        let known = self.0.entry((ty.clone(), from.clone(), to.clone()));
        known.or_insert_with(|| Rc::new(Route::new(ty, from, to))).clone()
    }
}

impl Route {
    fn new(ty: &TensorType, from: &Layout, to: &Layout) -> Self {
        let mut steps: Vec<Step> = Vec::new();
        for planner::Step { collective, layout } in planner::plan(ty, from, to) {
            let before = steps.last().map_or(from, |step| &step.layout);
            let input = TensorType { dtype: held_dtype(ty.dtype, before), ..before.slice_type(ty) };
            let bytes = match collective {
                Collective::Exchange { .. } => layout.slice_type(ty).bytes(),
                _ => collective.bytes_sent(&input),
            };
            steps.push(Step { collective, layout, bytes: bytes as u64 });
        }
        Self { bytes: steps.iter().map(|step| step.bytes).sum(), steps }
    }
}
