//! The examples in the manual. Rust blocks run as doctests; this runs the others.

use std::{fs, path::Path};

use crate::support::*;

/// Each fenced block's info string and text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// A block that names a file (` ```ron a.ron `) writes it. In a `console` block each `$ ` line is
/// run, must exit with 0 unless it ends in `# exit N`, and must print the lines below it, where
/// `...` stands for anything. A bare `ron` block must load as a scenario.
fn run_examples(page: &Path) {
    let mut folder = Folder::new();
    folder.shell(&format!("cp -r '{ROOT}/scenarios' .")).expect(0, &[]);
    for (info, text) in blocks(&fs::read_to_string(page).unwrap()) {
        match info.split_once(' ') {
            Some((_, name)) => folder = folder.with(name, format!("{text}\n")),
            None if info == "ron" => _ = scenario(text),
            None if info == "console" => {
                for example in format!("\n{text}").split("\n$ ").skip(1) {
                    let (command, shown) = example.split_once('\n').unwrap_or((example, ""));
                    let status =
                        command.rsplit_once("# exit ").map_or(0, |parts| parts.1.parse().unwrap());
                    let shown: Vec<&str> =
                        shown.lines().flat_map(|line| line.split("...")).map(str::trim).collect();
                    println!("{}: {command}", page.display());
                    folder.shell(command).expect(status, &shown);
                }
            }
            None => {}
        }
    }
}

#[test]
fn the_examples_do_what_the_manual_says() {
    run_examples(&Path::new(ROOT).join("README.md"));
    fs::read_dir(format!("{ROOT}/docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|e| e == "md"))
        .for_each(|page| run_examples(&page));
}
