//! A Parquet file of nullable columns, written row by row.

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

const BYTES_IN_A_GROUP: usize = 32 << 20;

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

pub fn optional(value: Option<impl ToString>) -> Cell {
    Cell::Text(value.map(|value| value.to_string()).filter(|text| !text.is_empty()))
}

pub fn time(value: impl Into<Option<Time>>) -> Cell {
    Cell::Number(value.into().map(Time::micros))
}

#[derive(Default)]
struct Column {
    texts: Vec<ByteArray>,
    numbers: Vec<i64>,
    /// 1 for a value and 0 for null.
    levels: Vec<i16>,
}

pub struct TableFile {
    writer: SerializedFileWriter<NamedTempFile>,
    path: PathBuf,
    columns: Vec<(Type, Column)>,
    bytes: usize,
    rows: u64,
}

impl TableFile {
    /// The file is for its owner alone, and gets its name only when it is whole.
    pub fn create(path: &Path, columns: &[(&str, Type)]) -> Result<TableFile> {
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
        Ok(TableFile {
            writer: SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties))?,
            path: path.into(),
            columns: columns.iter().map(|(_, kind)| (*kind, Column::default())).collect(),
            bytes: 0,
            rows: 0,
        })
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) -> Result<()> {
        for ((_, column), cell) in self.columns.iter_mut().zip(row) {
            column.levels.push(i16::from(!matches!(cell, Cell::Text(None) | Cell::Number(None))));
            match cell {
                Cell::Text(text) => {
                    self.bytes += size_of::<ByteArray>() + text.as_ref().map_or(0, String::len);
                    column.texts.extend(text.map(|text| text.into_bytes().into()));
                }
                Cell::Number(number) => column.numbers.extend(number),
            }
        }
        self.rows += 1;
        if self.bytes >= BYTES_IN_A_GROUP { self.flush() } else { Ok(()) }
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
        self.bytes = 0;
        Ok(group.close().map(drop)?)
    }

    /// Returns the number of rows.
    pub fn finish(mut self) -> Result<u64> {
        if self.bytes > 0 {
            self.flush()?;
        }
        let mut file = self.writer.into_inner()?;
        file.flush()?;
        file.persist(&self.path).with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(self.rows)
    }
}
