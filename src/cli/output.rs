//! Printing. Colour goes to terminals only, and `NO_COLOR` is honoured.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::guard::runnable;
use crate::model::{Id, Name, shown};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const ID: Style = AnsiColor::Yellow.on_default();
pub const HUNK: Style = AnsiColor::Cyan.on_default();

/// Like `println!`, but a closed pipe is an error to return instead of a panic.
macro_rules! say {
    ($($format:tt)*) => {
        $crate::cli::output::line(format_args!($($format)*))?
    };
}
pub(super) use say;

pub fn line(text: impl Display) -> io::Result<()> {
    anstream::stdout().write_all(format!("{text}\n").as_bytes())
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(io::stdout().write_all((serde_json::to_string_pretty(value)? + "\n").as_bytes())?)
}

/// An error with its causes and, if a sandbox may be one of them, the way out.
pub fn explained(error: &anyhow::Error) -> String {
    let is_forbidden =
        |cause: &io::Error| matches!(cause.kind(), io::ErrorKind::ReadOnlyFilesystem | io::ErrorKind::PermissionDenied);
    if error.chain().filter_map(|cause| cause.downcast_ref()).any(is_forbidden) {
        format!("{error:#}.\nIf this ran in a sandbox, ask for approval to run it outside, or ask the user to run it")
    } else {
        format!("{error:#}")
    }
}

pub fn error(error: &anyhow::Error) {
    let lines: Vec<String> = runnable(explained(error)).lines().map(|line| Name::from(line).to_string()).collect();
    let _ = writeln!(anstream::stderr(), "{BAD}error:{BAD:#} {}", lines.join("\n"));
}

pub fn restore_line(id: Id) -> String {
    runnable(format!("git lease restore {id}"))
}

/// A path as short as it can be from the main checkout.
pub fn short_path(path: &Path, main: &Path) -> Name {
    let beside = main.parent().and_then(|parent| path.strip_prefix(parent).ok()).map(|rest| Path::new("..").join(rest));
    match path.strip_prefix(main) {
        Ok(inner) if inner.as_os_str().is_empty() => ".".into(),
        Ok(inner) => shown(inner),
        Err(_) => shown(beside.as_deref().unwrap_or(path)),
    }
}

pub fn size(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

pub type Cell = (Style, String);

pub fn cell(style: Style, text: impl Display) -> Cell {
    (style, text.to_string())
}

/// Rows with aligned columns.
pub fn table(rows: &[Vec<Cell>]) -> io::Result<()> {
    let width = |text: &str| unicode_width::UnicodeWidthStr::width(text);
    let columns = rows.iter().map(Vec::len).max().unwrap_or_default();
    let widths: Vec<usize> = (0..columns)
        .map(|at| rows.iter().filter_map(|row| row.get(at)).map(|(_, text)| width(text)).max().unwrap_or_default())
        .collect();
    let format_row = |row: &Vec<Cell>| {
        let used = row.iter().rposition(|(_, text)| !text.is_empty()).map_or(0, |last| last + 1);
        let cells = row[..used]
            .iter()
            .zip(&widths)
            .map(|((style, text), room)| format!("{style}{text}{style:#}{:1$}", "", room - width(text) + 2));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    anstream::stdout().write_all(rows.iter().map(format_row).collect::<String>().as_bytes())
}
