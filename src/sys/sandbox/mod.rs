//! sys/sandbox
