//! driftlog as its users meet it: through the binary.

#![cfg(test)]

mod live;
mod offline;
