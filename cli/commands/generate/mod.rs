//! `shx generate`.

mod completions;
mod reference;
mod topics;

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Subcommand, ValueHint};
use completions::Shell;
pub use completions::complete_if_asked;
use roff::Roff;
use shx::job::Failure;

use crate::args::Cli;
use crate::console;
use crate::error::Result;

#[derive(clap::Args)]
#[command(arg_required_else_help = false)]
pub struct Options {
    #[command(subcommand)]
    what: What,
}

#[derive(Subcommand)]
enum What {
    /// Print a script that makes a shell complete commands, options, and live job ids and names
    #[command(after_help = "\
Load it from the shell's start-up file:
  bash         source <(shx generate completions bash)
  zsh          source <(shx generate completions zsh)
  fish         shx generate completions fish | source
  PowerShell   shx generate completions powershell | Out-String | Invoke-Expression")]
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Write shx.1, and a page shx-TOPIC.7 for each topic of the manual
    Man {
        /// Where to write them; it is made if need be
        #[arg(value_hint = ValueHint::DirPath)]
        dir: PathBuf,
    },
}

pub fn run(options: Options) -> Result {
    match options.what {
        What::Completions { shell } => console::write(&completions::script(shell))?,
        What::Man { dir } => {
            write(&dir, "shx.1", &reference::page(definition()))?;
            for (topic, markdown) in topics::TOPICS {
                write(&dir, &format!("shx-{topic}.7"), &topics::page(topic, markdown))?;
            }
        }
    }
    Ok(0)
}

/// The whole command line, with every deferred command's options built.
fn definition() -> clap::Command {
    let mut command = Cli::command();
    command.build();
    command
}

fn write(dir: &Path, name: &str, page: &str) -> Result<()> {
    let file = dir.join(name);
    std::fs::create_dir_all(dir)
        .and_then(|()| std::fs::write(&file, page))
        .map_err(|error| Failure::cannot(format_args!("write {}", file.display()), &error).into())
}

/// The opening of a man page. It has no date, so that the same source gives the same page.
fn open_page(name: &str, section: &str, summary: &str) -> Roff {
    let mut page = Roff::new();
    let source = concat!("shx ", env!("CARGO_PKG_VERSION"));
    page.control("TH", [&name.to_uppercase(), section, "\"\"", source, "shx manual"]);
    // Options and commands must not be hyphenated or stretched.
    page.control("nh", []).control("ad", ["l"]);
    page.control("SH", ["NAME"]).text([format!("{name} - {summary}").into()]);
    page
}
