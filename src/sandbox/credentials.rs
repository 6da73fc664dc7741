//! Where tools keep their secrets.

use std::fs;

use super::home::Home;
use super::layout::Cover;
use super::resolve::Resolved;

/// Under the home directory.
const SECRETS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".oci",
    ".docker/config.json",
    ".netrc",
    ".git-credentials",
    ".pgpass",
    ".my.cnf",
    ".pypirc",
    ".s3cfg",
    ".boto",
    ".vault-token",
    ".password-store",
    ".terraformrc",
    ".terraform.d/credentials.tfrc.json",
    ".pulumi/credentials.json",
    ".fly/config.yml",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".composer/auth.json",
    ".claude/.credentials.json",
    ".claude.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".mozilla",
    ".config/gcloud",
    ".config/gh/hosts.yml",
    ".config/glab-cli",
    ".config/hub",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/containers/auth.json",
    ".config/composer/auth.json",
    ".config/pypoetry/auth.toml",
    ".config/doctl",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".config/chromium",
    ".config/google-chrome",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    ".local/share/uv/credentials",
];

/// Variables that move a secret, each with its path under the variable's value.
const MOVED: &[(&str, &str)] = &[
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AZURE_CONFIG_DIR", ""),
    ("CARGO_HOME", "credentials"),
    ("CARGO_HOME", "credentials.toml"),
    ("CLAUDE_CONFIG_DIR", ".credentials.json"),
    ("CLOUDSDK_CONFIG", ""),
    ("DOCKER_CONFIG", "config.json"),
    ("GH_CONFIG_DIR", "hosts.yml"),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("HF_HOME", "token"),
    ("KUBECONFIG", ""),
    ("NETRC", ""),
];

/// Settings that an install needs, such as the registry's address, and that may hold a token too.
const MIXED: &[&str] = &[
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".bunfig.toml",
    ".bundle/config",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".pip/pip.conf",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
];

/// The usual places of credentials, relative to the home directory.
pub fn credential_paths() -> impl Iterator<Item = &'static str> {
    SECRETS.iter().chain(MIXED).copied()
}

/// The credentials that exist, and what to do with each.
pub fn find(home: &Home<'_>) -> Vec<(Resolved, Cover)> {
    let moved = MOVED
        .iter()
        .filter_map(|(variable, path)| Resolved::new(&home.variable(variable)?.join(path)).ok());
    let secrets = SECRETS.iter().flat_map(|path| home.find(path)).chain(moved);
    let mixed = MIXED.iter().flat_map(|path| home.find(path)).filter_map(|file| {
        // Reading a named pipe would stall the supervisor.
        let bytes = file.real.is_file().then(|| fs::read(&file.real))?.ok()?;
        Some((file, Cover::Redacted(redact(&String::from_utf8_lossy(&bytes))?)))
    });
    // A tool is told to keep no credentials by pointing it at /dev/null.
    let secrets = secrets.filter(|secret| secret.real.is_file() || secret.real.is_dir());
    secrets.map(|secret| (secret, Cover::Hidden)).chain(mixed).collect()
}

/// `text` without the lines that hold a secret, if there are any.
fn redact(text: &str) -> Option<String> {
    let kept: String = text.split_inclusive('\n').filter(|line| !holds_secret(line)).collect();
    (kept.len() < text.len()).then_some(kept)
}

fn holds_secret(line: &str) -> bool {
    const WORDS: &[&str] =
        &["token", "passw", "passphrase", "secret", "_auth", "authident", "apikey", "api_key"];
    let line = line.to_ascii_lowercase();
    let url_with_login = line
        .split("://")
        .skip(1)
        .any(|rest| rest.split(['/', ' ']).next().is_some_and(|host| host.contains('@')));
    // Bundler names a login after its host, as in `BUNDLE_GEMS__EXAMPLE__COM: "user:password"`.
    let bundler_login = line.starts_with("bundle_") && line.contains("__") && !line.contains("://");
    // `_authToken=${NPM_TOKEN}` only names a variable.
    let from_variable =
        line.trim_end().trim_end_matches(['"', '\'']).ends_with('}') && line.contains("${");
    url_with_login
        || (!from_variable && (bundler_login || WORDS.iter().any(|word| line.contains(word))))
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn only_lines_with_a_secret_are_dropped() {
        let kept = "registry=https://npm.example/@scope/\r\n//a.example/:_authToken=${TOKEN}\r\n";
        assert_eq!(redact(kept), None);
        for secret in [
            "//b.example/:_authToken=made-up\r\n",
            "index-url = https://me:made-up@pypi.example/simple\n",
            "  <password>made-up</password>\n",
            "npmAuthIdent: me:made-up\n",
            "BUNDLE_GEMS__EXAMPLE__COM: \"me:made-up\"",
        ] {
            assert_eq!(redact(&format!("{kept}{secret}")).as_deref(), Some(kept), "{secret}");
        }
    }
}
