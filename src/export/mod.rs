//! Writes a recording to files for other tools.

pub mod private_file;
pub mod tables;
