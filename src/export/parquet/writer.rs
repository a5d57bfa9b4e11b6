//! Writes one Parquet file, row by row. Every column is nullable.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use driftlog_engine::Time;
use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use tempfile::NamedTempFile;

/// Rows are buffered until their text takes this much memory, and are then written as one row group.
const ROW_GROUP_BYTES: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    Number,
    Time,
}

pub enum Cell {
    Text(Option<String>),
    Number(Option<i64>),
}

pub fn text(value: impl ToString) -> Cell {
    Cell::Text(Some(value.to_string()))
}

/// Returns null for a missing or an empty value.
pub fn optional(value: Option<impl ToString>) -> Cell {
    Cell::Text(value.map(|value| value.to_string()).filter(|text| !text.is_empty()))
}

pub fn time(value: impl Into<Option<Time>>) -> Cell {
    Cell::Number(value.into().map(Time::micros))
}

/// The buffered values of one column. Only the list of its own type is used.
#[derive(Default)]
struct Column {
    texts: Vec<ByteArray>,
    numbers: Vec<i64>,
    /// Parquet's definition level of each row: 1 for a value and 0 for null.
    levels: Vec<i16>,
}

pub struct ParquetWriter {
    writer: SerializedFileWriter<NamedTempFile>,
    path: PathBuf,
    columns: Vec<(Type, Column)>,
    buffered_bytes: usize,
    rows: u64,
}

impl ParquetWriter {
    /// Only its owner can read the file, and it gets its name only in [`ParquetWriter::finish`].
    pub fn create(path: &Path, columns: &[(&str, Type)]) -> Result<ParquetWriter> {
        let fields = columns.iter().map(|(name, kind)| match kind {
            Type::Text => format!("OPTIONAL BYTE_ARRAY {name} (STRING);"),
            Type::Number => format!("OPTIONAL INT64 {name};"),
            Type::Time => format!("OPTIONAL INT64 {name} (TIMESTAMP(MICROS,true));"),
        });
        let schema = parse_message_type(&format!("message driftlog {{ {} }}", fields.collect::<String>()))?;

        let folder = path.parent().unwrap_or(Path::new("."));
        let file = std::fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
        let file = file.with_context(|| format!("cannot write in {}", folder.display()))?;

        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        Ok(ParquetWriter {
            writer: SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?,
            path: path.into(),
            columns: columns.iter().map(|(_, kind)| (*kind, Column::default())).collect(),
            buffered_bytes: 0,
            rows: 0,
        })
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) -> Result<()> {
        for ((_, column), cell) in self.columns.iter_mut().zip(row) {
            column.levels.push(i16::from(!matches!(cell, Cell::Text(None) | Cell::Number(None))));
            match cell {
                Cell::Text(text) => {
                    self.buffered_bytes += size_of::<ByteArray>() + text.as_ref().map_or(0, String::len);
                    column.texts.extend(text.map(|text| text.into_bytes().into()));
                }
                Cell::Number(number) => column.numbers.extend(number),
            }
        }
        self.rows += 1;
        if self.buffered_bytes >= ROW_GROUP_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for (kind, column) in &mut self.columns {
            let Column { texts, numbers, levels } = std::mem::take(column);
            let mut writer = group.next_column()?.context("the schema has too few columns")?;
            match kind {
                Type::Text => writer.typed::<ByteArrayType>().write_batch(&texts, Some(&levels), None)?,
                _ => writer.typed::<Int64Type>().write_batch(&numbers, Some(&levels), None)?,
            };
            writer.close()?;
        }
        self.buffered_bytes = 0;
        group.close()?;
        Ok(())
    }

    /// Completes the file, and returns the number of rows.
    pub fn finish(mut self) -> Result<u64> {
        if self.buffered_bytes > 0 {
            self.flush()?;
        }
        let mut file = self.writer.into_inner()?;
        file.flush()?;
        file.persist(&self.path).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(self.rows)
    }
}
