//! Stdio, with a tether on each call.
//!
//! rmcp tells a handler that its call was cancelled but not why, and says nothing of a hang-up for
//! five seconds. Both decide what becomes of the job, so they are taken from the messages here.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::io::{StdioReader, StdioWriter, stdio_pipes};

use super::tether::{Release, Tether};

/// Lets quick calls finish for a client that writes its requests and closes, as a pipeline does.
/// The official SDKs allow a server two seconds to exit.
const LAST_CALLS: Duration = Duration::from_secs(1);

pub struct Tethering {
    inner: AsyncRwTransport<RoleServer, StdioReader, StdioWriter>,
    calls: HashMap<RequestId, Tether>,
}

pub fn stdio() -> Tethering {
    let (reader, writer) = stdio_pipes();
    Tethering { inner: AsyncRwTransport::new(reader, writer), calls: HashMap::new() }
}

impl Transport<RoleServer> for Tethering {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Response(response) => self.calls.remove(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref().and_then(|id| self.calls.remove(id)),
            _ => None,
        };
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut message = self.inner.receive().await;
        match &mut message {
            Some(JsonRpcMessage::Request(request)) => {
                if let ClientRequest::CallToolRequest(call) = &mut request.request {
                    let tether = Tether::default();
                    call.extensions.insert(tether.clone());
                    self.calls.insert(request.id.clone(), tether);
                }
            }
            Some(JsonRpcMessage::Notification(notice)) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                    && let Some(tether) = self.calls.remove(id)
                {
                    tether.release(Release::for_reason(cancelled.params.reason.as_deref()));
                }
            }
            Some(_) => {}
            None => {
                let calls = std::mem::take(&mut self.calls);
                tokio::spawn(async move {
                    tokio::time::sleep(LAST_CALLS).await;
                    calls.values().for_each(|tether| tether.release(Release::HungUp));
                });
            }
        }
        message
    }

    async fn close(&mut self) -> io::Result<()> {
        self.inner.close().await
    }
}
