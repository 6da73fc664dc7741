//! From a [`Profile`] and what exists now to a [`Layout`].
//!
//! An earlier job may have changed anything that is writable, so nothing found there is allowed to
//! widen the layout.

use std::collections::BTreeMap;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::git::Repository;
use super::home::Home;
use super::layout::Cover;
use super::resolve::Resolved;
use super::{Error, Layout, Profile, caches, credentials};
use crate::config::PROJECT_FILE;

/// In a project, besides `.claude`. The agents' files say how shx is started for them.
const RULE_FILES: &[&str] = &[PROJECT_FILE, ".mcp.json", ".codex", ".gemini", ".cursor/mcp.json"];

impl Profile {
    pub fn layout(&self) -> Result<Layout, Error> {
        let home = Home::new(existing(self.home.as_ref())?, &self.places);
        let other = home.variable("HOME").filter(|dir| *dir != self.home);
        let other = other.and_then(|dir| home.resolve(&dir)).filter(|it| it.real != home.dir.real);
        let other_home = other.map(|dir| Home::new(dir, &self.places));
        let project = existing(self.project.as_ref())?;
        if !project.links.is_empty() {
            let cause = io::Error::other("it has been replaced by a link");
            return Err(Error::Path { path: self.project.clone().into(), cause });
        }
        create_temp(self.temp())?;
        let layout = Layout {
            kernel: self.kernel,
            network: self.network,
            temp: self.temp().to_owned(),
            project: project.real.clone(),
            writable: Vec::new(),
            covers: BTreeMap::new(),
        };
        let mut plan =
            Plan { profile: self, home, other_home, project, layout, readable: Vec::new() };
        let repository = Repository::of(&plan.project);
        let wanted = plan.allow(repository.as_ref())?;
        plan.hide()?;
        plan.protect(repository.as_ref())?;
        plan.finish(&wanted)
    }
}

struct Plan<'a> {
    profile: &'a Profile,
    home: Home<'a>,
    /// The caller's, if it is not the supervisor's.
    other_home: Option<Home<'a>>,
    project: Resolved,
    layout: Layout,
    /// From `allow_read`.
    readable: Vec<PathBuf>,
}

/// A path from the settings.
struct Entry<'a> {
    key: &'static str,
    text: &'a str,
}

impl Entry<'_> {
    fn error(&self, problem: impl ToString) -> Error {
        Error::Setting { key: self.key, entry: self.text.to_owned(), problem: problem.to_string() }
    }
}

