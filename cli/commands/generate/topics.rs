//! The manual's topic pages, from Markdown to roff.

use std::mem::take;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use roff::{Inline, Roff, bold, italic, line_break, roman};

macro_rules! embed {
    ($($topic:literal),* $(,)?) => {
        &[$(($topic, include_str!(concat!("../../../man/", $topic, ".md")))),*]
    };
}

/// Each topic, and its page.
pub const TOPICS: &[(&str, &str)] = embed![
    "jobs",
    "output",
    "servers",
    "terminals",
    "repl",
    "permissions",
    "sandbox",
    "mcp",
    "settings",
    "guarantees",
    "performance",
    "storage",
    "architecture"
];

/// The first sentence under a page's title, as plain text.
pub fn summary(markdown: &str) -> String {
    let paragraph = Parser::new(markdown)
        .skip_while(|event| *event != Event::Start(Tag::Paragraph))
        .take_while(|event| *event != Event::End(TagEnd::Paragraph));
    let mut text = String::new();
    for event in paragraph {
        match event {
            Event::Text(words) | Event::Code(words) => text += &words,
            Event::SoftBreak => text.push(' '),
            _ => {}
        }
    }
    text.truncate(text.find(". ").map_or(text.len(), |stop| stop + 1));
    text
}

pub fn page(topic: &str, markdown: &str) -> String {
    let page = super::open_page(&format!("shx-{topic}"), "7", &summary(markdown));
    let mut writer = Writer { page, ..Writer::default() };
    Parser::new_ext(markdown, Options::ENABLE_TABLES).for_each(|event| writer.take(event));
    writer.page.control("SH", ["SEE ALSO"]).text([bold("shx"), roman("(1)")]);
    writer.page.render()
}

#[derive(Default)]
struct Writer {
    page: Roff,
    /// The text of the block or cell in progress.
    inlines: Vec<Inline>,
    /// How each open span of emphasis sets its text.
    fonts: Vec<fn(String) -> Inline>,
    /// Where the open link leads.
    link: String,
    /// For each open list, the number of its next item if it is numbered.
    lists: Vec<Option<u64>>,
    /// A list item has begun, and has no text yet.
    is_at_bullet: bool,
    /// The headings of the open table, and the cells of its current row.
    columns: Vec<String>,
    cells: Vec<Vec<Inline>>,
}

impl Writer {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                let font = self.fonts.last().copied().unwrap_or(Inline::Roman);
                self.inlines.push(font(text.into_string()));
            }
            Event::Code(text) => self.inlines.push(bold(&*text)),
            Event::SoftBreak => self.inlines.push(roman(" ")),
            Event::HardBreak => self.inlines.push(line_break()),
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Emphasis => self.fonts.push(Inline::Italic),
            Tag::Strong => self.fonts.push(Inline::Bold),
            Tag::Link { dest_url, .. } => self.link = dest_url.into_string(),
            Tag::Paragraph => self.paragraph(),
            Tag::CodeBlock(_) => {
                self.paragraph();
                self.page.control("RS", ["4"]).control("nf", []);
            }
            Tag::List(first) => {
                self.flush();
                if !self.lists.is_empty() {
                    self.page.control("RS", []);
                }
                self.lists.push(first);
            }
            Tag::Item => {
                let bullet = match self.lists.last_mut() {
                    Some(Some(next)) => format!("{}.", std::mem::replace(next, *next + 1)),
                    _ => r"\(bu".to_owned(),
                };
                self.page.control("IP", [&bullet, "3"]);
                self.is_at_bullet = true;
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong => drop(self.fonts.pop()),
            TagEnd::Link => self.end_link(),
            TagEnd::Paragraph | TagEnd::Item | TagEnd::HtmlBlock => self.flush(),
            TagEnd::Heading(level) => {
                let title = words(&take(&mut self.inlines));
                let (request, title) = match level {
                    HeadingLevel::H1 => ("SH", "DESCRIPTION".to_owned()),
                    HeadingLevel::H2 => ("SH", title.to_uppercase()),
                    _ => ("SS", title),
                };
                // As a line of its own, the title is escaped like any text.
                self.page.control(request, []).text([roman(title)]);
            }
            TagEnd::CodeBlock => {
                let code = words(&take(&mut self.inlines));
                self.page.text([roman(code.trim_end())]).control("fi", []).control("RE", []);
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if !self.lists.is_empty() {
                    self.page.control("RE", []);
                }
            }
            TagEnd::TableCell => self.cells.push(take(&mut self.inlines)),
            TagEnd::TableHead => {
                self.columns = take(&mut self.cells).iter().map(|cell| words(cell)).collect()
            }
            TagEnd::TableRow => self.end_row(),
            _ => {}
        }
    }

    fn paragraph(&mut self) {
        self.flush();
        if self.lists.is_empty() {
            self.page.control("PP", []);
        } else if !take(&mut self.is_at_bullet) {
            self.page.control("IP", ["\"\"", "3"]);
        }
    }

    fn flush(&mut self) {
        if !self.inlines.is_empty() {
            self.page.text(take(&mut self.inlines));
            self.is_at_bullet = false;
        }
    }

    /// Says where a link leads: to another page of the manual, or to the web.
    fn end_link(&mut self) {
        let link = take(&mut self.link);
        let file = link.split('#').next().unwrap_or_default();
        let text = words(self.inlines.last_chunk::<1>().map_or(&[], |last| last));
        if let Some(topic) = file.strip_suffix(".md").filter(|topic| !topic.contains('/')) {
            let page = [bold(format!("shx-{topic}")), roman("(7)")];
            if text.eq_ignore_ascii_case(topic) || text.ends_with(file) {
                self.inlines.pop();
                self.inlines.extend(page);
            } else {
                self.inlines.extend([&[roman(" (see ")][..], &page, &[roman(")")]].concat());
            }
        } else if link.contains("://") && text != link {
            self.inlines.push(roman(format!(" <{link}>")));
        }
    }

    /// A row becomes a term and its description, which fits any width where a grid would not.
    fn end_row(&mut self) {
        let mut cells = take(&mut self.cells).into_iter();
        self.page.control("TP", []).text(cells.next().unwrap_or_default());
        let is_labelled = self.columns.len() > 2;
        for (cell, column) in cells.zip(&self.columns[1..]).filter(|(cell, _)| !cell.is_empty()) {
            let label = (is_labelled && !column.is_empty()).then(|| italic(format!("{column}: ")));
            self.page.text(label.into_iter().chain(cell).collect::<Vec<_>>()).control("br", []);
        }
    }
}

fn words(inlines: &[Inline]) -> String {
    fn text(inline: &Inline) -> &str {
        match inline {
            Inline::Roman(text) | Inline::Italic(text) | Inline::Bold(text) => text,
            Inline::LineBreak => " ",
        }
    }
    inlines.iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_never_becomes_a_request() {
        let markdown = "# T\n\nOne `a`. Two.\n\n.so x\n\n```\n.so y\n\\n\n```\n\n|a|b|\n|-|-|\n|.so z|'so w|\n";
        let page = page("t", markdown);
        assert!(page.contains("shx\\-t \\- One a.\n") && page.contains(r"\\n"), "{page}");
        assert!(
            !page.lines().any(|line| line.starts_with(".so") || line.starts_with('\'')),
            "{page}"
        );
    }

    #[test]
    fn links_name_the_other_page() {
        let page = page("t", "# T\n\nSee [jobs](jobs.md), [the limits](settings.md#limits).\n");
        assert!(page.contains(r"See \fBshx\-jobs\fR(7), the limits (see \fBshx\-settings\fR(7))."));
    }
}
