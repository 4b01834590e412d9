//! The structs of Arrow's C data and stream interfaces, behind safe methods.
//!
//! The crates that read them take longer to build than all of this package. What is unsafe here rests on the
//! interface's own contract: a capsule of the agreed name holds a valid struct, and an array has the buffers, of the
//! sizes, that its schema's format calls for. Those stay unchanged until it is released, which any thread may do.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_void};
use std::{mem, ptr, slice};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

#[repr(C)]
pub(super) struct Schema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *const *const Schema,
    dictionary: *const Schema,
    release: Option<unsafe extern "C" fn(*mut Schema)>,
    private_data: *mut c_void,
}

#[repr(C)]
pub(super) struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children: *const *const Array,
    dictionary: *const Array,
    release: Option<unsafe extern "C" fn(*mut Array)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: unsafe extern "C" fn(*mut Stream, *mut Schema) -> c_int,
    get_next: unsafe extern "C" fn(*mut Stream, *mut Array) -> c_int,
    get_last_error: unsafe extern "C" fn(*mut Stream) -> *const c_char,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

/// Gives a struct the interface's rules of ownership.
macro_rules! owned {
    ($name:ident, $capsule_name:literal) => {
        // SAFETY: the interface ties no struct to a thread.
        unsafe impl Send for $name {}
        // SAFETY: a shared reference only reads.
        unsafe impl Sync for $name {}

        impl $name {
            /// Moves the struct out of its capsule, and marks the one that is left there as released.
            fn take(capsule: &Bound<'_, PyAny>) -> PyResult<Self> {
                let source = capsule
                    .cast::<PyCapsule>()?
                    .pointer_checked(Some($capsule_name))?
                    .cast::<Self>()
                    .as_ptr();
                // SAFETY: the capsule's name gives its type, and the interface allows a struct to be moved so.
                unsafe {
                    if (*source).release.is_none() {
                        return Err(PyValueError::new_err("its Arrow data has been used up"));
                    }
                    let taken = source.read();
                    (*source).release = None;
                    Ok(taken)
                }
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                if let Some(release) = self.release {
                    // SAFETY: only a struct that we own is ever dropped, since children are reached by reference.
                    unsafe { release(self) }
                }
            }
        }
    };
}

owned!(Schema, c"arrow_schema");
owned!(Array, c"arrow_array");
owned!(Stream, c"arrow_array_stream");

/// The schema and all the batches of an object that has `__arrow_c_stream__` or `__arrow_c_array__`.
pub(super) fn import(source: &Bound<'_, PyAny>) -> PyResult<(Schema, Vec<Array>)> {
    if !source.hasattr("__arrow_c_stream__")? {
        let capsules = source.call_method0("__arrow_c_array__")?;
        return Ok((Schema::take(&capsules.get_item(0)?)?, vec![Array::take(&capsules.get_item(1)?)?]));
    }
    let py = source.py();
    let mut stream = Stream::take(&source.call_method0("__arrow_c_stream__")?)?;
    // The producer may compute its batches now, on threads that need the GIL.
    let schema = py.detach(|| stream.schema())?;
    let mut batches = Vec::new();
    while let Some(batch) = py.detach(|| stream.next())? {
        batches.push(batch);
        py.check_signals()?;
    }
    Ok((schema, batches))
}

impl Stream {
    fn schema(&mut self) -> PyResult<Schema> {
        // SAFETY: zeros are a released schema, and the stream is live.
        let mut schema: Schema = unsafe { mem::zeroed() };
        let status = unsafe { (self.get_schema)(self, &mut schema) };
        self.check(status).map(|()| schema)
    }

    fn next(&mut self) -> PyResult<Option<Array>> {
        // SAFETY: zeros are a released array, which also marks the end, and the stream is live.
        let mut array: Array = unsafe { mem::zeroed() };
        let status = unsafe { (self.get_next)(self, &mut array) };
        self.check(status).map(|()| array.release.is_some().then_some(array))
    }

    fn check(&mut self, status: c_int) -> PyResult<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the last call failed, so its message is null or lasts until the next.
        let reason = unsafe { text((self.get_last_error)(self)) };
        Err(PyValueError::new_err(format!("its Arrow stream failed: {reason}")))
    }
}

/// # Safety
/// The pointer must be null or lead to a C string.
unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        String::new()
    } else {
        unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
    }
}

/// # Safety
/// Unless `count` is 0, the pointer must lead to that many items, which must last for `'a`.
unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count) } }
}

impl Schema {
    pub(super) fn format(&self) -> String {
        // SAFETY: it is a C string.
        unsafe { text(self.format) }
    }

