//! Old names from the modules for objects, records, state and redaction.
