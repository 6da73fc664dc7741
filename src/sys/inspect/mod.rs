//! sys/inspect
