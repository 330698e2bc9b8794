//! The figures that sum a tensor up, and `statistic.csv`, which lists them.

use devices::{Array, DType, Element, Scalar, TensorType, with_element};

use super::{FileName, Port};
use crate::npy;

const LEADING_COLUMNS: [&str; 10] = [
    "Op Type",
    "Op Name",
    "Task ID",
    "Stream ID",
    "Timestamp",
    "IO",
    "Slot",
    "Data Size",
    "Data Type",
    "Shape",
];

/// The elements of a contiguous array on the host.
pub fn elements(array: &Array) -> Box<dyn Iterator<Item = Scalar> + '_> {
    let (start, count) = (npy::memory(array), array.ty().count());
    with_element!(array.dtype(), T => {
        // SAFETY: the array keeps `count` elements alive at `start`, and any bits are an element.
        Box::new((0..count).map(move |at| unsafe { start.cast::<T>().add(at).read() }.to_scalar()))
    })
}

/// All but the counts of elements, NaNs and infinities cover finite values only.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Figure {
    Max,
    Min,
    Mean,
    Count,
    Negatives,
    Positives,
    Nans,
    NegativeInfinities,
    PositiveInfinities,
    Zeros,
    Norm,
}

use Figure::*;

impl Figure {
    pub const ALL: [Self; 11] = [
        Max,
        Min,
        Mean,
        Count,
        Negatives,
        Positives,
        Nans,
        NegativeInfinities,
        PositiveInfinities,
        Zeros,
        Norm,
    ];
    /// The columns unless `statistic_category` names others.
    pub const USUAL: &[Self] = Self::ALL.split_at(Norm as usize).0;

    /// MindSpore's names for it: in `statistic_category`, and as a column.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Max => ("max", "Max Value"),
            Min => ("min", "Min Value"),
            Mean => ("avg", "Avg Value"),
            Count => ("count", "Count"),
            Negatives => ("negative zero count", "Negative Zero Count"),
            Positives => ("positive zero count", "Positive Zero Count"),
            Nans => ("nan count", "NaN Count"),
            NegativeInfinities => ("negative inf count", "Negative Inf Count"),
            PositiveInfinities => ("positive inf count", "Positive Inf Count"),
            Zeros => ("zero count", "Zero Count"),
            Norm => ("l2norm", "L2Norm Value"),
        }
    }

    pub fn category(self) -> &'static str {
        self.names().0
    }

    pub fn column(self) -> &'static str {
        self.names().1
    }
}

#[derive(Clone)]
pub struct Statistics {
    pub ty: TensorType,
    figures: [Option<f64>; Figure::ALL.len()],
}

impl Statistics {
    /// `array` must be contiguous and on the host.
    pub fn of(array: &Array) -> Self {
        let mut counts = [0.0; Figure::ALL.len()];
        let (mut max, mut min, mut sum, mut squares) = (f64::MIN, f64::MAX, 0.0, 0.0);
        for x in elements(array).map(Scalar::to_f64) {
            let kind = match x {
                f64::INFINITY => PositiveInfinities,
                f64::NEG_INFINITY => NegativeInfinities,
                0.0 => Zeros,
                ..0.0 => Negatives,
                0.0.. => Positives,
                _ => Nans,
            };
            counts[kind as usize] += 1.0;
            if x.is_finite() {
                (max, min, sum, squares) = (max.max(x), min.min(x), sum + x, squares + x * x);
            }
        }
        let finite: f64 =
            [Negatives, Positives, Zeros].iter().map(|&kind| counts[kind as usize]).sum();
        let figure = |figure| match figure {
            Max | Min | Mean if finite == 0.0 => None,
            Max => Some(max),
            Min => Some(min),
            Mean => Some(sum / finite),
            Norm => Some(squares.sqrt()),
            Count => Some(array.ty().count() as f64),
            kind => Some(counts[kind as usize]),
        };
        Self { ty: array.ty(), figures: Figure::ALL.map(figure) }
    }

    /// `None` if it was not saved, or the tensor has no finite value to give it.
    pub fn get(&self, figure: Figure) -> Option<f64> {
        self.figures[figure as usize]
    }

    pub fn has_any(&self, kind: Figure) -> bool {
        self.get(kind).is_some_and(|count| count > 0.0)
    }
}

/// One tensor in `statistic.csv`.
pub struct Row {
    pub kernel: FileName,
    pub port: Port,
    pub statistics: Statistics,
}

impl Row {
    pub fn table(rows: &[Self], figures: &[Figure]) -> Vec<Vec<String>> {
        let header =
            LEADING_COLUMNS.into_iter().chain(figures.iter().map(|figure| figure.column()));
        let rows = rows.iter().map(|row| row.fields(figures));
        [header.map(String::from).collect()].into_iter().chain(rows).collect()
    }

    fn fields(&self, figures: &[Figure]) -> Vec<String> {
        let (FileName { operator, name, time }, ty) = (&self.kernel, &self.statistics.ty);
        let ((side, slot), dtype) = (self.port.parts(), ty.dtype.to_string().to_lowercase());
        let sizes: Vec<String> = ty.shape.iter().map(usize::to_string).collect();
        let shape = format!("({})", sizes.join(","));
        let leading: [&dyn ToString; LEADING_COLUMNS.len()] =
            [operator, name, &0, &0, time, &side, &slot, &ty.bytes(), &dtype, &shape];
        let figure = |&figure: &Figure| match self.statistics.get(figure) {
            Some(value) => format!("{value:?}").trim_end_matches(".0").into(),
            None => "null".into(),
        };
        leading.iter().map(|field| field.to_string()).chain(figures.iter().map(figure)).collect()
    }

    /// `None` if the table holds no statistics.
    pub fn from_table(table: &[Vec<String>]) -> Option<Vec<Self>> {
        let (header, rows) = table.split_first()?;
        let row = |fields: &Vec<String>| {
            let [operator, name, _, _, time, side, slot, _, dtype, shape, ..] = &fields[..] else {
                return None;
            };
            let figure = |figure: Figure| {
                fields.get(header.iter().position(|name| name == figure.column())?)?.parse().ok()
            };
            let dtype =
                DType::ALL.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(dtype))?;
            let ty = TensorType::new(&npy::parse_shape(shape)?, dtype);
            let (operator, name, time) = (operator.clone(), name.clone(), time.parse().ok()?);
            Some(Self {
                kernel: FileName { operator, name, time },
                port: Port::parse(side, slot)?,
                statistics: Statistics { ty, figures: Figure::ALL.map(figure) },
            })
        };
        rows.iter().map(row).collect()
    }
}
