//! Plans between all layouts of a small tensor, checked step by step and by running them.

use std::collections::HashSet;

use devices::ranks::{Collective, Cut, Layout, MeshAxis, Pending, Sharded, run_counted};
use devices::{Array, DType, Device, Machine, Reduction, TensorType};

use super::{Step, plan};
use crate::shard::Routes;

/// Every layout of a tensor of `shape`, with and without `pending`, in a fixed order.
fn layouts(ranks: usize, shape: &[usize], pending: Option<Reduction>) -> Vec<Layout> {
    let axes = (1..ranks).flat_map(|stride| [2, 3].map(|size| MeshAxis { stride, size }));
    let cuts: Vec<Cut> = axes.map(Cut::along).collect();
    let mut all = vec![Layout::replicated(ranks, shape.len())];
    let (mut seen, mut next) = (HashSet::new(), 0);
    while let Some(layout) = all.get(next).cloned() {
        for (cut, place) in cuts.iter().flat_map(|cut| (0..=shape.len()).map(move |at| (cut, at))) {
            let mut finer = layout.clone();
            if let Some(major) = finer.cuts.get_mut(place) {
                *major = major.then(cut);
            } else if let Some(reduction) = pending {
                finer.pending = Pending::new(reduction, pending_axes(&layout).then(cut));
            } else {
                continue;
            }
            if finer.check(shape).is_ok() && seen.insert(finer.clone()) {
                all.push(finer);
            }
        }
        next += 1;
    }
    all
}

fn pending_axes(layout: &Layout) -> Cut {
    layout.pending.clone().map(|pending| pending.over).unwrap_or_default()
}

/// Square shapes admit every layout; the others leave some dimensions without room.
const WORLDS: [(usize, [usize; 3]); 5] =
    [(8, [8, 8, 8]), (8, [2, 8, 4]), (6, [6, 6, 6]), (12, [12, 12, 12]), (12, [3, 4, 6])];

fn pairs(ranks: usize, shape: &[usize], reduction: Reduction) -> Vec<(Layout, Layout)> {
    let targets = layouts(ranks, shape, None);
    let with_targets = |from: Layout| targets.iter().map(move |to| (from.clone(), to.clone()));
    layouts(ranks, shape, Some(reduction)).into_iter().flat_map(with_targets).collect()
}

#[test]
fn every_plan_arrives_without_a_larger_slice_on_the_way() {
    // Up to three of three axes, ordered within three dimensions: 1 + 3·3 + 3·12 + 60.
    assert_eq!(layouts(8, &[8, 8, 8], None).len(), 106);
    for (ranks, shape) in WORLDS {
        let ty = TensorType::new(&shape, DType::Float32);
        for (from, to) in pairs(ranks, &shape, Reduction::Sum) {
            let mut slice = from.slice_type(&ty);
            let limit = slice.bytes().max(to.slice_type(&ty).bytes());
            let steps = plan(&ty, &from, &to);
            assert_eq!(steps.last().map_or(&from, |step| &step.layout), &to);
            for Step { collective, layout } in &steps {
                layout.check(&shape).unwrap();
                assert!(collective.bytes_sent(&slice) > 0 || collective.kind() == "Slice");
                slice = collective.output_type(&slice).unwrap();
                assert_eq!(slice, layout.slice_type(&ty), "{from} to {to}: {collective}");
                assert!(slice.bytes() <= limit, "{from} to {to} passes through {layout}");
            }
        }
    }
}

/// Slices under `layout` of random partial results, and the whole that they reduce to.
fn random_slices(machine: &Machine, layout: &Layout, shape: &[usize]) -> (Vec<Array>, Array) {
    let (over, mut rng) = (pending_axes(layout), fastrand::Rng::with_seed(1));
    let draw = |_| (0..shape.iter().product()).map(|_| rng.i32(-9999..9999)).collect();
    let parts: Vec<Vec<i32>> = (0..over.count()).map(draw).collect();
    let reduce = |at: usize| {
        let values = parts.iter().map(|part| part[at]);
        match layout.pending.as_ref().map(|pending| pending.reduction) {
            Some(Reduction::Max) => values.max().unwrap(),
            _ => values.sum(),
        }
    };
    let whole: Vec<i32> = (0..parts[0].len()).map(reduce).collect();
    let slice = |rank| {
        let part = machine.array(shape, &parts[over.index(rank)]).unwrap();
        machine.duplicate(&part.view(layout.window(shape, rank))).unwrap()
    };
    ((0..layout.ranks).map(slice).collect(), machine.array(shape, &whole).unwrap())
}

fn run_and_compare(machine: &Machine, shape: &[usize], from: &Layout, to: &Layout) {
    let (mut slices, whole) = random_slices(machine, from, shape);
    let limit = slices[0].ty().bytes().max(to.slice_type(&whole.ty()).bytes());
    for Step { collective, .. } in plan(&whole.ty(), from, to) {
        let predicted = collective.bytes_sent(&slices[0].ty());
        let before = machine.memory(Device::Cpu).requests;
        let (outputs, sent) = run_counted(machine, &collective, &slices).unwrap();
        assert_eq!(sent.into_iter().max(), Some(predicted), "{collective}");
        // Messages are views, so the outputs are the only buffers.
        let buffers = machine.memory(Device::Cpu).requests - before;
        assert!(buffers <= from.ranks && outputs[0].ty().bytes() <= limit, "{collective}");
        slices = outputs;
    }
    let expected = Sharded::split(machine, &whole, to.clone()).unwrap().slices;
    for (slice, expected) in slices.iter().zip(&expected) {
        assert!(slice.scalars().eq(expected.scalars()), "{from} to {to}");
    }
}

