//! shx.1: every command and option on one page, from the definitions that parse them.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;
use roff::{Roff, bold, roman};

use super::topics::{self, TOPICS};

const EXIT_STATUS: [(&str, &str); 7] = [
    ("the job's own", "From run, wait and attach, once the job has ended; 128+N after signal N."),
    ("75", "The job is still running: it was promoted or detached, or wait ran out of time."),
    ("77", "A permission rule refused the command, or it needs approval."),
    ("124", "shx stopped the job at a time limit."),
    ("125", "shx itself failed: bad usage, an unknown job, a bad directory, a lost job."),
    ("126", "The program cannot be executed."),
    ("127", "The program was not found."),
];

const ENVIRONMENT: [(&str, &str); 5] = [
    ("SHX_HOME", "A directory for a separate supervisor, with its own jobs and config.toml."),
    ("SHX_TIMEOUT", "The default for run --timeout."),
    ("SHX_MODE", "The default for run --mode."),
    ("SHX_JOB", "Set for each job, to its id."),
    ("NO_COLOR", "Turns colour off."),
];

pub fn page(shx: Command) -> String {
    let summary = shx.get_about().map(ToString::to_string).unwrap_or_default();
    let mut page = super::open_page("shx", "1", &summary).render();
    let man = Man::new(shx.clone());
    page += &section(&man, Man::render_synopsis_section);
    page += &section(&man, Man::render_description_section);
    page += &section(&man, Man::render_options_section);
    page += ".SH COMMANDS\n";
    describe_commands(&shx, &mut page);

    let mut end = Roff::new();
    for (heading, entries) in [("EXIT STATUS", &EXIT_STATUS[..]), ("ENVIRONMENT", &ENVIRONMENT)] {
        end.control("SH", [heading]);
        for &(term, meaning) in entries {
            end.control("TP", []).text([bold(term)]).text([roman(meaning)]);
        }
    }
    end.control("SH", ["EXAMPLES"]);
    add_after_help(&mut end, crate::args::EXAMPLES.trim_start_matches("Examples:\n"));
    end.control("SH", ["SEE ALSO"]);
    for (topic, markdown) in TOPICS {
        end.control("TP", []).text([bold(format!("shx-{topic}")), roman("(7)")]);
        end.text([roman(topics::summary(markdown))]);
    }
    page + &end.to_roff()
}

fn describe_commands(parent: &Command, page: &mut String) {
    for command in parent.get_subcommands().filter(|command| command.get_name() != "help") {
        let names: Vec<_> =
            command.get_bin_name().into_iter().chain(command.get_visible_aliases()).collect();
        *page += &Roff::new().control("SS", [names.join(", ").as_str()]).to_roff();
        // Every command has --help, which is said once, above.
        let man = Man::new(command.clone().mut_args(|arg| {
            let is_hidden = arg.is_hide_set() || arg.get_id() == "help";
            arg.hide(is_hidden)
        }));
        for render in [
            Man::render_synopsis_section,
            Man::render_description_section,
            Man::render_options_section,
        ] {
            page.extend(section(&man, render).split_inclusive('\n').map(demote));
        }
        if let Some(text) = command.get_after_help() {
            let mut after = Roff::new();
            add_after_help(&mut after, &text.to_string());
            *page += &after.to_roff();
        }
        describe_commands(command, page);
    }
}

/// Text that is laid out in lines keeps them.
fn add_after_help(page: &mut Roff, text: &str) {
    page.control("PP", []);
    if text.contains('\n') {
        page.control("nf", []).text([roman(text)]).control("fi", []);
    } else {
        page.text([roman(text)]);
    }
}

/// One of clap_mangen's sections, without the preamble that it repeats for each.
fn section(man: &Man, render: fn(&Man, &mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    render(man, &mut bytes).expect("a Vec takes all");
    String::from_utf8_lossy(&bytes).replacen(&Roff::new().render(), "", 1)
}

/// clap_mangen writes a page for each command, so its headings are a level too high here.
fn demote(line: &str) -> String {
    match line.strip_prefix(".SH ").map(|heading| heading.trim().trim_matches('"')) {
        None => line.to_owned(),
        Some("SYNOPSIS" | "DESCRIPTION" | "OPTIONS") => ".PP\n".to_owned(),
        Some(group) => format!(".PP\n\\fI{}{}\\fR\n", &group[..1], group[1..].to_lowercase()),
    }
}
