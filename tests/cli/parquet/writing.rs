//! Small Parquet files, written with the `parquet` crate.

use std::fmt::Debug;
use std::str::FromStr;
use std::sync::Arc;

use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{ByteArray, DataType, Int96};
use parquet::file::metadata::{
    ColumnChunkMetaDataBuilder, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use parquet::file::properties::WriterPropertiesBuilder;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// A file with these fields, in row groups of this many rows. Each column is its cells with `|` between them. A cell
/// `null` is a null, and one that starts with `0x` is bytes.
pub(super) fn file(
    fields: &str,
    columns: &[&str],
    group_rows: usize,
    properties: WriterPropertiesBuilder,
) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    let columns: Vec<Vec<&str>> = columns.iter().map(|cells| cells.split('|').collect()).collect();
    let rows = columns.first().map_or(0, Vec::len);
    for start in (0..rows).step_by(group_rows) {
        let mut group = writer.next_row_group().unwrap();
        for cells in &columns {
            let cells = &cells[start..rows.min(start + group_rows)];
            let mut column = group.next_column().unwrap().unwrap();
            match column.untyped() {
                ColumnWriter::BoolColumnWriter(typed) => write(typed, cells, parse),
                ColumnWriter::Int32ColumnWriter(typed) => write(typed, cells, parse),
                ColumnWriter::Int64ColumnWriter(typed) => write(typed, cells, parse),
                ColumnWriter::Int96ColumnWriter(typed) => {
                    write(typed, cells, |cell| Int96::from(cell.split(' ').map(parse).collect::<Vec<u32>>()));
                }
                ColumnWriter::FloatColumnWriter(typed) => write(typed, cells, parse),
                ColumnWriter::DoubleColumnWriter(typed) => write(typed, cells, parse),
                ColumnWriter::ByteArrayColumnWriter(typed) => write(typed, cells, bytes),
                ColumnWriter::FixedLenByteArrayColumnWriter(typed) => {
                    write(typed, cells, |cell| bytes(cell).into());
                }
            }
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn write<T: DataType>(writer: &mut ColumnWriterImpl<T>, cells: &[&str], value: impl Fn(&str) -> T::T) {
    let values: Vec<T::T> = cells.iter().filter(|&&cell| cell != "null").map(|cell| value(cell)).collect();
    let present = writer.get_descriptor().max_def_level();
    let levels: Vec<i16> = cells.iter().map(|&cell| if cell == "null" { 0 } else { present }).collect();
    writer.write_batch(&values, Some(&levels), Some(&vec![0; cells.len()])).unwrap();
}

fn parse<T: FromStr<Err: Debug>>(cell: &str) -> T {
    cell.parse().unwrap()
}

fn bytes(cell: &str) -> ByteArray {
    let Some(digits) = cell.strip_prefix("0x") else { return cell.into() };
    let byte = |start| u8::from_str_radix(&digits[start..start + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect::<Vec<u8>>().into()
}

/// A file of one chunk, with a footer that claims this many rows and says what `change` makes of the chunk.
pub(super) fn with_footer(
    file: &[u8],
    rows: i64,
    change: impl Fn(ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder,
) -> Vec<u8> {
    let (before_tail, tail) = file.split_at(file.len() - 8);
    let footer_length = u32::from_le_bytes(tail[..4].try_into().unwrap());
    let (pages, footer) = before_tail.split_at(before_tail.len() - footer_length as usize);
    let metadata = ParquetMetaDataReader::decode_metadata(footer).unwrap();
    let group = metadata.row_group(0).clone();
    let chunk = change(group.column(0).clone().into_builder().set_num_values(rows)).build().unwrap();
    let group = group.into_builder().set_num_rows(rows).set_column_metadata(vec![chunk]).build().unwrap();
    let mut changed = pages.to_vec();
    let metadata = ParquetMetaData::new(metadata.file_metadata().clone(), vec![group]);
    ParquetMetaDataWriter::new(&mut changed, &metadata).finish().unwrap();
    changed
}
