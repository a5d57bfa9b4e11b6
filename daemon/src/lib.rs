//! driftlog's recording loop.
