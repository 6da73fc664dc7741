//! The requests that concern approval.

use serde::{Deserialize, Serialize};

use crate::job::JobRef;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Approve(JobRef),
    Reject(JobRef),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Done,
}
