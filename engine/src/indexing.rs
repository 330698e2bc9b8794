//! `tensor[index]`, by NumPy's rules.
//!
//! Ints, slices, `None` and `...` make a view. Tensors, lists and masks then pick from that view.

use devices::{Binary, DType, Result, Scalar, Shape, ShapeText, TensorType, bail};
use eager::{Session, Tensor, Value};
use ops::{Builder, Gather, Reshape, Scatter, Slice, Span, Transpose, Typed, WrapIndices, shapes};

use crate::functions::finding::true_positions;
use crate::{Arg, construct, from_arg};

enum Item {
    Int(i64),
    Slice([Option<i64>; 3]),
    /// An added axis of this size.
    New(usize),
    /// It adds an axis, and picks the one element of that or none.
    Flag(bool),
    Ellipsis,
    Indices(Value),
    /// Indices from a list, which can be checked before anything runs.
    Listed(Value),
    Mask(Tensor),
}

/// A view, and the indices that pick from some of its axes.
struct Selection {
    view: Tensor,
    picks: Vec<(usize, Value)>,
    /// Whether the picking items stood together. If not, their axes go first in the result.
    adjacent: bool,
}

/// The view with the picked axes merged into one, and indices into that axis.
struct Merged {
    order: Transpose,
    table: Value,
    axis: usize,
    indices: Value,
}

pub fn get_item(session: &Session, tensor: &Tensor, index: &Arg) -> Result<Tensor> {
    let selection = select(session, tensor, parse(session, index)?)?;
    if selection.picks.is_empty() {
        return Ok(selection.view);
    }
    let Merged { table, axis, indices, .. } = selection.merge(session)?;
    session.wrap(session.apply(Gather { axis }, &[&table, &indices])?)
}

pub fn set_item(session: &Session, tensor: &Tensor, index: &Arg, new: &Arg) -> Result<()> {
    let (items, ty) = (parse(session, index)?, tensor.ty());
    let new = construct::operand(session, new, Some(ty.dtype))?;
    if let ([Item::Mask(mask)], 1) = (&items[..], new.ty().count()) {
        // A select has a shape that does not depend on the mask, so it can be traced.
        let mut shape = mask.ty().shape;
        check_mask(&shape, &ty.shape, 0)?;
        shape.resize(ty.rank(), 1);
        let mask = session.reshape(&session.read(mask)?, &shape)?;
        let chosen = session.select(&mask, &session.reshape(&new, &[])?, &session.read(tensor)?)?;
        return session.write(tensor, &chosen);
    }
    let selection = select(session, tensor, items)?;
    if selection.picks.is_empty() {
        let new = without_spare_axes(session, &new, selection.view.ty().rank())?;
        return session.write(&selection.view, &new);
    }
    let Merged { order, table, axis, indices } = selection.merge(session)?;
    let picked: Shape = shapes::spliced(table.shape(), axis, indices.shape());
    let new = without_spare_axes(session, &new, picked.len())?;
    shapes::check_broadcasts_to(new.shape(), &picked)?;
    let updates = session.broadcast(&new, &picked)?;
    let table = session.apply(Scatter { axis, add: false }, &[&table, &indices, &updates])?;
    let shape = selection.view.ty().shape;
    let ordered =
        session.reshape(&table, &order.order.iter().map(|&axis| shape[axis]).collect::<Shape>())?;
    session.write(&selection.view, &session.transpose(&ordered, &order.inverse().order)?)
}

/// Drops leading axes of size one, down to `rank` axes.
fn without_spare_axes(session: &Session, value: &Value, rank: usize) -> Result<Value> {
    let spare =
        value.shape()[..value.rank().saturating_sub(rank)].iter().take_while(|&&size| size == 1);
    session.reshape(value, &value.shape()[spare.count()..])
}

