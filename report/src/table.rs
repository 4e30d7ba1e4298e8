use std::io::Write;

use tabwriter::TabWriter;

/// Aligns rows of cells in columns. Control characters in a cell are shown escaped.
pub fn table<Row: IntoIterator<Item: AsRef<str>>>(rows: impl IntoIterator<Item = Row>) -> String {
    let mut writer = TabWriter::new(Vec::new()).minwidth(0);
    for row in rows {
        let cells: Vec<String> = row.into_iter().map(|cell| printable(cell.as_ref())).collect();
        writeln!(writer, "{}", cells.join("\t")).expect("memory takes any write");
    }
    let aligned = writer.into_inner().expect("memory takes any write");
    String::from_utf8_lossy(&aligned).lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// Users' text stays text: it cannot move the cursor or start a line of its own.
pub(crate) fn printable(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, c| {
        if c.is_control() {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
        shown
    })
}

/// [`printable`], for a text such as a traceback. Its further lines are set off, so that none can
/// pass for a line of the report.
pub(crate) fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n    | ")
}

/// As in `1 warning` and `2 warnings`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
