//! What the supervisor decides about a job's sandbox.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::level::Kernel;
use super::plan::existing;
use super::{Network, ProjectSettings, Settings};
use crate::paths::Paths;

pub struct Request<'a> {
    pub project: &'a Path,
    pub home: &'a Path,
    /// The caller's own environment, without what the call adds to it.
    pub env: &'a [(OsString, OsString)],
    pub paths: &'a Paths,
    pub settings: &'a Settings,
    /// Of what they loosen, only what is trusted.
    pub project_settings: &'a ProjectSettings,
    /// Paths from permission rules, which no setting lifts. They need not exist.
    pub deny_read: &'a [PathBuf],
    pub deny_write: &'a [PathBuf],
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the sandbox cannot be set up here: {0}")]
    Broken(String),
    #[error("the sandbox cannot use {path:?}: {cause}")]
    Path { path: PathBuf, cause: io::Error },
    #[error("[sandbox] {key} has {entry:?}: {problem}; correct or remove that entry")]
    Setting { key: &'static str, entry: String, problem: String },
    #[error(
        "the sandbox hides {hidden:?}, so a job cannot work in {wanted:?}; add that to [sandbox] allow_read, or work elsewhere"
    )]
    Hidden { hidden: PathBuf, wanted: PathBuf },
    #[error(
        "the sandbox cannot protect {path:?} inside {root:?}, which jobs may write to, {why}; move one of the two"
    )]
    Exposed { path: PathBuf, root: PathBuf, why: &'static str },
}

/// It holds for every start of the job, however much later. Keepers from before an upgrade read it
/// too, so its form is as fixed as their protocol's. Serde refuses a `PathBuf` that is not UTF-8.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub(super) kernel: Kernel,
    pub(super) network: Network,
    pub(super) project: OsString,
    pub(super) home: OsString,
    temp: OsString,
    pub(super) state: OsString,
    pub(super) config: OsString,
    /// The caller's variables that name paths.
    pub(super) places: Vec<(OsString, OsString)>,
    pub(super) user: ProjectSettings,
    pub(super) local: ProjectSettings,
    pub(super) deny_read: Vec<OsString>,
    pub(super) deny_write: Vec<OsString>,
}

impl Profile {
    pub fn new(request: &Request<'_>) -> Result<Self, Error> {
        let Request { settings, paths, env, .. } = request;
        let names_paths = |(name, value): &&(OsString, OsString)| {
            name == "PATH" || Path::new(value).is_absolute()
        };
        let texts = |paths: &[PathBuf]| paths.iter().map(OsString::from).collect();
        Ok(Self {
            kernel: Kernel::find(settings).map_err(Error::Broken)?,
            network: settings.network,
            project: existing(request.project)?.real.into(),
            home: request.home.into(),
            temp: temp_of(request)?.into(),
            state: paths.state.clone().into(),
            config: paths.config.clone().into(),
            places: env.iter().filter(names_paths).cloned().collect(),
            user: ProjectSettings {
                allow_write: settings.allow_write.clone(),
                allow_read: settings.allow_read.clone(),
                deny_read: settings.deny_read.clone(),
            },
            local: request.project_settings.clone(),
            deny_read: texts(request.deny_read),
            deny_write: texts(request.deny_write),
        })
    }

    /// The job's `TMPDIR`.
    pub fn temp(&self) -> &Path {
        self.temp.as_ref()
    }
}

/// A temporary directory that the project's sandboxed jobs share with nobody else. The system's own
/// holds other programs' sockets and files, and often other projects.
fn temp_of(request: &Request<'_>) -> Result<PathBuf, Error> {
    // FNV-1a, since the standard hasher may change between builds.
    let mix = |hash: u64, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = request.project.as_os_str().as_bytes().iter().fold(0xcbf2_9ce4_8422_2325, mix);
    let name = format!("shx-{}-{hash:016x}", rustix::process::geteuid().as_raw());
    let mut values = request.env.iter().filter(|(name, _)| name == "TMPDIR");
    let usual = values.next().map(|(_, dir)| Path::new(dir)).filter(|dir| dir.is_absolute());
    // A job that is restarted has it for its TMPDIR already.
    let usual = usual.and_then(|dir| if dir.ends_with(&name) { dir.parent() } else { Some(dir) });
    let parent = usual.and_then(|dir| existing(dir).ok());
    Ok(parent.map_or_else(|| existing("/tmp".as_ref()), Ok)?.real.join(name))
}
