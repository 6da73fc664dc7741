//! A home whose supervisor has the kernel features of a given kind of machine.

use std::ops::Deref;
use std::thread;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::support::{Home, Outcome, skip};

#[derive(Clone, Copy)]
pub struct Tier {
    pub full: bool,
    max_abi: u8,
}

impl Tier {
    pub const FULL: Self = Self { full: true, max_abi: u8::MAX };
    pub const FULL_ABI_6: Self = Self { full: true, max_abi: 6 };
    pub const FULL_ABI_4: Self = Self { full: true, max_abi: 4 };
    pub const BASIC: Self = Self { full: false, max_abi: u8::MAX };
    /// Ubuntu 24.04 as it comes.
    pub const BASIC_ABI_4: Self = Self { full: false, max_abi: 4 };
}

pub struct Lab {
    home: Home,
    pub tier: Tier,
}

impl Deref for Lab {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

impl Lab {
    /// Nothing, and the test is reported as skipped, if this machine cannot reach the tier.
    pub fn new(tier: Tier) -> Option<Self> {
        Self::in_home(Home::ordinary_user(), tier)
    }

    pub fn in_home(home: Home, tier: Tier) -> Option<Self> {
        let lab = Self { home, tier };
        lab.set("");
        let start = || {
            lab.shx(&["daemon", "start"]).ok();
            lab.level()
        };
        let (level, wanted) = match tier.full {
            true => (start(), "full"),
            false => (without(libc::SYS_unshare, libc::EPERM, start), "basic"),
        };
        if level != wanted {
            skip(&format!("the sandbox's level here is {level}, not {wanted}"));
            return None;
        }
        Some(lab)
    }

    /// Writes `config.toml`, with `toml` following the head of the `[sandbox]` table.
    pub fn set(&self, toml: &str) {
        self.configure(&format!("[sandbox]\nmax_landlock_abi = {}\n{toml}", self.tier.max_abi));
    }

    #[track_caller]
    pub fn inside(&self, script: &str) -> Outcome {
        self.shx(&["run", "--sandbox", script])
    }

    /// `script` fails in the sandbox, and shx says that the sandbox may be why.
    #[track_caller]
    pub fn denies(&self, script: &str) -> Outcome {
        let outcome = self.inside(script);
        assert!(!matches!(outcome.code, 0 | 125), "expected a denial from {outcome:?}");
        outcome.says("the sandbox's doing")
    }

    /// Makes the project a repository with one commit.
    #[must_use]
    pub fn lacks_repository(&self) -> bool {
        if self.lacks("git") {
            return true;
        }
        // Maintenance outlives a commit now and then, which shx would mention.
        let config =
            "[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = no\n";
        self.write(self.user_home().join(".gitconfig"), config);
        self.bash("git init -qb main && echo a >a && git add a && git commit -qm first").ok();
        false
    }
}

impl Home {
    /// As `doctor` reports it.
    pub fn level(&self) -> String {
        self.shx(&["doctor", "--json"]).json()["sandbox"]["level"].as_str().unwrap().to_owned()
    }
}

/// Runs `action` so that, in all that it starts, the system call `call` fails with `errno`.
pub fn without<T: Send>(call: i64, errno: i32, action: impl FnOnce() -> T + Send) -> T {
    let arch = std::env::consts::ARCH.try_into().unwrap();
    let fail = SeccompAction::Errno(errno as u32);
    let filter = SeccompFilter::new([(call, vec![])].into(), SeccompAction::Allow, fail, arch);
    let program: BpfProgram = filter.unwrap().try_into().unwrap();
    // A filter binds only the thread that installs it.
    let filtered = || {
        seccompiler::apply_filter(&program).unwrap();
        action()
    };
    thread::scope(|scope| scope.spawn(filtered).join().unwrap())
}
