//! Covers a block with tiles, and packs what they read.

use super::pack::{self, BAND, LINE, PLACES, aligned};
use super::tile::{Ahead, ROWS, Strip};
use super::vector::Vector;
use crate::{Block, Matrix, Plan, Room, chunks};

/// With `PACKS`, the right matrix may have any strides. Without, its rows must be contiguous.
///
/// # Safety
/// As for any kernel of a plan, and the processor must have `V`.
pub unsafe fn multiply<V: Vector, const PACKS: bool>(plan: &Plan, block: &Block, room: &mut Room) {
    let ([a, b, out], room) = (block.matrices, &mut room.packed);
    let ([m, k], n, unit) = (a.shape, b.shape[1], V::SIZE as isize);
    let row_bytes = n.next_multiple_of(V::LANES) * V::SIZE;
    let panels = aligned(&mut room.panels, if PACKS { k * row_bytes } else { 0 });
    if PACKS && room.source.replace(b) != Some(b) {
        for terms in chunks(0..k, plan.run) {
            let to = panels.wrapping_add(terms.start * row_bytes);
            // SAFETY: the caller's promise, and there is a padded row for each term.
            unsafe { pack::panels::<V>(b.part(terms, 0..n), to) };
        }
    }
    // Each term would be on a cache line of its own, and those would compete for a few sets.
    let packs_band =
        PACKS && n > V::PANEL && a.strides[0] == unit && a.strides[1].unsigned_abs() > 2 * LINE;
    let strip_bytes = pack::strip_pitch(plan.run.min(k)) * V::SIZE;
    let band = aligned(&mut room.band, if packs_band { BAND / ROWS * strip_bytes } else { 0 });
    let mut ahead = Ahead { lines: &[], quota: 0 };
    if plan.looks_ahead {
        room.lines.clear();
        let beside = |&offset: &isize| Matrix { first: out.first.wrapping_offset(offset), ..out };
        let wanted =
            block.companions.iter().map(beside).chain(block.upcoming.into_iter().flatten());
        wanted.for_each(|x| list_lines(&x, unit, &mut room.lines));
        ahead.lines = room.lines.as_chunks().0;
        let tiles = m.div_ceil(ROWS) * n.div_ceil(V::PANEL) * k.div_ceil(plan.run);
        ahead.quota = ahead.lines.len().div_ceil(tiles);
    }
    let whole = n / V::PANEL * V::PANEL;
    for rows in chunks(0..m, BAND) {
        for terms in chunks(0..k, plan.run) {
            let (a, depth) = (a.part(rows.clone(), terms.clone()), terms.len());
            if packs_band {
                // SAFETY: the caller's promise, and the band has room for any run.
                unsafe { pack::band::<V>(a, band) };
            }
            for (index, own) in chunks(0..rows.len(), ROWS).enumerate() {
                let mut a = a.part(own.clone(), 0..depth);
                if packs_band {
                    a.first = band.wrapping_add(index * pack::strip_pitch(depth) * V::SIZE);
                    a.strides = [unit, PLACES as isize * unit];
                }
                for (left, right) in [(0, whole), (whole, n)].into_iter().filter(|(l, r)| l < r) {
                    let width = V::PANEL.min(right - left);
                    let mut panel = b.part(terms.clone(), left..left + width);
                    if PACKS {
                        let start = terms.start * row_bytes + left * depth * V::SIZE;
                        panel.first = panels.wrapping_add(start);
                        panel.strides = [width.next_multiple_of(V::LANES) as isize * unit, unit];
                    }
                    let strip = Strip {
                        a,
                        panel,
                        panels: (right - left).div_ceil(V::PANEL),
                        pitch: V::PANEL * V::SIZE * if PACKS { depth } else { 1 },
                        out: out.part(rows.start + own.start..rows.start + own.end, left..right),
                        adds: block.adds || terms.start > 0,
                        claims_output: plan.claims_output,
                    };
                    // SAFETY: the caller's promise, and what is packed was packed above.
                    unsafe { strip.multiply::<V>(PACKS, &mut ahead) };
                }
            }
        }
    }
}

/// Adds the cache lines of `x`, if its rows or its columns are contiguous.
fn list_lines(x: &Matrix, unit: isize, lines: &mut Vec<*const u8>) {
    let x = if x.strides[1] == unit { *x } else { x.transposed() };
    if x.strides[1] != unit {
        return;
    }
    let bytes = x.shape[1] * unit as usize;
    let is_joined = x.strides[0] == bytes as isize;
    let (rows, bytes) = if is_joined { (1, x.shape[0] * bytes) } else { (x.shape[0], bytes) };
    for start in (0..rows).map(|row| x.at(row, 0).cast_const()) {
        let count = (start.addr() % LINE + bytes).div_ceil(LINE);
        lines.extend((0..count).map(|line| start.wrapping_add(line * LINE)));
    }
}
