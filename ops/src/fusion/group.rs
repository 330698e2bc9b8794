//! Decides which parts share a kernel, in one sweep.
//!
//! Invariant: a group is open only while nothing outside it has read one of its values. So no path
//! leaves a group and comes back, and any two open groups can become one.

use devices::Device;
use devices::region::Extent;
use smallvec::SmallVec;

use super::role::{Role, run_length};
use super::{Listing, Part};
use crate::Op;

/// Bounds a region's registers, and the cost of merging two groups.
const MOST_KERNELS: usize = 48;
/// Bounds the tensors that stay alive only because a region has not run yet.
const MOST_HELD: usize = 6;
/// How many other parts a group may wait through, if waiting keeps more memory alive.
const PATIENCE: usize = 24;
/// A table of this many elements leaves the cache between two kernels.
const LEAST_EVICTED: usize = 1 << 19;

#[derive(Default)]
pub struct Group {
    /// In order, once the sweep is over. Reshapes of its values are among them.
    pub members: Vec<usize>,
    /// How many members are not reshapes, and the last of those.
    pub kernels: usize,
    pub position: usize,
    /// The elements in its table, and in a row if a reduction has fixed that.
    pub count: usize,
    pub length: Option<usize>,
    /// The computed values of full size that it reads.
    held: SmallVec<[usize; MOST_HELD]>,
    device: Device,
    is_closed: bool,
    /// Whether it has a head or an optimizer, beside which there can be no head.
    is_led: bool,
}

pub struct Grouping<'a> {
    listing: &'a Listing<'a>,
    pub groups: Vec<Group>,
    /// By part.
    pub group_of: Vec<Option<usize>>,
    /// These two are by value.
    extents: Vec<Extent>,
    last_readers: Vec<Option<usize>>,
}

impl<'a> Grouping<'a> {
    pub fn of(listing: &'a Listing<'a>) -> Self {
        let (parts, values) = (listing.parts.len(), listing.types.len());
        let mut grouping = Self {
            listing,
            groups: Vec::new(),
            group_of: vec![None; parts],
            extents: vec![Extent::Element; values],
            last_readers: vec![None; values],
        };
        listing.parts.iter().enumerate().for_each(|(at, part)| grouping.visit(at, part));
        grouping.attach_heads();
        grouping.groups.iter_mut().for_each(|group| group.members.sort_unstable());
        grouping
    }

    fn open(&self, part: Option<usize>) -> Option<usize> {
        self.group_of[part?].filter(|&group| !self.groups[group].is_closed)
    }

    fn open_maker(&self, value: usize) -> Option<usize> {
        self.open(self.listing.producers[value])
    }

    fn close_maker(&mut self, value: usize) {
        if let Some(group) = self.open_maker(value) {
            self.groups[group].is_closed = true;
        }
    }

    fn visit(&mut self, position: usize, part: &Part) {
        if let Op::Reshape(_) = part.op {
            self.group_of[position] = self.open_maker(part.inputs[0]);
            self.extents[part.outputs[0]] = self.extents[part.inputs[0]];
            return self.group_of[position]
                .into_iter()
                .for_each(|group| self.groups[group].members.push(position));
        }
        let Some(role) = Role::of(self.listing, part) else {
            return part.inputs.iter().for_each(|&value| self.close_maker(value));
        };
        for &value in part.inputs {
            if self.open_maker(value).is_some_and(|at| !self.can_read(at, part, role, value)) {
                self.close_maker(value);
            }
        }
        let own = self.new_group(position, part, role);
        let mut offers: SmallVec<[usize; 3]> =
            part.inputs.iter().filter_map(|&value| self.open_maker(value)).collect();
        // The largest goes first, so that an operator on a number for each row joins those rows.
        offers.sort_by_key(|&group| (std::cmp::Reverse(self.groups[group].count), group));
        offers.dedup();
        if offers.is_empty() && role.length().is_some() {
            // A reduction may as well read its input while a neighbour has that in the cache.
            let reader = self.open(self.last_readers[part.inputs[0]]);
            let is_near = |&group: &usize| position - self.groups[group].position <= PATIENCE;
            if let Some(group) = reader.filter(is_near).filter(|&group| self.fits(own, group)) {
                self.absorb(own, group);
            }
        }
        for group in offers {
            if self.groups[own].kernels == 1 && self.agrees(own, group) {
                self.groups[own].count = self.groups[group].count;
            }
            if self.fits(own, group) {
                self.absorb(own, group);
            } else {
                self.groups[group].is_closed = true;
            }
        }
        self.finish(own, part, role);
    }

    /// Whether `part` could take `value` from the registers of the group that makes it.
    fn can_read(&self, group: usize, part: &Part, role: Role, value: usize) -> bool {
        let (types, group) = (self.listing.types, &self.groups[group]);
        let (x, y) = (&types[value], &types[part.outputs[0]]);
        match (self.extents[value], role) {
            (Extent::Element, Role::Map | Role::Update) => y.count() == group.count,
            // A total cannot follow a product, whose arithmetic hides the waits for memory.
            (Extent::Element, Role::Total(_)) => !self.could_follow_product(group),
            (Extent::Element, _) => true,
            (Extent::Row, Role::Map) if y.count() == group.count => {
                Some(run_length(&x.shape, &y.shape)) == group.length
            }
            (Extent::Row, Role::Map) => y.count() == x.count(),
            _ => false,
        }
    }

