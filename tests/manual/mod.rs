//! The manual: the pages that `shx generate man` writes, and the one that is kept in the repository.

mod readme;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Home;

fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("man")
}

fn generated(home: &Home) -> PathBuf {
    home.shx(&["generate", "man", "new/pages"]).ok().prints("").quiet();
    home.path("new/pages")
}

/// What is left of the names in `dir` that have this start and this end.
fn stems(dir: &Path, start: &str, end: &str) -> BTreeSet<String> {
    let names = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name());
    names
        .filter_map(|name| Some(name.to_str()?.strip_prefix(start)?.strip_suffix(end)?.into()))
        .collect()
}

#[test]
fn the_kept_page_is_current() {
    let home = Home::new();
    let read = |dir: PathBuf| fs::read_to_string(dir.join("shx.1")).unwrap();
    assert!(
        read(generated(&home)) == read(sources()),
        "man/shx.1 is stale: run `cargo run -- generate man target/man && cp target/man/shx.1 man`"
    );
}

#[test]
fn every_topic_has_a_page() {
    let home = Home::new();
    assert_eq!(
        stems(&generated(&home), "shx-", ".7"),
        stems(&sources(), "", ".md"),
        "each man/TOPIC.md must be in TOPICS, in cli/commands/generate/topics.rs"
    );
}

#[test]
fn links_between_topics_lead_somewhere() {
    for topic in stems(&sources(), "", ".md") {
        let text = fs::read_to_string(sources().join(format!("{topic}.md"))).unwrap();
        for event in pulldown_cmark::Parser::new(&text) {
            if let pulldown_cmark::Event::Start(pulldown_cmark::Tag::Link { dest_url, .. }) = event
                && !dest_url.contains("://")
            {
                let file = dest_url.split('#').next().unwrap();
                assert!(sources().join(file).exists(), "{topic}.md links to {dest_url}");
            }
        }
    }
}

#[test]
fn the_pages_format_without_a_warning_and_cover_every_option() {
    let home = Home::new();
    if home.lacks("groff") {
        return;
    }
    let dir = generated(&home);
    let format = |page: &str| {
        let options = ["-man", "-k", "-Tutf8", "-ww", "-P-cbou", "-rLL=100n", page];
        home.program("groff", &options).cwd(&dir).run().ok().quiet().stdout
    };
    for topic in stems(&dir, "shx-", ".7") {
        assert!(format(&format!("shx-{topic}.7")).contains("DESCRIPTION"));
    }
    let page = format("shx.1").replace(['\u{2010}', '\u{2212}'], "-");
    let help = home.shx(&["--help"]).ok().stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let verbs: Vec<_> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(verbs.contains(&"run"), "{help}");
    for verb in verbs.into_iter().filter(|verb| *verb != "help") {
        let (_, rest) = page.split_once(&format!("\n   shx {verb}")).expect(verb);
        let section = rest.split("\n   shx ").next().unwrap();
        let help = home.shx(&[verb, "--help"]).ok().stdout;
        let defined = help.lines().filter(|line| line.trim_start().starts_with('-'));
        let options =
            defined.filter_map(|line| line.split(' ').find(|word| word.starts_with("--")));
        for option in options.filter(|option| *option != "--help") {
            assert!(section.contains(option), "shx.1 lacks {verb} {option}");
        }
    }
}

#[test]
fn a_directory_that_cannot_be_made_is_named() {
    let home = Home::new();
    home.write("file", "");
    home.shx(&["generate", "man", "file/pages"]).exits(125).says("cannot write file/pages/shx.1");
}
