//! A tensor's `repr`, in MindSpore's layout.

use devices::{Array, DType, Device, Result, Scalar};
use eager::{Data, Session, Tensor};

use crate::members::PRINTING;

/// A vector of more elements than this is shortened.
const LONGEST_VECTOR: usize = 1000;
/// How many items stand at each end of a shortened axis.
const EDGE_ITEMS: usize = 3;

pub fn describe(session: &Session, tensor: &Tensor) -> Result<String> {
    let (ty, device) = (tensor.ty(), tensor.device());
    let place = if device == Device::Cpu { String::new() } else { format!(" device={device},") };
    let never_ran = !session.is_tracing() && matches!(tensor.peek().data(), Data::Traced(_));
    let value = match never_ran {
        true => "<never computed>".into(),
        false => elements(&session.fetch(tensor, PRINTING)?),
    };
    let gap = if ty.rank() > 1 { '\n' } else { ' ' };
    Ok(format!("Tensor(shape={:?}, dtype={},{place} value={gap}{value})", ty.shape, ty.dtype))
}

fn elements(array: &Array) -> String {
    let count = array.geometry().count();
    match array.shape() {
        _ if count == 0 => String::new(),
        [] => single(array.get(0)),
        shape => {
            let limit = if shape.len() == 1 { LONGEST_VECTOR } else { 2 * EDGE_ITEMS };
            let mut printer = Printer { array, limit, width: 0, text: String::new() };
            // The first pass finds the widest integer.
            printer.block(0, 0);
            printer.text.clear();
            printer.block(0, 0);
            printer.text
        }
    }
}

struct Printer<'a> {
    array: &'a Array,
    limit: usize,
    width: usize,
    text: String,
}

impl Printer<'_> {
    /// Prints the items of `axis` in the block whose row-major number is `outer`.
    fn block(&mut self, axis: usize, outer: usize) {
        let (rank, size) = (self.array.shape().len(), self.array.shape()[axis]);
        let is_short = size > self.limit;
        let skipped = if is_short { EDGE_ITEMS..size - EDGE_ITEMS } else { size..size };
        let per_line = if self.array.dtype().is_integer() { 24 } else { 12 };
        let new_line = format!("\n{}", " ".repeat(axis + 1));
        self.text.push('[');
        for index in (0..skipped.start).chain(skipped.end..size) {
            let follows_gap = index == skipped.end;
            self.text += &match (axis + 1 == rank, follows_gap) {
                _ if index == 0 => String::new(),
                (true, true) => " ... ".into(),
                (true, false) if !is_short && index % per_line == 0 => ", \n ".into(),
                (true, false) => ", ".into(),
                (false, true) => format!(",{new_line}...{new_line}"),
                (false, false) => format!(",{new_line}"),
            };
            if axis + 1 == rank {
                self.element(self.array.get(outer * size + index));
            } else {
                self.block(axis + 1, outer * size + index);
            }
        }
        if rank == 1 && !is_short && size % per_line == 0 {
            self.text += "\n ";
        }
        self.text.push(']');
    }

    fn element(&mut self, number: Scalar) {
        let (text, width) = match number {
            Scalar::Bool(_) => (format!("{number:?}"), 5),
            Scalar::Float(real) => {
                let decimals = if matches!(self.array.dtype(), DType::Float16 | DType::BFloat16) {
                    4
                } else {
                    8
                };
                (scientific(real.0, decimals), decimals + 7)
            }
            _ => {
                let text = format!("{number:?}");
                self.width = self.width.max(text.len());
                (text, self.width)
            }
        };
        self.text += &format!("{text:>width$}");
    }
}

/// As C's `%e`.
fn scientific(number: f64, decimals: usize) -> String {
    let text = format!("{number:.decimals$e}").to_lowercase();
    match text
        .split_once('e')
        .and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)))
    {
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None => text,
    }
}

/// As C's `%g`, for a float.
fn single(number: Scalar) -> String {
    let Scalar::Float(real) = number else { return format!("{number:?}") };
    let text = scientific(real.0, 5);
    let Some((digits, power)) = text.split_once('e') else { return text };
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    match power.parse::<i32>() {
        Ok(power @ -4..6) => trimmed(&format!("{:.*}", (5 - power) as usize, real.0)),
        _ => format!("{}e{power}", trimmed(digits)),
    }
}
