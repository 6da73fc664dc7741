//! Outliving the login that started the supervisor, under systemd.
//!
//! `setsid` does not leave a scope, and systemd may end a scope when its terminal or session closes.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::store::Log;

/// Moves this process to a scope of its own where that is safer than staying.
pub fn outlive(log: &Log) {
    let scope = || std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let (before, uid) = (scope(), rustix::process::geteuid().as_raw());
    let lingers = || {
        output("loginctl", &["show-user", &uid.to_string(), "--property=Linger"]).contains("=yes")
    };
    if !should_move(&before, lingers) {
        return;
    }
    let pid = std::process::id().to_string();
    let (bus, unit) =
        (format!("--address=unix:path=/run/user/{uid}/bus"), format!("shx-{pid}.scope"));
    let manager = [
        "org.freedesktop.systemd1",
        "/org/freedesktop/systemd1",
        "org.freedesktop.systemd1.Manager",
    ];
    // Without `OOMPolicy`, one job running out of memory would end them all. Old versions refuse it.
    let with_policy = ["2", "PIDs", "au", "1", &pid, "OOMPolicy", "s", "continue", "0"];
    let start = |properties: &&[&str]| {
        let call = ["StartTransientUnit", "ssa(sv)a(sa(sv))", &unit, "fail"];
        !output(
            "busctl",
            &[&[&bus, "--timeout=1", "call"][..], &manager, &call, properties].concat(),
        )
        .is_empty()
    };
    let asked = [&with_policy[..], &["1", "PIDs", "au", "1", &pid, "0"]].iter().any(start);
    // The move happens after the answer, and must come before the first child does.
    let moved = |_| {
        std::thread::sleep(Duration::from_millis(2));
        scope() != before
    };
    if !(asked && (0..250).any(moved)) {
        log.say("could not leave the login's systemd scope");
    }
}

fn should_move(cgroup: &str, lingers: impl FnOnce() -> bool) -> bool {
    let Some(path) = cgroup.lines().find_map(|line| line.strip_prefix("0::")) else { return false };
    let unit = path.rsplit('/').next().unwrap_or_default();
    if unit.starts_with("session-") {
        // Unless the user lingers, their own manager stops at logout, and a session may well not.
        lingers()
    } else {
        path.contains("/user@") && !unit.starts_with("shx-")
    }
}

fn output(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::should_move;

    #[test]
    fn it_moves_only_where_that_outlives_staying() {
        let user = "0::/user.slice/user-1000.slice";
        for (path, lingers, moves) in [
            ("/session-3.scope", true, true),
            ("/session-3.scope", false, false),
            ("/user@1000.service/app.slice/vte-spawn-1.scope", false, true),
            ("/user@1000.service/app.slice/shx-77.scope", true, false),
        ] {
            assert_eq!(should_move(&format!("{user}{path}\n"), || lingers), moves, "{path}");
        }
        assert!(!should_move("0::/system.slice/cron.service\n", || true));
    }
}
