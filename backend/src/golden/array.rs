//! The element type and the shape of a stored array, which may have any number of dimensions.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// The elements are stored widened, which loses nothing, and their ulps are counted as binary32's.
    Single,
    Double,
}

/// It is written as in `float64[2,3]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArrayType {
    pub precision: Precision,
    /// A single number has no dimensions.
    pub shape: Vec<u64>,
}

impl Precision {
    fn name(self) -> &'static str {
        match self {
            Self::Single => "float32",
            Self::Double => "float64",
        }
    }
}

impl ArrayType {
    pub(super) fn parse(word: &str) -> Option<Self> {
        let (name, shape) = word.strip_suffix(']')?.split_once('[')?;
        let precision = [Precision::Single, Precision::Double].into_iter().find(|it| it.name() == name)?;
        let shape = shape.split_terminator(',').map(|size| size.parse().ok()).collect::<Option<_>>()?;
        Some(Self { precision, shape })
    }

    /// This is `None` if the count does not fit in 64 bits.
    pub(super) fn element_count(&self) -> Option<u64> {
        self.shape.iter().try_fold(1, |count: u64, &size| count.checked_mul(size))
    }

    /// The width of the matrix that has one row for each index of the first dimension. An empty array is a column.
    pub(super) fn width(&self) -> u64 {
        match (self.shape.first(), self.element_count()) {
            (Some(rows), Some(count @ 1..)) => count / rows,
            _ => 1,
        }
    }

    /// The subscripts of the element that has this index in C order.
    pub(super) fn subscripts(&self, mut index: u64) -> Vec<u64> {
        let mut subscripts = vec![0; self.shape.len()];
        for (subscript, size) in subscripts.iter_mut().zip(&self.shape).rev() {
            *subscript = index % size;
            index /= size;
        }
        subscripts
    }
}

impl fmt::Display for ArrayType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes: Vec<String> = self.shape.iter().map(u64::to_string).collect();
        write!(out, "{}[{}]", self.precision.name(), sizes.join(","))
    }
}