fn parse(session: &Session, index: &Arg) -> Result<Vec<Item>> {
    let item = |arg: &Arg| {
        Ok(match arg {
            Arg::None => Item::New(1),
            Arg::Ellipsis => Item::Ellipsis,
            Arg::Slice(bounds) => Item::Slice(**bounds),
            Arg::Scalar(Scalar::Bool(flag)) => Item::Flag(*flag),
            Arg::Scalar(Scalar::Int(int)) => Item::Int(*int),
            Arg::Tensor(_) | Arg::List(_) => {
                let is_empty = matches!(arg, Arg::List(items) if items.is_empty());
                let tensor = from_arg(session, arg, is_empty.then_some(DType::Int64))?;
                match tensor.ty().dtype {
                    DType::Bool => Item::Mask(tensor),
                    dtype if dtype.is_integer() && construct::weak_dtype(arg).is_some() => {
                        Item::Listed(session.read(&tensor)?)
                    }
                    dtype if dtype.is_integer() => Item::Indices(session.read(&tensor)?),
                    dtype => bail!(Index, "indices must be integers or booleans, not {dtype}"),
                }
            }
            Arg::Scalar(Scalar::UInt(int)) => bail!(Index, "index {int} is out of range"),
            other => bail!(Index, "{} is not an index", other.kind()),
        })
    };
    index.items().iter().map(item).collect()
}

fn select(session: &Session, tensor: &Tensor, mut items: Vec<Item>) -> Result<Selection> {
    let shape = tensor.ty().shape;
    let axes_taken = |item: &Item| match item {
        Item::New(_) | Item::Flag(_) | Item::Ellipsis => 0,
        Item::Mask(mask) => mask.ty().rank(),
        _ => 1,
    };
    let taken: usize = items.iter().map(axes_taken).sum();
    if taken > shape.len() {
        bail!(Index, "{taken} indices are too many for a tensor of shape {}", ShapeText(&shape));
    }
    let picks = |item: &Item| !matches!(item, Item::New(_) | Item::Slice(_) | Item::Ellipsis);
    let picking = items.iter().filter(|item| picks(item)).count();
    for item in &mut items {
        let flag = match item {
            Item::Flag(flag) => *flag,
            Item::Mask(mask) if mask.ty().rank() == 0 => session.item(mask)?.to_bool(),
            _ => continue,
        };
        // Alone, it needs no copy.
        *item = if picking == 1 { Item::New(flag.into()) } else { Item::Flag(flag) };
    }
    let runs = items.chunk_by(|a, b| picks(a) == picks(b)).filter(|run| picks(&run[0])).count();
    match items.iter().filter(|item| matches!(item, Item::Ellipsis)).count() {
        0 => items.push(Item::Ellipsis),
        1 => {}
        _ => bail!(Index, "an index can hold only one ellipsis"),
    }
    let mut cursor =
        Cursor { shape: &shape, spans: Vec::new(), kept: Shape::new(), picks: Vec::new() };
    for item in items {
        cursor.take(session, item, shape.len() - taken)?;
    }
    let view = cursor.view(session, tensor)?;
    Ok(Selection { view, picks: cursor.picks, adjacent: runs <= 1 })
}

/// Walks along a tensor's axes.
struct Cursor<'a> {
    shape: &'a [usize],
    /// One for each axis that has been passed.
    spans: Vec<Span>,
    /// The view's shape so far.
    kept: Shape,
    picks: Vec<(usize, Value)>,
}

impl Cursor<'_> {
    fn take(&mut self, session: &Session, item: Item, unnamed_axes: usize) -> Result<()> {
        let axis = self.spans.len();
        match item {
            Item::New(size) => self.kept.push(size),
            Item::Ellipsis => (0..unnamed_axes).for_each(|_| self.keep_whole()),
            Item::Slice(bounds) => {
                self.spans.push(span(bounds, self.shape[axis])?);
                self.kept.push(self.spans[axis].count);
            }
            Item::Int(index) => self.spans.push(Span::of(self.wrap(index)?, 1)),
            Item::Indices(indices) => self.pick(indices),
            Item::Listed(indices) => {
                let listed = session.whole(&indices)?;
                listed.scalars().try_for_each(|index| self.wrap(index.to_i64()).map(drop))?;
                self.pick(indices);
            }
            Item::Flag(flag) => {
                let first = session.scalar(0.into(), DType::Int64)?;
                self.picks.push((self.kept.len(), session.broadcast(&first, &[flag.into()])?));
                self.kept.push(1);
            }
            Item::Mask(mask) => {
                check_mask(&mask.ty().shape, self.shape, axis)?;
                let columns = true_positions(session, &session.read(&mask)?)?;
                columns.into_iter().for_each(|column| self.pick(column));
            }
        }
        Ok(())
    }

    /// Counts `index` from the start of the next axis.
    fn wrap(&self, index: i64) -> Result<usize> {
        let (axis, shape) = (self.spans.len(), ShapeText(self.shape));
        let size = self.shape[axis] as i64;
        if !(-size..size).contains(&index) {
            bail!(Index, "index {index} is out of range for axis {axis} of shape {shape}");
        }
        Ok(index.rem_euclid(size) as usize)
    }

    fn keep_whole(&mut self) {
        let size = self.shape[self.spans.len()];
        self.spans.push(Span::of(0, size));
        self.kept.push(size);
    }

    fn pick(&mut self, indices: Value) {
        self.picks.push((self.kept.len(), indices));
        self.keep_whole();
    }

    fn view(&self, session: &Session, tensor: &Tensor) -> Result<Tensor> {
        let mut view = tensor.clone();
        let is_all =
            self.spans.iter().zip(self.shape).all(|(span, &size)| *span == Span::of(0, size));
        // The tensor itself would let a paused gradient through.
        if !is_all || session.is_paused() {
            view = session.view(&view, Slice { spans: self.spans[..].into() })?;
        }
        if view.ty().shape == self.kept {
            return Ok(view);
        }
        // An index of `False` adds an empty axis, which a reshape cannot.
        let nonempty: Shape = self.kept.iter().map(|&size| size.max(1)).collect();
        if view.ty().count() > 0 && nonempty != self.kept {
            view = session.view(&view, Reshape { shape: nonempty })?;
            return session.view(
                &view,
                Slice { spans: self.kept.iter().map(|&size| Span::of(0, size)).collect() },
            );
        }
        session.view(&view, Reshape { shape: self.kept.clone() })
    }
}

