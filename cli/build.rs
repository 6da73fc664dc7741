//! Links the binary statically where the C library allows it.
//!
//! Every shx command is a new process that does little, so loading shared libraries and applying
//! relocations is much of its time. Cargo ignores a repository's own `rustflags` when it installs
//! from git or a registry, which leaves a build script as the only way to ask for this.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=cli/build.rs");
    println!("cargo::rerun-if-env-changed=SHX_LINK_DYNAMIC");
    let var = |name| env::var(name).unwrap_or_default();
    let is_native_glibc = var("TARGET") == var("HOST") && var("TARGET").ends_with("-linux-gnu");
    // Sanitizers and an explicit choice of linking both come as flags, and neither survives this.
    let has_own_flags = ["sanitizer", "crt-static"]
        .iter()
        .any(|flag| var("CARGO_ENCODED_RUSTFLAGS").contains(flag));
    if !is_native_glibc
        || has_own_flags
        || !var("SHX_LINK_DYNAMIC").is_empty()
        || !can_link_statically()
    {
        return;
    }
    // rustc asks for these libraries by name, ahead of any flag of ours. The linker finds these
    // scripts first, and each sends it to the archives.
    let dir = PathBuf::from(var("OUT_DIR"));
    for (library, archives) in [
        ("c", "-l:libc.a -l:libgcc.a -l:libgcc_eh.a"),
        ("gcc_s", "-l:libgcc_eh.a"),
        ("m", "-l:libm.a"),
    ] {
        fs::write(dir.join(format!("lib{library}.so")), format!("GROUP({archives})"))
            .expect("OUT_DIR is writable");
    }
    for argument in [&format!("-L{}", dir.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

/// Some distributions ship the archives apart. A separate libpthread means a glibc before 2.34, whose
/// archives cannot start threads or look a user up without more help.
fn can_link_statically() -> bool {
    let has = |library: &str| {
        let linker = env::var("RUSTC_LINKER").unwrap_or("cc".into());
        let found = Command::new(linker).arg(format!("-print-file-name={library}")).output();
        found.is_ok_and(|found| {
            Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute()
        })
    };
    ["libc.a", "libm.a", "libgcc_eh.a"].into_iter().all(has) && !has("libpthread.so")
}
