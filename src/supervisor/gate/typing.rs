//! Input for a job, as commands or code if something in the job would run it.

use std::collections::BTreeSet;
use std::fs;

use super::judging::aside;
use super::{subject, whole_command};
use crate::inspect;
use crate::job::Failure;
use crate::policy::{Reader, Subject};
use crate::protocol::Stroke;
use crate::supervisor::job::Job;

/// The shells and interpreters that read the job's input now, or that its command will start.
pub async fn readers(job: &Job) -> Result<Vec<Reader>, Failure> {
    let exec = job.exec.borrow().clone();
    let environment = exec.map(|exec| exec.context.environment.clone()).unwrap_or_default();
    let (command, keeper) = (subject(&whole_command(job), &environment), job.keeper_pid());
    aside(move || {
        let members = keeper.map(inspect::descendants).unwrap_or_default();
        let running = members.iter().filter_map(|member| words(member.pid));
        let readers: BTreeSet<Reader> =
            running.chain([command]).flat_map(|subject| Reader::all_in(&subject)).collect();
        readers.into_iter().collect()
    })
    .await
}

fn words(pid: u32) -> Option<Subject> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let line = String::from_utf8_lossy(&line);
    Some(Subject::Arguments(line.split_terminator('\0').map(str::to_owned).collect()))
}

pub fn subjects(readers: &[Reader], strokes: &[Stroke]) -> Vec<Subject> {
    let bytes = |stroke: &Stroke| match stroke {
        Stroke::Text(bytes) => bytes.clone(),
        Stroke::Enter => b"\n".into(),
        Stroke::Key(key) => key.bytes(false),
        Stroke::EndOfInput => Vec::new(),
    };
    let typed: Vec<u8> = strokes.iter().flat_map(bytes).collect();
    let typed = String::from_utf8_lossy(&typed);
    readers.iter().filter_map(|reader| reader.subject(&typed)).collect()
}