    pub(super) fn child_names(&self) -> Vec<String> {
        // SAFETY: each child is a schema, whose name is null or a C string.
        let children = unsafe { items(self.children, self.n_children as usize) };
        children.iter().map(|&child| unsafe { text((*child).name) }).collect()
    }
}

/// Some rows of an array, with the schema that describes it.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub(super) schema: &'a Schema,
    array: &'a Array,
    /// Where the rows start in the array's buffers.
    start: usize,
    pub(super) count: usize,
}

/// How the rows of a text column lead to their bytes.
#[derive(Clone, Copy)]
pub(super) enum TextLayout {
    Offsets32,
    Offsets64,
    Views,
}

/// The methods that read buffers are for the formats that they name, which the caller must have matched.
impl<'a> Rows<'a> {
    /// The schema and the array must come from one [`import`].
    pub(super) fn all(schema: &'a Schema, array: &'a Array) -> Self {
        Self { schema, array, start: array.offset as usize, count: array.length as usize }
    }

    /// The same rows of one field of a struct.
    pub(super) fn field(self, index: usize) -> Self {
        // SAFETY: both have as many valid children as they say, which live as long as they do.
        let (schema, array) = unsafe {
            let schemas = items(self.schema.children, self.schema.n_children as usize);
            (&*schemas[index], &*items(self.array.children, self.array.n_children as usize)[index])
        };
        Self { schema, array, start: self.start + array.offset as usize, count: self.count }
    }

    /// All the values that these rows are indices into, if they are.
    pub(super) fn dictionary(self) -> Option<Self> {
        // SAFETY: each is null or lives as long as its parent.
        unsafe { Some(Self::all(self.schema.dictionary.as_ref()?, self.array.dictionary.as_ref()?)) }
    }

    pub(super) fn first_null(self) -> Option<usize> {
        if self.schema.format() == "n" {
            return (self.count > 0).then_some(0);
        }
        if self.array.null_count == 0 || self.buffers().first().is_none_or(|validity| validity.is_null()) {
            return None;
        }
        self.bits(0).position(|is_valid| !is_valid)
    }

    /// For the format `b`.
    pub(super) fn booleans(self) -> impl Iterator<Item = bool> {
        self.bits(1)
    }

    /// For a format whose values are `width` bytes each.
    pub(super) fn values(self, width: usize) -> &'a [u8] {
        self.bytes(1, self.start * width, self.count * width)
    }

    /// For the formats `u`, `U` and `vu`.
    pub(super) fn text(self, layout: TextLayout, row: usize) -> &'a [u8] {
        const VIEW_WIDTH: usize = 16;
        const LONGEST_INLINE: usize = 12;
        assert!(row < self.count);
        let index = self.start + row;
        let width = match layout {
            TextLayout::Offsets32 => 4,
            TextLayout::Offsets64 => 8,
            TextLayout::Views => {
                let view = self.bytes(1, index * VIEW_WIDTH, VIEW_WIDTH);
                let length = integer(&view[..4]);
                if length <= LONGEST_INLINE {
                    return &view[4..4 + length];
                }
                return self.bytes(2 + integer(&view[8..12]), integer(&view[12..]), length);
            }
        };
        let (start, end) = self.bytes(1, index * width, 2 * width).split_at(width);
        self.bytes(2, integer(start), integer(end).saturating_sub(integer(start)))
    }

    fn bits(self, buffer: usize) -> impl Iterator<Item = bool> {
        let end = self.start + self.count;
        let bytes = self.bytes(buffer, 0, if self.count == 0 { 0 } else { end.div_ceil(8) });
        (self.start..end).map(move |bit| bytes[bit / 8] >> (bit % 8) & 1 == 1)
    }

    fn buffers(self) -> &'a [*const u8] {
        // SAFETY: the array has as many as it says.
        unsafe { items(self.array.buffers, self.array.n_buffers as usize) }
    }

    fn bytes(self, buffer: usize, start: usize, count: usize) -> &'a [u8] {
        let first = if count == 0 { ptr::null() } else { self.buffers()[buffer].wrapping_add(start) };
        // SAFETY: each caller works the range out as the array's format lays it out.
        unsafe { items(first, count) }
    }
}

/// A length or an offset of 4 or 8 bytes. Buffers need not be aligned.
fn integer(bytes: &[u8]) -> usize {
    match bytes.try_into() {
        Ok(short) => u32::from_ne_bytes(short) as usize,
        Err(_) => u64::from_ne_bytes(bytes.try_into().expect("it has 4 or 8 bytes")) as usize,
    }
}
