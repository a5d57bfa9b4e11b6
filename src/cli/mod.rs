//! The command line: the subcommands, and what they share.

pub mod archive;
pub mod commands;
pub mod config;
pub mod daemon;
pub mod demo;
pub mod exit;
pub mod global_args;
pub mod logging;
pub mod permissions;
pub mod source;
pub mod time_arg;
