//! What the sections share: the timing, the report, and the programs that are timed.

pub mod figure;
pub mod footprint;
pub mod mcp;
pub mod process;
pub mod program;
pub mod puppet;
pub mod race;
pub mod report;
pub mod runner;
pub mod terminal;
pub mod tool;
