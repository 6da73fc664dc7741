//! A real Vite app behind `npm run dev`. Vite is installed from the npm registry on the first run.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::fetch;
use crate::support::{Home, skip};

/// Its `node_modules`, or why it cannot be had.
fn install_vite() -> Result<PathBuf, String> {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("vite");
    let done = dir.join("installed");
    if !done.exists() {
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--fetch-retries=0", "vite@8", "--prefix"]).arg(&dir);
        let output = npm.output().map_err(|error| error.to_string())?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into_owned());
        }
        std::fs::write(done, "").unwrap();
    }
    Ok(dir.join("node_modules"))
}

#[test]
fn vite_serves_after_each_of_ten_restarts_and_frees_its_port() {
    let home = Home::new();
    if home.lacks("npm") {
        return;
    }
    let modules = match install_vite() {
        Ok(modules) => modules,
        Err(why) => return skip(&format!("Vite cannot be installed: {why}")),
    };
    std::os::unix::fs::symlink(modules, home.path("node_modules")).unwrap();
    home.write("package.json", r#"{"scripts": {"dev": "vite --host 127.0.0.1"}}"#);
    home.write(".npmrc", "update-notifier=false\n");
    home.write("index.html", "<h1>A page from Vite</h1>");

    let run = home.shx(&["run", "--name", "web", "--until-port", "any", "npm", "run", "dev"]).ok();
    let port = home.port_of("web");
    let address = format!("is ready at http://localhost:{port}\n");
    run.says(&address);
    assert!(fetch(port).contains("A page from Vite"));
    for _ in 0..10 {
        home.shx(&["restart", "web"]).ok().says(&address);
        assert!(fetch(port).contains("A page from Vite"));
    }
    home.shx(&["kill", "web"]).ok();
    let _taken = TcpListener::bind(("127.0.0.1", port)).unwrap();
    let strict = format!("npm run dev -- --port {port} --strictPort");
    let refused = home.shx(&["run", "--until-port", &port.to_string(), &strict]).exits(1);
    refused.says(&format!("port {port} is held by "));
}
