//! `shx mcp`: the shell tools for coding agents.
