//! Putting a question to the person behind the client.
//!
//! After an `initialize` handshake the server sends a request of its own. In the stateless protocol
//! it returns the question as the call's result, and the client calls again with the reply.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use rmcp::model::{
    ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, InputResponses, ProtocolVersion,
    ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, RoleServer};

use super::agent::{Step, Turn, Work, lock};
use crate::client::Result;

/// As long as a job waits for approval.
const PATIENCE: Duration = Duration::from_secs(600);
const KEY: &str = "approval";

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Yes,
    No,
    /// The client cannot ask, or the person dismissed the question.
    Unanswered,
}

type Sequel = Box<dyn FnOnce(&mut Turn, Verdict) -> Result<Step> + Send>;

pub struct Question {
    text: String,
    sequel: Sequel,
}

impl Question {
    pub fn new(
        text: String,
        sequel: impl FnOnce(&mut Turn, Verdict) -> Result<Step> + Send + 'static,
    ) -> Self {
        Self { text, sequel: Box::new(sequel) }
    }

    fn request(&self) -> ElicitRequest {
        ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: self.text.clone(),
            requested_schema: ElicitationSchema::new(Default::default()),
        })
    }

    fn settle(self, reply: Option<ElicitResult>) -> Work {
        let verdict = match reply.map(|reply| reply.action) {
            Some(ElicitationAction::Accept) => Verdict::Yes,
            Some(ElicitationAction::Decline) => Verdict::No,
            _ => Verdict::Unanswered,
        };
        Box::new(move |turn| (self.sequel)(turn, verdict))
    }
}

pub enum Asked {
    Now(Work),
    Later(InputRequiredResult),
}

/// The questions that are with the client. It holds only a random key to each, so a reply can
/// approve nothing but what was shown.
#[derive(Default)]
pub struct Questions(Mutex<HashMap<String, (Instant, Question)>>);

impl Questions {
    pub async fn ask(&self, question: Question, context: &RequestContext<RoleServer>) -> Asked {
        let elicitation = context.client_capabilities().and_then(|client| client.elicitation);
        if !elicitation.is_some_and(|elicitation| elicitation.supports_form()) {
            return Asked::Now(question.settle(None));
        }
        let request = question.request();
        if context.protocol_version().is_none_or(|version| version < ProtocolVersion::V_2026_07_28)
        {
            return Asked::Now(question.settle(elicit(request, context).await));
        }
        let state = crate::sys::random().to_string();
        let mut open = lock(&self.0);
        open.retain(|_, (asked, _)| asked.elapsed() < PATIENCE);
        open.insert(state.clone(), (Instant::now(), question));
        let requests = [(KEY.to_owned(), InputRequest::Elicitation(request))].into();
        Asked::Later(InputRequiredResult::new(Some(requests), Some(state)))
    }

    pub fn resume(
        &self,
        state: &str,
        replies: Option<InputResponses>,
    ) -> std::result::Result<Work, ErrorData> {
        let Some((_, question)) = lock(&self.0).remove(state) else {
            return Err(ErrorData::invalid_params(
                "that question has expired; make the call afresh",
                None,
            ));
        };
        let reply =
            replies.and_then(|mut replies| serde_json::from_value(replies.remove(KEY)?).ok());
        Ok(question.settle(reply))
    }
}

async fn elicit(
    request: ElicitRequest,
    context: &RequestContext<RoleServer>,
) -> Option<ElicitResult> {
    let request = ServerRequest::ElicitRequest(request);
    let sent = context.peer.send_cancellable_request(request, PeerRequestOptions::no_options());
    let mut asking = sent.await.ok()?;
    let reply = tokio::time::timeout(PATIENCE, context.ct.run_until_cancelled(&mut asking.rx));
    match reply.await {
        Ok(Some(Ok(Ok(ClientResult::ElicitResult(reply))))) => Some(reply),
        Ok(Some(_)) => None,
        _ => {
            // Takes the question off the person's screen.
            let _ = asking.cancel(None).await;
            None
        }
    }
}