    /// Whether a large group only maps elements, of which some come from a recent matrix product.
    fn could_follow_product(&self, group: &Group) -> bool {
        let Listing { parts, producers, .. } = self.listing;
        let is_recent_product = |&value: &usize| {
            let source = |&part: &usize| {
                producers[*parts[part].inputs.first().filter(|_| self.listing.is_reshape(part))?]
            };
            std::iter::successors(producers[value], source)
                .last()
                .is_some_and(|part| matches!(parts[part].op, Op::MatMul(_)) && group.is_near(part))
        };
        group.count >= LEAST_EVICTED
            && group.length.is_none()
            && group.device != Device::Cuda
            && group.held.iter().any(is_recent_product)
    }

    fn new_group(&mut self, position: usize, part: &Part, role: Role) -> usize {
        let table = if role.length().is_some() { part.inputs[0] } else { part.outputs[0] };
        self.group_of[position] = Some(self.groups.len());
        self.groups.push(Group {
            members: vec![position],
            kernels: 1,
            position,
            count: self.listing.count(table),
            length: role.length(),
            device: part.device,
            is_led: role == Role::Update,
            ..Group::default()
        });
        self.groups.len() - 1
    }

    fn fits(&self, own: usize, other: usize) -> bool {
        self.groups[own].count == self.groups[other].count && self.agrees(own, other)
    }

    /// Whether the two could be one, if their tables had the same size.
    fn agrees(&self, own: usize, other: usize) -> bool {
        let (own, other) = (&self.groups[own], &self.groups[other]);
        let same_rows = own.length.zip(other.length).is_none_or(|(a, b)| a == b);
        own.device == other.device
            && same_rows
            && !(own.is_led && other.length.is_some())
            && own.kernels + other.kernels <= MOST_KERNELS
            && own.held.len() + other.held.len() < MOST_HELD
            && (other.held.len() <= 1 || own.position - other.position <= PATIENCE)
    }

    fn absorb(&mut self, own: usize, other: usize) {
        let Group { mut members, kernels, length, held, .. } =
            std::mem::take(&mut self.groups[other]);
        members.iter().for_each(|&member| self.group_of[member] = Some(own));
        let group = &mut self.groups[own];
        members.append(&mut group.members);
        group.members = members;
        group.kernels += kernels;
        group.length = group.length.or(length);
        held.into_iter().for_each(|value| group.hold(value));
    }

    fn finish(&mut self, own: usize, part: &Part, role: Role) {
        let (listing, group) = (self.listing, &mut self.groups[own]);
        for &value in part.inputs {
            let producer = listing.producers[value];
            if listing.count(value) != group.count || listing.constant(value).is_some() {
                continue;
            }
            self.last_readers[value] = Some(group.position);
            if producer.is_some_and(|producer| self.group_of[producer] != Some(own)) {
                group.hold(value);
            }
        }
        group.is_closed = role == Role::Update;
        self.extents[part.outputs[0]] = match role {
            Role::Total(_) => Extent::Total,
            _ if listing.count(part.outputs[0]) == group.count => Extent::Element,
            _ => Extent::Row,
        };
    }

    /// Moves each product into the group that reads it first, if that group only maps elements.
    fn attach_heads(&mut self) {
        let Listing { parts, types, .. } = self.listing;
        // Each product, then the parts that read it or a reshape of it.
        let mut families: Vec<Vec<usize>> = Vec::new();
        let mut family_of: Vec<Option<usize>> = vec![None; types.len()];
        for (position, part) in parts.iter().enumerate() {
            for family in part.inputs.iter().filter_map(|&value| family_of[value]) {
                families[family].push(position);
            }
            match part.op {
                Op::Reshape(_) => family_of[part.outputs[0]] = family_of[part.inputs[0]],
                Op::MatMul(_) | Op::Convolution(_) => {
                    family_of[part.outputs[0]] = Some(families.len());
                    families.push(vec![position]);
                }
                _ => {}
            }
        }
        for family in families {
            let (product, others) = (family[0], family[1..].iter().copied());
            let (reshapes, readers): (Vec<_>, Vec<_>) =
                others.partition(|&part| self.listing.is_reshape(part));
            let runs_at = |&part: &usize| {
                let group = self.group_of[part].map(|group| &self.groups[group]);
                group.map_or(part, |group| group.position)
            };
            let first = readers.iter().copied().min_by_key(runs_at);
            let Some(own) = first.and_then(|part| self.group_of[part]) else { continue };
            let group = &mut self.groups[own];
            if group.count == self.listing.count(parts[product].outputs[0])
                && group.device == parts[product].device
                && !group.is_led
                && group.length.is_none()
                && group.is_near(product)
            {
                (group.is_led, group.kernels) = (true, group.kernels + 1);
                for member in reshapes.into_iter().chain([product]) {
                    group.members.push(member);
                    self.group_of[member] = Some(own);
                }
            }
        }
    }
}

impl Group {
    /// Whether an earlier part could wait for this group.
    fn is_near(&self, part: usize) -> bool {
        self.position - part <= PATIENCE + self.members.len()
    }

    fn hold(&mut self, value: usize) {
        if !self.held.contains(&value) {
            self.held.push(value);
        }
    }
}
