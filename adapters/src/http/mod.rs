//! HTTP apart from any one API: the server, and the TLS settings, proxy rules and error texts that the clients share.

pub(crate) mod errors;
pub(crate) mod proxy;
pub mod server;
pub(crate) mod tls;
