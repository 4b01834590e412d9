//! Writes outputs as a Parquet file: labels as strings and outputs as doubles.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use lanekeeper_base::number::canonical_bits;
use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType};
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::{ColumnPath, Type};
use rustc_hash::FxHashSet;

use super::columns::{Cells, OutputTable};

/// One row group is held in memory at a time, and readers share out a file by row groups.
const ROW_GROUP_ROWS: usize = 1 << 17;

/// A column that is shorter than the longest ends in nulls.
pub(super) fn write(out: &mut dyn Write, table: &OutputTable) -> io::Result<()> {
    let names = distinct_names(table);
    // The crate wants a sink that can change threads, so it fills a buffer that is emptied after each row group.
    let mut writer =
        SerializedFileWriter::new(Vec::new(), schema(table, &names)?, properties(table, &names))?;
    for start in (0..table.rows).step_by(ROW_GROUP_ROWS) {
        let rows = start..table.rows.min(start + ROW_GROUP_ROWS);
        let mut row_group = writer.next_row_group()?;
        for column in &table.columns {
            let sink = row_group.next_column()?.expect("the schema has each column");
            write_cells(sink, &column.cells, rows.clone())?;
        }
        row_group.close()?;
        out.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    out.write_all(&writer.into_inner()?)
}

/// Readers refuse a name that is repeated, and some ignore letter case. Outputs have the first pick of names.
fn distinct_names(table: &OutputTable) -> Vec<String> {
    let mut names = vec![String::new(); table.columns.len()];
    let mut taken = FxHashSet::default();
    let (labels, outputs): (Vec<_>, Vec<_>) =
        table.columns.iter().enumerate().partition(|(_, column)| matches!(column.cells, Cells::Labels(_)));
    for (index, column) in outputs.into_iter().chain(labels) {
        let mut name = column.name.clone();
        let mut repeat = 1;
        while !taken.insert(name.to_lowercase()) {
            repeat += 1;
            name = format!("{}_{repeat}", column.name);
        }
        names[index] = name;
    }
    names
}

/// Every column may hold nulls, so that files from one program have one schema whatever their lengths.
fn schema(table: &OutputTable, names: &[String]) -> Result<Arc<Type>, ParquetError> {
    let mut fields = Vec::new();
    for (column, name) in table.columns.iter().zip(names) {
        let field = match column.cells {
            Cells::Labels(_) => Type::primitive_type_builder(name, PhysicalType::BYTE_ARRAY)
                .with_logical_type(Some(LogicalType::String)),
            Cells::Numbers { .. } => Type::primitive_type_builder(name, PhysicalType::DOUBLE),
        };
        fields.push(Arc::new(field.with_repetition(Repetition::OPTIONAL).build()?));
    }
    Ok(Arc::new(Type::group_type_builder("schema").with_fields(fields).build()?))
}

/// Labels often repeat and results seldom do, so only labels get a dictionary.
fn properties(table: &OutputTable, names: &[String]) -> Arc<WriterProperties> {
    let mut builder =
        WriterProperties::builder().set_compression(Compression::SNAPPY).set_dictionary_enabled(false);
    for (column, name) in table.columns.iter().zip(names) {
        if matches!(column.cells, Cells::Labels(_)) {
            builder = builder.set_column_dictionary_enabled(ColumnPath::from(name.as_str()), true);
        }
    }
    Arc::new(builder.build())
}

fn write_cells(sink: SerializedColumnWriter, cells: &Cells, rows: Range<usize>) -> Result<(), ParquetError> {
    let filled = rows.start..rows.end.min(cells.len());
    match *cells {
        Cells::Labels(part) => {
            let texts = filled.map(|row| ByteArray::from(part.text(row)));
            write_values::<ByteArrayType>(sink, &texts.collect::<Vec<_>>(), rows.len())
        }
        Cells::Numbers { output, column } => {
            let numbers = filled.map(|row| f64::from_bits(canonical_bits(output.element(row, column))));
            write_values::<DoubleType>(sink, &numbers.collect::<Vec<_>>(), rows.len())
        }
    }
}

/// Writes the values, and then nulls up to `rows`.
fn write_values<T: DataType>(
    mut sink: SerializedColumnWriter,
    values: &[T::T],
    rows: usize,
) -> Result<(), ParquetError> {
    let mut definition_levels = vec![1; values.len()];
    definition_levels.resize(rows, 0);
    sink.typed::<T>().write_batch(values, Some(&definition_levels), None)?;
    sink.close()
}
