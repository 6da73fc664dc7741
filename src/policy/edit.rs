//! Adds rules to a settings file and removes them, keeping its comments and layout.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use toml_edit::{Array, DocumentMut, Item, RawString, TableLike, Value};

use super::sources::file_error;
use super::{Decision, Rule};
use crate::config::{self, Error};
use crate::paths::create_private_dir;

const LISTS: [Decision; 3] = [Decision::Allow, Decision::Ask, Decision::Deny];

/// Puts `rule` in `list`, and in no other list of the file. False if that was so already.
pub fn add(file: &Path, list: Decision, rule: &Rule) -> Result<bool, Error> {
    edit(file, |table| {
        let mut changed = false;
        for other in LISTS.into_iter().filter(|&other| other != list) {
            changed |= take(table, other, rule.as_str());
        }
        let key = list.to_string();
        let array = table.entry(&key).or_insert(toml_edit::value(Array::new())).as_array_mut()?;
        if !array.iter().any(|value| is(value, rule.as_str())) {
            append(array, rule.as_str());
            changed = true;
        }
        Some(changed)
    })
}

/// False if the file has no such rule. It takes any text, so that a malformed rule can be removed.
pub fn remove(file: &Path, rule: &str) -> Result<bool, Error> {
    edit(file, |table| {
        Some(LISTS.into_iter().filter(|&list| take(table, list, rule.trim())).count() > 0)
    })
}

fn is(value: &Value, rule: &str) -> bool {
    value.as_str().is_some_and(|text| text.trim() == rule)
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

/// In a list of one rule a line, the new rule gets its own, after any comment on the last.
fn append(array: &mut Array, rule: &str) {
    let mut value = Value::from(rule);
    let mut end = text_of(Some(array.trailing())).to_owned();
    let mut indent = "    ".to_owned();
    if let Some(last) = array.iter_mut().last() {
        end.insert_str(0, text_of(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        if let Some((_, spaces)) = text_of(last.decor().prefix()).rsplit_once('\n') {
            spaces.clone_into(&mut indent);
        }
    }
    if array.is_empty() && !end.contains('\n') {
        end = "\n".to_owned();
    }
    if let Some((comments, closing_indent)) = end.rsplit_once('\n') {
        value.decor_mut().set_prefix(format!("{comments}\n{indent}"));
        array.set_trailing(format!("\n{closing_indent}"));
        array.set_trailing_comma(true);
    } else {
        value.decor_mut().set_prefix(" ");
    }
    array.push_formatted(value);
}

fn take(table: &mut dyn TableLike, list: Decision, rule: &str) -> bool {
    let Some(array) = table.get_mut(&list.to_string()).and_then(Item::as_array_mut) else {
        return false;
    };
    let count = array.len();
    for index in (0..count).rev() {
        if !array.get(index).is_some_and(|value| is(value, rule)) {
            continue;
        }
        // The comments around a value belong to it, so they are handed on to what follows.
        let removed = array.remove(index);
        let (before, after) =
            (text_of(removed.decor().prefix()), text_of(removed.decor().suffix()));
        let handed_on = |next: &str| match (before.rsplit_once('\n'), format!("{after}{next}")) {
            (Some((comments, _)), next)
                if next.trim_start_matches([' ', '\r']).starts_with('\n') =>
            {
                format!("{comments}{next}")
            }
            (_, next) if next.contains('\n') && !before.contains('\n') => next,
            (_, next) => format!("{before}{}", next.trim_start_matches(' ')),
        };
        match array.get_mut(index) {
            Some(next) => {
                let prefix = handed_on(text_of(next.decor().prefix()));
                next.decor_mut().set_prefix(prefix);
            }
            None => {
                let trailing = handed_on(text_of(Some(array.trailing())));
                array.set_trailing(trailing.trim_end_matches(' '));
            }
        }
    }
    array.len() < count
}

/// `change` says whether it changed anything, or gives `None` if a list is not a list.
fn edit(
    file: &Path,
    change: impl FnOnce(&mut dyn TableLike) -> Option<bool>,
) -> Result<bool, Error> {
    let mut changed = false;
    rewrite(file, |text| {
        // For an error with its line.
        config::parse::<serde::de::IgnoredAny>(file, text)?;
        let mut document: DocumentMut = text.parse().map_err(|error| file_error(file, error))?;
        let table =
            document.entry("permissions").or_insert_with(toml_edit::table).as_table_like_mut();
        changed = table.and_then(change).ok_or_else(|| {
            file_error(file, "`permissions` must be a table, with lists of rules")
        })?;
        Ok(match (changed, text.contains("\r\n")) {
            (false, _) => text.to_owned(),
            (true, false) => document.to_string(),
            (true, true) => document.to_string().replace("\r\n", "\n").replace('\n', "\r\n"),
        })
    })?;
    Ok(changed)
}

/// Replaces a file in one step, so that the supervisor never reads half of it, and one writer at a
/// time. A symbolic link to it, as a dotfiles repository makes, stays a link.
pub(super) fn rewrite(
    file: &Path,
    change: impl FnOnce(&str) -> Result<String, Error>,
) -> Result<(), Error> {
    let failed = |error: io::Error| file_error(file, error);
    let target = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let directory = target.parent().unwrap_or(Path::new("/"));
    create_private_dir(directory).map_err(failed)?;
    let lock = File::open(directory).map_err(failed)?;
    lock.lock().map_err(failed)?;
    let old = config::read(file)?;
    let new = change(&old)?;
    if new == old {
        return Ok(());
    }
    let draft = target.with_added_extension("new");
    // A project could have put a link there.
    let _ = fs::remove_file(&draft);
    let write = || {
        let mut out = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        if let Ok(metadata) = fs::metadata(&target) {
            out.set_permissions(metadata.permissions())?;
        }
        out.write_all(new.as_bytes())?;
        out.sync_all()?;
        fs::rename(&draft, &target)
    };
    write().map_err(|error| {
        let _ = fs::remove_file(&draft);
        failed(error)
    })
}
