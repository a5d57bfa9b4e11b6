//! The guardrails that every write must pass.
