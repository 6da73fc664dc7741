//! Black-box tests: each drives the real binary in a home of its own.

mod faults;
mod manual;
mod mcp;
mod permissions;
mod repl;
mod running;
mod sandbox;
mod servers;
mod support;
mod terminals;
