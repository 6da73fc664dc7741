//! The Landlock ruleset.

use std::error::Error;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::FileType;

use super::mounts::{SHARED_MEMORY, TERMINALS};
use super::{Layout, open_exactly};

/// Those that a job may write to: sinks, terminals, and graphics cards for computing on.
const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/tty",
    "/dev/ptmx",
    TERMINALS,
    "/dev/dri",
    "/dev/dxg",
    "/dev/kfd",
    "/dev/nvidiactl",
    "/dev/nvidia-uvm",
];

/// The caller's stdin is the one thing that a job holds from outside its mounts.
fn stdin_type() -> io::Result<FileType> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(rustix::stdio::stdin())?.st_mode))
}

/// The job's terminal, if it has one.
pub fn terminal() -> io::Result<Option<BorrowedFd<'static>>> {
    if stdin_type()? == FileType::Directory {
        return Err(io::Error::other("stdin is a directory, which would lead round the sandbox"));
    }
    let streams = [rustix::stdio::stdin(), rustix::stdio::stdout(), rustix::stdio::stderr()];
    Ok(streams.into_iter().find(|stream| rustix::termios::isatty(stream)))
}

/// `writable` holds a handle on each of the layout's writable paths.
pub fn restrict(
    layout: &Layout,
    writable: &[OwnedFd],
    terminal: Option<BorrowedFd<'_>>,
) -> Result<(), Box<dyn Error>> {
    let kernel = layout.kernel;
    // Rights that a later ABI adds would be denied everywhere, so the newest one is named.
    let abi = ABI::from(i32::from(kernel.abi)).min(ABI::V9);
    let mut handled = AccessFs::from_write(abi);
    // Either right makes Landlock look at every open, even one for reading. Mounts need neither.
    if !kernel.namespaces {
        handled |= AccessFs::ReadFile;
    } else if stdin_type()? != FileType::RegularFile {
        handled.remove(AccessFs::Truncate);
    }
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(handled)?;
    if kernel.scopes_signals() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    // From here on, best effort means only that a rule for a file sheds the rights of directories.
    let mut rules = Rules(ruleset.create()?.set_compatibility(CompatLevel::BestEffort));

    // A daemon outside may have its socket in the project. The job's own sockets need no rule.
    let files = handled & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::ResolveUnix);
    for dir in writable {
        rules.allow(dir, files)?;
    }
    if kernel.scopes_sockets() {
        rules.allow_path(&layout.temp, AccessFs::ResolveUnix.into())?;
    }
    let concealed: Vec<&Path> = layout.concealed().collect();
    if kernel.namespaces || !concealed.iter().any(|path| path.starts_with(SHARED_MEMORY)) {
        rules.allow_path(Path::new(SHARED_MEMORY), files)?;
    }
    let device = handled & (AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev);
    for path in DEVICES {
        rules.allow_path(Path::new(path), device)?;
    }
    for card in 0.. {
        if !rules.allow_path(Path::new(&format!("/dev/nvidia{card}")), device)? {
            break;
        }
    }
    if let Some(terminal) = terminal {
        rules.allow(terminal, device)?;
    }
    if !kernel.namespaces {
        rules.allow_reading(Path::new("/"), &concealed)?;
    }
    rules.0.restrict_self()?;
    Ok(())
}

struct Rules(RulesetCreated);

impl Rules {
    fn allow(&mut self, fd: impl AsFd, access: BitFlags<AccessFs>) -> Result<(), Box<dyn Error>> {
        (&mut self.0).add_rule(PathBeneath::new(fd, access))?;
        Ok(())
    }

    /// Whether the path exists. A rule that is left out only takes access away.
    fn allow_path(
        &mut self,
        path: &Path,
        access: BitFlags<AccessFs>,
    ) -> Result<bool, Box<dyn Error>> {
        let Ok(fd) = open_exactly(path) else { return Ok(false) };
        self.allow(fd, access).map(|()| true)
    }

    /// Allows all of `path` but `concealed`. A rule cannot have exceptions, so there is one for
    /// each neighbour of the directories on the way to them.
    fn allow_reading(&mut self, path: &Path, concealed: &[&Path]) -> Result<(), Box<dyn Error>> {
        let beneath: Vec<&Path> =
            concealed.iter().copied().filter(|hidden| hidden.starts_with(path)).collect();
        if beneath.is_empty() {
            return self.allow_path(path, AccessFs::ReadFile.into()).map(drop);
        }
        if beneath.contains(&path) {
            return Ok(());
        }
        let mut children: Vec<_> = match fs::read_dir(path) {
            Ok(entries) => entries
                .flatten()
                .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
                .map(|entry| entry.path())
                .collect(),
            // A shared machine's /home can be crossed but not listed.
            Err(_) => beneath
                .iter()
                .filter_map(|hidden| hidden.ancestors().find(|it| it.parent() == Some(path)))
                .map(Path::to_owned)
                .collect(),
        };
        children.dedup();
        children.iter().try_for_each(|child| self.allow_reading(child, &beneath))
    }
}
