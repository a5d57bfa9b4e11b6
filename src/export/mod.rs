//! Writes files for other tools: Parquet tables, CSV, and files that only their owner may read.

pub mod csv;
pub mod parquet;
pub mod private_file;
