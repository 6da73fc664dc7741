//! `shx run`.

mod background;
mod command;
mod context;
mod input;
mod json;
mod output;
mod signals;
mod time_limits;