impl<'a> Plan<'a> {
    fn homes(&self) -> impl Iterator<Item = &Home<'a>> {
        [&self.home].into_iter().chain(&self.other_home)
    }

    fn holds_home(&self, dir: &Path) -> bool {
        self.homes().any(|home| home.dir.real.starts_with(dir))
    }

    /// Settles what is writable and readable. Returns the directories that the job cannot do without.
    fn allow(&mut self, repository: Option<&Repository>) -> Result<Vec<PathBuf>, Error> {
        let Profile { user: settings, local, .. } = self.profile;
        let writes = self.grants("allow_write", &settings.allow_write, &local.allow_write)?;
        let reads = self.grants("allow_read", &settings.allow_read, &local.allow_read)?;
        let mut wanted = vec![self.layout.temp.clone(), self.project.real.clone()];
        let mut usual = vec![self.project.clone()];
        usual.extend(repository.map(|repository| repository.common.clone()));
        usual.extend(caches::find(self.other_home.as_ref().unwrap_or(&self.home)));
        usual.retain(|place| !self.holds_home(&place.real));

        let places = usual.iter().chain(writes.iter().map(|(_, place)| place));
        let changeable: Vec<&Path> = places.map(|place| place.real.as_path()).collect();
        let planted_link = |place: &Resolved| {
            let planted = |link: &&PathBuf| {
                let holds_link = |root: &&Path| link.starts_with(root);
                let holders: Vec<&Path> = changeable.iter().copied().filter(holds_link).collect();
                !holders.is_empty() && !holders.iter().any(|root| place.real.starts_with(root))
            };
            place.links.iter().find(planted).cloned()
        };
        for (entry, place) in writes.iter().chain(&reads) {
            if let Some(link) = planted_link(place) {
                return Err(entry.error(format_args!(
                    "it leads through the link {link:?}, which a job could point anywhere"
                )));
            }
        }
        let mut roots = vec![self.layout.temp.clone()];
        roots
            .extend(usual.iter().filter(|it| planted_link(it).is_none()).map(|it| it.real.clone()));
        for (entry, place) in &writes {
            if place.real.parent().is_none() {
                return Err(entry.error("that would leave nothing protected"));
            }
            roots.push(place.real.clone());
            wanted.push(place.real.clone());
        }
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        self.layout.writable = roots;
        self.readable = reads.into_iter().map(|(_, place)| place.real).collect();
        Ok(wanted)
    }

    fn grants(
        &self,
        key: &'static str,
        global: &'a [String],
        local: &'a [String],
    ) -> Result<Vec<(Entry<'a>, Resolved)>, Error> {
        let grant = |text: &'a String| {
            let entry = Entry { key, text };
            let place = self.locate(text).map_err(|error| entry.error(error))?;
            Ok((entry, place))
        };
        global.iter().chain(local).map(grant).collect()
    }

    fn locate(&self, text: &str) -> io::Result<Resolved> {
        let found = match Path::new(text).strip_prefix("~") {
            Ok(rest) => self.home.dir.join(rest),
            Err(_) if text.is_empty() => Err(io::Error::other("it is empty")),
            Err(_) => self.project.join(text),
        };
        found.map_err(|error| match text.contains(['*', '$']) {
            true => io::Error::other("patterns and variables are not expanded"),
            false => error,
        })
    }

    fn hide(&mut self) -> Result<(), Error> {
        let Profile { user: settings, local, state, deny_read, .. } = self.profile;
        let secrets: Vec<_> = self.homes().flat_map(credentials::find).collect();
        for (secret, cover) in secrets {
            let lifts = |dir: &PathBuf| secret.real.starts_with(dir) && !self.holds_home(dir);
            if self.readable.iter().any(lifts) {
                continue;
            }
            if !secret.real.starts_with(&self.project.real) || self.holds_home(&self.project.real) {
                self.require_protectable(&secret.real)?;
            }
            self.conceal(&secret, &cover);
        }
        for text in settings.deny_read.iter().chain(&local.deny_read) {
            // Not every project has a `.env`, nor everyone who clones one the same home. The
            // user's own entry for a fixed place, though, is missing only by mistake.
            let fixed = text.starts_with(['~', '/']) && settings.deny_read.contains(text);
            match self.locate(text) {
                Ok(place) => self.conceal(&place, &Cover::Hidden),
                Err(error) if error.kind() == io::ErrorKind::NotFound && !fixed => {}
                Err(error) => return Err(Entry { key: "deny_read", text }.error(error)),
            }
        }
        // With SHX_HOME set, the usual supervisor's state is hidden as well.
        for state in self.home.find(".local/state/shx").chain([existing(state.as_ref())?]) {
            self.require_protectable(&state.real)?;
            self.cover(&state, Cover::Hidden);
        }
        for place in deny_read.iter().flat_map(|path| Resolved::new(path.as_ref())) {
            self.cover(&place, Cover::Hidden);
        }
        Ok(())
    }

    /// Covers `place`, but for what `allow_read` names beneath it.
    fn conceal(&mut self, place: &Resolved, cover: &Cover) {
        let is_beneath = |path: &PathBuf| path.starts_with(&place.real) && *path != place.real;
        let listing = self.readable.iter().any(is_beneath).then(|| fs::read_dir(&place.real));
        let Some(Ok(entries)) = listing else { return self.cover(place, cover.clone()) };
        for real in entries.flatten().map(|entry| entry.path()) {
            if !real.is_symlink() && !self.readable.contains(&real) {
                self.conceal(&Resolved { real, links: place.links.clone() }, cover);
            }
        }
    }

    /// Makes read-only whatever governs later jobs or runs outside the sandbox.
    fn protect(&mut self, repository: Option<&Repository>) -> Result<(), Error> {
        let config = PathBuf::from(&self.profile.config);
        let mut paths = vec![config.clone(), self.home.dir.real.join(".claude")];
        paths.extend(self.profile.deny_write.iter().map(PathBuf::from));
        if let Some(dir) = config.ancestors().find_map(|path| self.home.resolve(path))
            && let Some(root) = self.layout.root_of(&dir.real)
        {
            self.require_protectable(&dir.real)?;
            if dir.real == root {
                let why = "while it does not exist";
                return Err(Error::Exposed { path: config.clone(), root: root.to_owned(), why });
            }
            paths.push(dir.real);
        }
        if !self.layout.kernel.namespaces {
            return Ok(());
        }
        let claude = self.project.real.join(".claude");
        if let Some(repository) = repository {
            paths.extend(repository.protected());
            // Settings there run commands, and only what exists can be protected. Git does not
            // see an empty directory.
            if self.layout.root_of(&claude).is_some() {
                let _ = fs::create_dir(&claude);
            }
        }
        let mut places: Vec<Resolved> = paths.iter().flat_map(|it| self.home.resolve(it)).collect();
        places.extend(RULE_FILES.iter().flat_map(|name| self.project.join(name)));
        if let Ok(git) = self.project.join(".git") {
            self.cover(&git, if git.real.is_dir() { Cover::Pinned } else { Cover::ReadOnly });
        }
        for place in places {
            self.cover(&place, Cover::ReadOnly);
        }
        if let Ok(claude) = self.project.join(".claude") {
            let is_empty = fs::read_dir(&claude.real).is_ok_and(|mut all| all.next().is_none());
            self.cover(&claude, if is_empty { Cover::Vacant } else { Cover::ReadOnly });
            for file in ["settings.json", "settings.local.json"].iter().flat_map(|f| claude.join(f))
            {
                self.cover(&file, Cover::ReadOnly);
            }
        }
        Ok(())
    }

    fn require_protectable(&self, path: &Path) -> Result<(), Error> {
        match self.layout.root_of(path) {
            Some(root) if !self.layout.kernel.namespaces => Err(Error::Exposed {
                path: path.to_owned(),
                root: root.to_owned(),
                why: "at the basic level",
            }),
            _ => Ok(()),
        }
    }

    /// Covers `place`, and pins whatever a job could rename to make its path lead elsewhere.
    fn cover(&mut self, place: &Resolved, cover: Cover) {
        let mut covers = Vec::new();
        for path in place.links.iter().chain([&place.real]) {
            if let Some(root) = self.layout.root_of(path) {
                let way = path.ancestors().take_while(|ancestor| *ancestor != root);
                covers.extend(way.map(|ancestor| (ancestor.to_owned(), Cover::Pinned)));
            }
        }
        if cover.conceals() || self.layout.root_of(&place.real).is_some() {
            covers.push((place.real.clone(), cover));
        }
        for (path, cover) in covers {
            let slot = self.layout.covers.entry(path).or_insert(Cover::Pinned);
            *slot = cover.max(slot.clone());
        }
    }

    fn finish(self, wanted: &[PathBuf]) -> Result<Layout, Error> {
        let denied: Vec<Resolved> = self
            .profile
            .deny_write
            .iter()
            .flat_map(|path| self.home.resolve(path.as_ref()))
            .collect();
        let mut layout = self.layout;
        let concealed: Vec<PathBuf> = layout.concealed().map(Path::to_owned).collect();
        let hider = |path: &Path| concealed.iter().find(|hidden| path.starts_with(hidden));
        if let Some((wanted, hidden)) = wanted.iter().find_map(|path| Some((path, hider(path)?))) {
            return Err(Error::Hidden { hidden: hidden.clone(), wanted: wanted.clone() });
        }
        layout.writable.retain(|root| {
            let is_denied = denied.iter().any(|place| root.starts_with(&place.real));
            *root == layout.temp || !(is_denied || hider(root).is_some())
        });
        // Each cover costs a mount. One is needless beneath another that does as much.
        let mut outer: Option<PathBuf> = None;
        layout.covers.retain(|path, cover| {
            if hider(path).is_some_and(|hidden| hidden != path) {
                return false;
            }
            match &outer {
                Some(dir) if path.starts_with(dir) => cover.conceals(),
                _ => {
                    outer = (*cover != Cover::Pinned).then(|| path.clone());
                    true
                }
            }
        });
        Ok(layout)
    }
}

pub(super) fn existing(path: &Path) -> Result<Resolved, Error> {
    Resolved::new(path).map_err(|cause| Error::Path { path: path.to_owned(), cause })
}

/// Its name can be guessed, and its parent is open to other users.
fn create_temp(path: &Path) -> Result<(), Error> {
    let user = rustix::process::geteuid().as_raw();
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() && found.uid() == user => Ok(()),
        Ok(_) => Err(io::Error::other("it is not a directory of yours; set TMPDIR")),
        Err(_) => match fs::DirBuilder::new().mode(0o700).create(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return create_temp(path),
            made => made,
        },
    }
    .map_err(|cause| Error::Path { path: path.to_owned(), cause })
}
