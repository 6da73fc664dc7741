//! The operating system, and all unsafe code.

pub mod inspect;
pub mod sandbox;
