//! The protocol's side of a call: its thread, its progress, and the questions that it raises.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::time::Instant;

use super::agent::{Agent, Step, Work};
use super::answer::Answer;
use super::arguments::Arguments;
use super::elicitation::{Asked, Questions};
use super::tether::Tether;
use super::{approval, tools};
use crate::text::escape;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

pub struct Handler {
    agent: Arc<Agent>,
    questions: Questions,
}

impl Handler {
    pub fn new(agent: Agent) -> Self {
        Self { agent: Arc::new(agent), questions: Questions::default() }
    }

    async fn perform(
        &self,
        mut work: Work,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let tether = context.extensions.get::<Tether>().cloned().unwrap_or_default();
        loop {
            let (agent, tether) = (self.agent.clone(), tether.clone());
            let step = tokio::task::spawn_blocking(move || agent.take_turn(tether, work)).await;
            work = match step.unwrap_or_else(|panic| Step::Done(Answer::error(panic))) {
                Step::Done(answer) => return CallToolResult::from(answer).into(),
                Step::Ask(question) => match self.questions.ask(question, context).await {
                    Asked::Now(work) => work,
                    Asked::Later(result) => return result.into(),
                },
            };
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("shx", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let definitions =
            tools::ALL.iter().map(|tool| tool.definition(self.agent.default_timeout()));
        Ok(ListToolsResult::with_all_items(definitions.collect()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = tools::ALL.iter().find(|tool| tool.name == call.name) else {
            let names: Vec<_> = tools::ALL.iter().map(|tool| tool.name).collect();
            let message =
                format!("there is no tool `{:.60}`; the tools are {}", call.name, names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        };
        let given = call.arguments.unwrap_or_default();
        let label = ["description", "command"].iter().find_map(|name| given.get(*name)?.as_str());
        let label = format!("{:.80}", label.unwrap_or(tool.name));
        let work: Work = match &call.request_state {
            Some(state) => self.questions.resume(state, call.input_responses)?,
            None => {
                Box::new(move |turn| approval::attempt(turn, tool, Arguments::check(tool, given)?))
            }
        };
        tokio::select! {
            response = self.perform(work, &context) => Ok(response),
            never = report_progress(&label, &context) => match never {},
        }
    }
}

/// Tells the user what is taking so long, and keeps alive the clients that count on progress.
async fn report_progress(
    label: &str,
    context: &RequestContext<RoleServer>,
) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let start = Instant::now();
    loop {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        let seconds = start.elapsed().as_secs();
        let progress = ProgressNotificationParam::new(token.clone(), seconds as f64)
            .with_message(format!("{} ({seconds}s)", escape(label)));
        // It fails once the call is cancelled, which the work learns by its tether.
        let _ = context.peer.notify_progress(progress).await;
    }
}
