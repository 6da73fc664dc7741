//! sandbox

#[derive(Debug, Default, serde::Deserialize)]
pub struct Settings {}

#[derive(Debug, Default, serde::Deserialize)]
pub struct ProjectSettings {}
