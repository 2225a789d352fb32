//! Checks the README and the manual against the binary and the source.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{CommandFactory, Parser};
use itertools::Itertools;
use ldhealth::cli::Cli;
use regex::Regex;

use crate::support::Scratch;

fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap()
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths = ldhealth::io::output::files(&path("docs"), ".md").unwrap().into_iter().chain([path("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

/// The first group of each match.
fn found<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups.get(1).unwrap().as_str()).collect()
}

fn scripts(text: &str) -> Vec<&str> {
    found(r"(?s)```sh\n(.*?)```", text)
}

fn run_script(script: &str) -> Scratch {
    let scratch = Scratch::new();
    let binary = Path::new(env!("CARGO_BIN_EXE_ldhealth"));
    let search = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let script = format!("set -eo pipefail; exec >output 2>&1; trap 'kill $(jobs -p) || true' EXIT\n{script}");
    let status = Command::new("bash").args(["-c", &script]).current_dir(scratch.path("")).env("PATH", search).status();
    assert!(status.unwrap().success(), "{}", scratch.read("output"));
    scratch
}

#[test]
fn the_readmes_examples_on_the_simulated_web_run() {
    let readme = read("README.md");
    let scratch = run_script(&scripts(&readme).iter().filter(|script| script.contains("ldhealth demo")).join(""));
    assert!(scratch.read("output").contains("dns_nxdomain"));
    assert!(scratch.read("rot/tables/transitions.csv").contains("cdiri,failed"));
}

#[test]
fn the_tutorial_runs() {
    let scratch = run_script(&scripts(&read("docs/tutorial.md")).join(""));
    assert!(scratch.read("output").contains("exit code 3"));
    assert!(scratch.read("study/report/paper.tex").contains("\\input{numbers}"));
    assert!(scratch.read("study/report/tables/by_year.csv").contains("\n2024,"));
    assert!(scratch.read("series/tables/survival.csv").lines().count() > 3);
    assert!(scratch.read("rot/tables/transitions.csv").contains("cdiri,failed"));
}

/// Examples that name real hosts are never run.
#[test]
fn every_example_has_valid_arguments() {
    let mut count = 0;
    for (page, text) in pages() {
        for line in scripts(&text).iter().flat_map(|script| found(r#"(?m)^(ldhealth (?:"[^"]*"|[^"\n])*)"#, script)) {
            let words = found(r#"("[^"]*"|'[^']*'|\S+)"#, line).into_iter().map(|word| word.trim_matches(['"', '\'']));
            let parsed = Cli::try_parse_from(words.take_while(|word| !["#", ">", "|"].contains(word)));
            assert!(parsed.is_ok() || line.contains('$'), "{}: {line}\n{}", page.display(), parsed.err().unwrap());
            count += 1;
        }
    }
    assert!(count > 50);
}

fn flags(command: &clap::Command) -> Vec<String> {
    let own = command.get_arguments().filter(|flag| !flag.is_hide_set()).filter_map(|flag| flag.get_long());
    own.map(String::from).chain(command.get_subcommands().flat_map(flags)).collect()
}

#[test]
fn every_command_and_flag_is_documented() {
    let listed = read("docs/commands.md");
    let all = pages().into_iter().map(|page| page.1).join("");
    let help = Scratch::new().run(&["--help"]).stdout;
    for command in Cli::command().get_subcommands() {
        assert!(help.contains(&format!("\n  {} ", command.get_name())), "{help}");
        assert!(listed.contains(&format!("\n| `{}", command.get_name())), "{}", command.get_name());
    }
    let documented = found(r"--([a-z][a-z-]+)", &all);
    let mut missing =
        flags(&Cli::command()).into_iter().filter(|flag| !documented.contains(&&**flag) && flag != "output");
    assert_eq!(missing.join(" "), "");
}

#[test]
fn the_tables_page_has_every_column_with_its_meaning() {
    let tables = ldhealth::analysis::layouts().map(|table| {
        let columns = table.columns.iter().map(|it| format!("| `{}` | {} | {} |\n", it.name, it.kind, it.description));
        let heading =
            format!("## `{}`\n\n{}\n\n| column | type | meaning |\n|---|---|---|\n", table.name, table.description);
        heading + &columns.collect::<String>()
    });
    let expected = tables.collect_vec().join("\n");
    assert!(read("docs/study.md").ends_with(&expected), "docs/study.md must end with:\n{expected}");
}

#[test]
fn links_lead_somewhere() {
    for (page, text) in pages() {
        for link in found(r"\]\(([^):]+)\)", &text) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || {
                let text = std::fs::read_to_string(&target).unwrap();
                found(r"(?m)^#+ (.*)", &text).iter().any(|heading| heading.to_lowercase().replace(' ', "-") == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{}: {link}", page.display());
        }
    }
}

fn source(path: &Path) -> String {
    if path.is_dir() {
        return path.read_dir().unwrap().map(|entry| source(&entry.unwrap().path())).collect();
    }
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).join("\n")
}

#[test]
fn modules_use_only_those_above_them_in_the_architecture_table_and_no_stage_uses_another() {
    let page = read("docs/architecture.md");
    let order = found(r"(?m)^\| [A-Za-z ]+ \| `([a-z_]+)` \|", &page);
    let stages = found(r"(?m)^\| Stages \| `([a-z]+)` \|", &page);
    assert_eq!(order.iter().copied().sorted().collect_vec(), found(r"(?m)^(?:pub )?mod (\w+);", &read("src/lib.rs")));
    assert!(stages.contains(&"crawl"));
    for (index, module) in order.iter().enumerate() {
        let folder = path(&format!("src/{module}"));
        let code = source(&if folder.is_dir() { folder } else { folder.with_extension("rs") });
        let used = found(r"crate::(\{[^}]*|\w+)", &code).into_iter().flat_map(|names| names.split([' ', '{', ',']));
        let is_other_stage = |name: &&str| name != module && stages.contains(name) && stages.contains(module);
        assert_eq!(
            used.filter(|name| order[index + 1..].contains(name) || is_other_stage(name)).join(" "),
            "",
            "{module}"
        );
    }
}