/// Python's meaning of `start:stop:step` on an axis of `size`.
pub(crate) fn span([start, stop, step]: [Option<i64>; 3], size: usize) -> Result<Span> {
    let (size, step) = (size as i128, i128::from(step.unwrap_or(1)));
    if step == 0 {
        bail!(Value, "a slice's step cannot be zero");
    }
    let (low, high) = if step > 0 { (0, size) } else { (-1, size - 1) };
    let clamp =
        |bound: i64| (i128::from(bound) + if bound < 0 { size } else { 0 }).clamp(low, high);
    let (first, last) = if step > 0 { (low, high) } else { (high, low) };
    let (start, stop) = (start.map_or(first, clamp), stop.map_or(last, clamp));
    let count = ((stop - start + step - step.signum()) / step).max(0);
    let (start, step) = (if count == 0 { 0 } else { start }, if count > 1 { step } else { 1 });
    Ok(Span { start: start as usize, count: count as usize, step: step as isize })
}

fn check_mask(mask: &[usize], shape: &[usize], axis: usize) -> Result<()> {
    if shape.get(axis..axis + mask.len()) != Some(mask) {
        let (mask, shape) = (ShapeText(mask), ShapeText(shape));
        bail!(Value, "a mask of shape {mask} does not match shape {shape} from axis {axis}");
    }
    Ok(())
}

impl Selection {
    fn merge(&self, session: &Session) -> Result<Merged> {
        let view = session.read(&self.view)?;
        let picked: Vec<usize> = self.picks.iter().map(|(axis, _)| *axis).collect();
        let axis = if self.adjacent { picked[0] } else { 0 };
        let mut order: Shape = (0..view.rank()).filter(|axis| !picked.contains(axis)).collect();
        let mut merged: Shape = order.iter().map(|&axis| view.shape()[axis]).collect();
        order.insert_from_slice(axis, &picked);
        merged.insert(axis, picked.iter().map(|&axis| view.shape()[axis]).product());
        let table = session.reshape(&session.transpose(&view, &order)?, &merged)?;
        let mut flat: Option<Value> = None;
        for (axis, indices) in &self.picks {
            let size = view.shape()[*axis];
            let own = session.apply(WrapIndices { size, negatives: true }, &[indices])?;
            flat = Some(match flat {
                None => own,
                Some(outer) => {
                    check_together(outer.ty(), own.ty())?;
                    let size = session.scalar((size as i64).into(), DType::Int64)?;
                    session.add(&session.apply(Binary::Mul, &[&outer, &size])?, &own)?
                }
            });
        }
        Ok(Merged {
            order: Transpose { order },
            table,
            axis,
            indices: flat.expect("an axis is picked"),
        })
    }
}

fn check_together(a: &TensorType, b: &TensorType) -> Result<()> {
    if shapes::broadcast(&a.shape, &b.shape).is_err() {
        bail!(
            Index,
            "indices of shapes {} and {} do not broadcast",
            ShapeText(&a.shape),
            ShapeText(&b.shape)
        );
    }
    Ok(())
}