#[test]
fn plans_give_the_slices_of_a_direct_split_and_send_the_predicted_bytes() {
    let (machine, mut rng) = (Machine::new(1, usize::MAX), fastrand::Rng::with_seed(0));
    for (ranks, shape) in WORLDS {
        for reduction in [Reduction::Sum, Reduction::Max] {
            for (from, to) in rng.choose_multiple(pairs(ranks, &shape, reduction), 500) {
                run_and_compare(&machine, &shape, &from, &to);
            }
        }
    }
}

#[test]
fn every_pair_on_eight_ranks_runs_with_no_buffer_larger_than_its_slices() {
    let (machine, shape) = (Machine::new(1, usize::MAX), [8, 8, 8]);
    machine.empty(&TensorType::new(&[64], DType::Int32), Device::Cpu).unwrap();
    assert_eq!(machine.memory(Device::Cpu).requests, 1, "the smallest slice must be counted");
    for (from, to) in pairs(8, &shape, Reduction::Sum) {
        run_and_compare(&machine, &shape, &from, &to);
    }
}

#[test]
fn a_route_is_priced_without_visiting_the_ranks_and_only_once() {
    let (ranks, ty) = (3 << 28, TensorType::new(&[12, 12], DType::Float32));
    let (from, to) = (parse(ranks, "[2@3, 3@1]"), parse(ranks, "[3@4, 4@1]"));
    let mut routes = Routes::default();
    let route = routes.between(&ty, &from, &to);
    assert_eq!(route.bytes, 4 * 3 * 4);
    assert!(std::rc::Rc::ptr_eq(&route, &routes.between(&ty, &from, &to)));
}

/// Reads a layout as it is displayed.
fn parse(ranks: usize, text: &str) -> Layout {
    let axis = |text: &str| {
        let (size, stride) = text.split_once('@')?;
        Some(MeshAxis { stride: stride.parse().unwrap(), size: size.parse().unwrap() })
    };
    let cut = |text: &str| text.split('*').filter_map(axis).collect::<Cut>();
    let (cuts, pending) = text[1..].split_once(']').unwrap();
    let pending = Pending::new(Reduction::Sum, cut(pending.trim_start_matches(" sum ")));
    Layout { ranks, cuts: cuts.split(", ").map(cut).collect(), pending }
}

#[test]
fn well_known_changes_take_the_cheapest_collectives() {
    let cases = [
        (8, "[8@1, -]", "[8@1, -]", ""),
        (8, "[-, -]", "[2@4, 4@1]", "Slice Slice"),
        (8, "[2@4, -]", "[8@1, -]", "Slice"),
        (8, "[8@1, -]", "[2@4, -]", "AllGather"),
        (8, "[8@1, -]", "[-, 8@1]", "AllToAll"),
        (8, "[4@2, -]", "[-, 8@1]", "Slice AllToAll"),
        (8, "[2@4, 4@1]", "[8@1, -]", "AllToAll"),
        (8, "[2@4, -]", "[-, 4@1]", "Slice AllGather"),
        (8, "[2@4, -]", "[2@1, -]", "Permute"),
        (8, "[-, -] sum 8@1", "[-, -]", "AllReduce"),
        (8, "[-, -] sum 8@1", "[8@1, -]", "ReduceScatter"),
        (8, "[-, -] sum 8@1", "[2@4, -]", "ReduceScatter AllReduce"),
        (8, "[-, -] sum 4@1", "[-, 2@4]", "Slice AllReduce"),
        (8, "[2@4, -] sum 4@1", "[-, -]", "AllReduce AllGather"),
        (8, "[2@4, -] sum 4@1", "[4@1*2@4, -]", "ReduceScatter Permute"),
        (6, "[2@3, 3@1]", "[2@1, 3@2]", "Permute"),
        (6, "[2@3, 3@1]", "[3@2, 2@1]", "AllToAll"),
        (1 << 40, "[1024@1, -] sum 8@1024", "[8@1024, 1024@1]", "AllToAll ReduceScatter"),
    ];
    let ty = TensorType::new(&[3072, 3072], DType::Float32);
    for (ranks, from, to, expected) in cases {
        let steps = plan(&ty, &parse(ranks, from), &parse(ranks, to));
        let kinds: Vec<_> = steps.iter().map(|step| step.collective.kind()).collect();
        assert_eq!(kinds.join(" "), expected, "{from} to {to}");
        assert_eq!(parse(ranks, from).to_string(), from);
    }
}

#[test]
fn a_direct_exchange_serves_any_pair_and_spreads_its_load() {
    let machine = Machine::new(1, usize::MAX);
    for (ranks, shape) in [(8, [8, 8]), (12, [12, 12])] {
        let all = layouts(ranks, &shape, None);
        for (from, to) in all.iter().flat_map(|from| all.iter().map(move |to| (from, to))) {
            let (slices, whole) = random_slices(&machine, from, &shape);
            let exchange = Collective::Exchange { from: from.clone(), to: to.clone() };
            let (outputs, sent) = run_counted(&machine, &exchange, &slices).unwrap();
            let most = sent.into_iter().max().unwrap();
            assert_eq!(most, exchange.bytes_sent(&slices[0].ty()), "{exchange}");
            // A fair share is one output, and whole pieces can add up to one input to that.
            let limit = outputs[0].ty().bytes() + slices[0].ty().bytes();
            assert!(most <= limit, "{exchange} makes one rank send {most} bytes");
            for (rank, output) in outputs.iter().enumerate() {
                let expected = whole.view(to.window(&shape, rank));
                assert!(output.scalars().eq(expected.scalars()), "{exchange}");
            }
        }
    }
}
