//! The list of commands in `ldhealth --help`, in groups. clap itself can only print one list.

use std::fmt::Write;

use clap::Command;

const GROUPS: [(&str, &[&str]); 3] = [
    ("Measure", &["demo", "run", "seeds", "crawl", "recrawl", "check"]),
    ("Analyse", &["report", "query", "show", "compare", "series"]),
    (
        "Other tools",
        &[
            "import", "export", "verify", "reparse", "parse", "archive", "extract", "identity", "fuse", "serve",
            "cluster", "manual",
        ],
    ),
];

/// Gives the top command a help text that groups its subcommands.
pub fn grouped(command: Command) -> Command {
    let heading = *command.get_styles().get_header();
    let literal = *command.get_styles().get_literal();
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let _ = writeln!(template, "\n{heading}{title}:{heading:#}");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:<10}{literal:#}{about}", subcommand.get_name());
        }
    }
    let _ = write!(template, "\n{heading}Options:{heading:#}\n{{options}}\n\n");
    template.push_str("`ldhealth COMMAND --help` lists a command's flags. `ldhealth demo -o study` needs no network.");
    command.help_template(template)
}
