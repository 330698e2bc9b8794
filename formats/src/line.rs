//! How a number in a model follows one size of its inputs, as two samples show it.

/// The whole numbers `slope * size + start`.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub slope: i64,
    pub start: i64,
}

impl Line {
    /// The line that has these `values` at these `sizes`.
    pub fn through(sizes: [i64; 2], values: [i64; 2]) -> Option<Self> {
        let (run, rise) = (sizes[1].checked_sub(sizes[0])?, values[1].checked_sub(values[0])?);
        let slope = rise.checked_div(run).filter(|slope| slope * run == rise)?;
        Some(Self { slope, start: values[0].checked_sub(slope.checked_mul(sizes[0])?)? })
    }

    pub fn at(self, size: i64) -> Option<i64> {
        self.slope.checked_mul(size)?.checked_add(self.start)
    }
}

/// `value` as an integer, if that loses nothing.
pub(crate) fn whole(value: f64) -> Option<i64> {
    Some(value as i64).filter(|&int| int as f64 == value)
}
