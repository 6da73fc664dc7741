//! The everyday commands, a file for each, and what they share.

mod bad_input;
mod daemon;
mod kill;
mod limits;
mod ls;
mod names;
mod rm;
mod run;
mod settings;
mod show;
mod tail;
mod wait;
