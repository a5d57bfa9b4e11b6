//! Old names from the modules for rules and settings.
