//! Lets gradients share an all-reduce, since a small message costs mostly its latency.
//!
//! Each element is still added over the same ranks in the same order, so no value changes.

use devices::{Binary, Result};
use eager::Fusion;
use ops::{Concat, Op, Reshape, Slice, Span};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{makers, stage, summed_over};
use crate::Graph;
use crate::ir::{Id, Ids, Node};
use crate::micro::Levels;

/// A bucket is a copy, so by default only gradients below this size join one.
const SMALL_BYTES: u64 = 256 << 10;
const BUCKET_BYTES: u64 = 64 << 20;

/// Afterwards the nodes must be sorted again.
pub fn fuse(graph: &mut Graph, fusion: Fusion) -> Result<()> {
    let buckets = fill_buckets(graph, fusion);
    let mut waiting: Vec<_> = std::mem::take(&mut graph.nodes).into_iter().map(Some).collect();
    let mut take = |bucket: &Vec<usize>| {
        let members = bucket.iter().filter_map(|&at| waiting[at].take());
        (bucket[bucket.len() - 1], members.collect::<Vec<Node>>())
    };
    let buckets: FxHashMap<usize, Vec<Node>> = buckets.iter().map(&mut take).collect();
    for (position, node) in waiting.into_iter().enumerate() {
        graph.nodes.extend(node);
        buckets.get(&position).map_or(Ok(()), |members| emit_bucket(graph, members))?;
    }
    Ok(())
}

/// The all-reduces that finish `gradient`, by their positions.
pub fn reducers(graph: &Graph, makers: &[Option<usize>], gradient: Id) -> SmallVec<[usize; 2]> {
    let (mut found, mut sought): (_, Ids) = (SmallVec::new(), smallvec![gradient]);
    while let Some(id) = sought.pop() {
        let Some(position) = makers[id] else { continue };
        let node = &graph.nodes[position];
        match &node.op {
            _ if summed_over(node).is_some() => found.push(position),
            Op::Binary(Binary::Add) if node.inputs[0] != node.inputs[1] => {
                sought.extend_from_slice(&node.inputs)
            }
            Op::Binary(Binary::Mul | Binary::Div)
            | Op::Cast(_)
            | Op::Reshape(_)
            | Op::Transpose(_)
            | Op::Transfer(_) => sought.push(node.inputs[0]),
            _ => {}
        }
    }
    found
}

/// The positions of the all-reduces in each bucket that has several.
fn fill_buckets(graph: &Graph, fusion: Fusion) -> Vec<Vec<usize>> {
    let marked = |node: &Node| {
        if let Op::GradientOf(mark) = node.op { Some((mark.bucket, node.inputs[0])) } else { None }
    };
    if fusion == Fusion::Off {
        return Vec::new();
    }
    let (makers, levels) = (makers(graph), Levels::of(graph));
    let mut named = FxHashMap::default();
    for (bucket, gradient) in graph.nodes.iter().filter_map(marked) {
        named.extend(reducers(graph, &makers, gradient).into_iter().map(|at| (at, bucket)));
    }
    // An all-reduce cannot join one that it follows from, so each counts those before it.
    let mut generations = vec![0usize; graph.types.len()];
    let (mut open, mut buckets) = (FxHashMap::default(), Vec::<(u64, Vec<usize>)>::new());
    for (position, node) in graph.nodes.iter().enumerate() {
        let mut generation = node.inputs.iter().map(|&id| generations[id]).max().unwrap_or(0);
        if let Some(&name) = named.get(&position).filter(|_| !levels.nodes[position].is_loop()) {
            let ty = &graph.types[node.inputs[0]];
            let (bytes, room) = (ty.bytes() as u64, room(name, fusion, ty.bytes() as u64));
            if 0 < bytes && bytes < room {
                generation += 1;
                let key = (name, generation, stage(node), summed_over(node), ty.dtype, node.device);
                let at = open.entry(key).or_insert(buckets.len());
                if buckets.get(*at).is_none_or(|(filled, _)| filled + bytes > room) {
                    *at = buckets.len();
                    buckets.push((0, Vec::new()));
                }
                buckets[*at].0 += bytes;
                buckets[*at].1.push(position);
            }
        }
        node.outputs.iter().for_each(|&id| generations[id] = generation);
    }
    buckets.into_iter().map(|(_, members)| members).filter(|members| members.len() > 1).collect()
}

/// Whether a gradient of so many `bytes`, which names no bucket, may join one.
pub fn may_fuse(fusion: Fusion, bytes: u64) -> bool {
    fusion != Fusion::Off && bytes < room(None, fusion, bytes)
}

/// The size of the buckets that a gradient of so many `bytes` may join.
fn room(name: Option<usize>, fusion: Fusion, bytes: u64) -> u64 {
    match (name, fusion) {
        (Some(0), _) => 0,
        (Some(_), _) => u64::MAX,
        (None, Fusion::Size(room)) => room,
        (None, _) => {
            if bytes < SMALL_BYTES {
                BUCKET_BYTES
            } else {
                0
            }
        }
    }
}

fn emit_bucket(graph: &mut Graph, members: &[Node]) -> Result<()> {
    let last = &members[members.len() - 1];
    let mut flats = Vec::new();
    for member in members {
        let shape = smallvec![graph.types[member.inputs[0]].count()];
        flats.extend(graph.emit(Reshape { shape }.into(), &member.inputs, last)?);
    }
    let joined = graph.emit(Concat { axis: 0 }.into(), &flats, last)?;
    let (reduced, mut start) = (graph.emit(last.op.clone(), &joined, last)?, 0);
    for member in members {
        let ty = graph.types[member.outputs[0]].clone();
        let slice = Slice::along(&graph.types[reduced[0]].shape, 0, Span::of(start, ty.count()));
        start += ty.count();
        let flat = graph.emit(slice.into(), &reduced, last)?;
        let (op, origin) = (Reshape { shape: ty.shape }.into(), last.origin.clone());
        graph.nodes.push(Node::new(op, flat, member.outputs.clone(), last.device, origin));
    }
    Ok(())
}
