//! Gives Python the columns of Arrow data as NumPy arrays, which it then converts as it does any others.

mod interface;

use lanekeeper_base::ratio;
use lanekeeper_data::labels::decimal_label;
use numpy::PyArray1;
use numpy::ndarray::ArrayView1;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;

use self::interface::{Array, Rows, Schema, TextLayout};
use crate::errors::guard;

/// A table or one column, in all its batches.
#[pyclass(frozen, module = "lanekeeper._native")]
pub(crate) struct ArrowData {
    schema: Schema,
    batches: Vec<Array>,
}

#[pymethods]
impl ArrowData {
    #[new]
    fn new(source: &Bound<'_, PyAny>) -> PyResult<Self> {
        guard(|| interface::import(source).map(|(schema, batches)| Self { schema, batches }))
    }

    /// The names of the columns, if it is a table.
    fn names(&self) -> Option<Vec<String>> {
        (self.schema.format() == "+s").then(|| self.schema.child_names())
    }

    /// One chunk for each batch of the column at `position`, or of the only one. A chunk is an array, or codes with
    /// what they stand for: texts, or another chunk. Errors call the column `name`.
    fn chunks<'py>(
        slf: &Bound<'py, Self>,
        position: Option<usize>,
        name: &str,
        as_labels: bool,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        guard(|| {
            let reader = ChunkReader { owner: slf, name, as_labels };
            let data = slf.get();
            let mut chunks = Vec::new();
            let mut rows_before = 0;
            for batch in data.batches.iter().map(|batch| Rows::all(&data.schema, batch)) {
                if batch.count == 0 {
                    continue;
                }
                let rows = position.map_or(batch, |position| batch.field(position));
                if let Some(row) = batch.first_null().or_else(|| rows.first_null()) {
                    return Err(reader.null(rows_before + row));
                }
                chunks.push(reader.chunk(rows)?);
                rows_before += rows.count;
            }
            Ok(chunks)
        })
    }
}

struct ChunkReader<'a, 'py> {
    owner: &'a Bound<'py, ArrowData>,
    name: &'a str,
    /// A decimal is then given as a text, since different ones may round to one number.
    as_labels: bool,
}

