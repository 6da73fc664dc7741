//! `shx mcp`: the shell tools for coding agents, over stdio.
//!
//! The server is an ordinary client of the supervisor. It speaks the protocol on one thread, and
//! does each call's work on a blocking thread with a connection of its own.

mod agent;
mod answer;
mod approval;
mod arguments;
mod bash;
mod control;
mod elicitation;
mod handler;
mod read;
mod repl;
mod tether;
mod tools;
mod transport;

use std::path::Path;
use std::time::Duration;

use rmcp::service::ServerInitializeError;

use crate::client::Result;
use crate::job::Failure;

/// A call that waits holds a thread, and must not keep the `kill` that would end it from starting.
const MOST_CALLS: usize = 8192;

/// Serves until the client hangs up. `timeout` is how long a call waits by default, and at most.
pub fn serve(workdir: Option<&Path>, timeout: Option<Duration>) -> Result<()> {
    let handler = handler::Handler::new(agent::Agent::new(workdir, timeout)?);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(MOST_CALLS)
        .build()
        .map_err(|error| Failure::cannot("start the MCP server", &error))?;
    let served = runtime.block_on(async {
        match rmcp::serve_server(handler, transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    // A thread may still be blocked on stdin or on the supervisor. Its job carries on without it.
    runtime.shutdown_background();
    served.map_err(|error| Failure::new(format!("the MCP connection failed: {error}")))
}
