//! `shx mcp`.

mod approval;
mod bad_input;
mod bash;
mod cancelling;
mod client;
mod jobs;
mod outside;
mod protocol;
mod reading;
mod repl;
mod typing;