impl<'py> ChunkReader<'_, 'py> {
    fn chunk(&self, rows: Rows) -> PyResult<Bound<'py, PyAny>> {
        let Some(dictionary) = rows.dictionary() else { return self.values(rows) };
        if dictionary.first_null().is_some() {
            return Err(self.refusal("has a null among its categories; fill it in or drop its rows"));
        }
        (self.values(rows)?, self.chunk(dictionary)?).into_bound_py_any(self.owner.py())
    }

    fn values(&self, rows: Rows) -> PyResult<Bound<'py, PyAny>> {
        let format = rows.schema.format();
        // After the colon come a time zone, which does not change what is stored, or a decimal's sizes.
        let (kind, details) = format.split_once(':').unwrap_or((&format, ""));
        let (width, dtype) = match kind {
            "c" => (1, "i1"),
            "C" => (1, "u1"),
            "s" => (2, "i2"),
            "S" => (2, "u2"),
            "i" => (4, "i4"),
            "I" => (4, "u4"),
            "l" => (8, "i8"),
            "L" => (8, "u8"),
            "e" => (2, "f2"),
            "f" => (4, "f4"),
            "g" => (8, "f8"),
            "tss" => (8, "M8[s]"),
            "tsm" | "tdm" => (8, "M8[ms]"),
            "tsu" => (8, "M8[us]"),
            "tsn" => (8, "M8[ns]"),
            "tdD" => return self.view(rows.values(4), "i4")?.call_method1("astype", ("M8[D]",)),
            "b" => return Ok(PyArray1::from_iter(self.owner.py(), rows.booleans()).into_any()),
            "u" => return self.texts(rows, TextLayout::Offsets32),
            "U" => return self.texts(rows, TextLayout::Offsets64),
            "vu" => return self.texts(rows, TextLayout::Views),
            "d" => return self.decimals(rows, details),
            _ => return Err(self.unsupported(&format)),
        };
        self.view(rows.values(width), dtype)
    }

    fn view(&self, bytes: &[u8], dtype: &str) -> PyResult<Bound<'py, PyAny>> {
        // SAFETY: the bytes are the owner's, which the array keeps alive, and the package writes to no chunk.
        #[allow(unsafe_code)]
        let array =
            unsafe { PyArray1::borrow_from_array(&ArrayView1::from(bytes), self.owner.clone().into_any()) };
        array.call_method1("view", (dtype,))
    }

    fn texts(&self, rows: Rows, layout: TextLayout) -> PyResult<Bound<'py, PyAny>> {
        let py = self.owner.py();
        let (codes, distinct) = py.detach(|| numbered((0..rows.count).map(|row| rows.text(layout, row))));
        let texts: Result<Vec<&str>, _> = distinct.into_iter().map(str::from_utf8).collect();
        let texts = texts.map_err(|_| self.refusal("has a text that is not UTF-8"))?;
        (PyArray1::from_vec(py, codes), texts).into_bound_py_any(py)
    }

    /// `sizes` is the precision, the scale and, unless there are 128, the number of bits.
    fn decimals(&self, rows: Rows, sizes: &str) -> PyResult<Bound<'py, PyAny>> {
        let py = self.owner.py();
        let mut sizes = sizes.split(',').skip(1);
        let scale = sizes.next().and_then(|scale| scale.parse().ok()).filter(|scale| *scale <= 38);
        let width = sizes.next().map_or(Some(16), |bits| bits.parse().ok().map(|bits: usize| bits / 8));
        let (Some(scale), Some(width @ (4 | 8 | 16 | 32))) = (scale, width) else {
            return Err(self.refusal("has decimals whose scale is not from 0 to 38; cast them to float64"));
        };
        let integers: Option<Vec<i128>> = rows.values(width).chunks_exact(width).map(wide_integer).collect();
        let integers =
            integers.ok_or_else(|| self.refusal("has a decimal of over 38 digits; cast it to float64"))?;
        if self.as_labels {
            let (codes, distinct) = numbered(integers.into_iter());
            let label = |integer: i128| decimal_label(integer < 0, integer.unsigned_abs(), scale);
            let texts: Vec<String> = distinct.into_iter().map(label).collect();
            return (PyArray1::from_vec(py, codes), texts).into_bound_py_any(py);
        }
        let power = 10u128.pow(scale);
        Ok(PyArray1::from_iter(py, integers.into_iter().map(|integer| ratio::rounded(integer, power)))
            .into_any())
    }

    fn null(&self, row: usize) -> PyErr {
        self.refusal(&format!("has a null in row {row} (counting from 0); fill it in or drop the row"))
    }

    fn unsupported(&self, format: &str) -> PyErr {
        let held = match format.as_bytes() {
            [b't', b'D' | b'i', ..] => "durations",
            [b't', b't', ..] => "times of day",
            [b'z' | b'Z' | b'w', ..] | b"vz" => "bytes",
            b"+s" => "a table",
            [b'+', ..] => "nested values",
            _ => "values of an unknown type",
        };
        PyTypeError::new_err(format!(
            "`{}` holds {held} (Arrow format {format:?}), but must hold real numbers, dates or texts",
            self.name
        ))
    }

    fn refusal(&self, problem: &str) -> PyErr {
        PyValueError::new_err(format!("`{}` {problem}", self.name))
    }
}

/// A code for each cell, and the cell that each code stands for.
fn numbered<T: Copy + Eq + std::hash::Hash>(cells: impl Iterator<Item = T>) -> (Vec<f64>, Vec<T>) {
    let mut code_of = FxHashMap::default();
    let mut distinct = Vec::new();
    let codes = cells.map(|cell| {
        *code_of.entry(cell).or_insert_with(|| {
            distinct.push(cell);
            (distinct.len() - 1) as f64
        })
    });
    (codes.collect(), distinct)
}

/// A little-endian integer of any width, if 128 bits hold it.
fn wide_integer(bytes: &[u8]) -> Option<i128> {
    let (low, high) = bytes.split_at(bytes.len().min(16));
    let sign = if low[low.len() - 1] >= 0x80 { 0xff } else { 0 };
    let mut extended = [sign; 16];
    extended[..low.len()].copy_from_slice(low);
    high.iter().all(|&byte| byte == sign).then(|| i128::from_le_bytes(extended))
}
