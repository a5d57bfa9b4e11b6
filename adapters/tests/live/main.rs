//! The adapters against a real API server.

#![cfg(test)]

mod catalog;
mod connection;
mod panics;
mod requests;
mod scopes;
mod support;
mod watches;
