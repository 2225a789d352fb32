//! `ldhealth query`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::analysis::sql::{self, Question};
use crate::analysis::{Snapshot, queries};
use crate::io::units;
use crate::query::{self, Options, OutputFormat, Rows};

/// Run SQL, a file of SQL or a named query on a study's tables
///
/// With several studies, each table holds the rows of all of them and has a column `study`.
#[derive(clap::Args)]
#[command(
    override_usage = "ldhealth query [OPTIONS] <STUDY>... <SQL|FILE.sql|NAME>\n       ldhealth query --list|--schema|--show <NAME>"
)]
pub struct Args {
    /// One or more studies, then the SQL, its file (- for stdin) or a query's name
    #[arg(value_name = "STUDY... QUERY")]
    arguments: Vec<String>,
    #[command(flatten)]
    destination: Output,
    /// Add a CSV file, a Parquet file or a folder of them as a table; repeatable. With it, no study is needed
    #[arg(long = "table", value_name = "NAME=FILE", value_parser = units::named_file)]
    tables: Vec<(String, PathBuf)>,
    /// About the most memory to use; the rest goes to temporary files in TMPDIR
    #[arg(long, value_name = "SIZE", default_value = "2GB", value_parser = units::size)]
    memory: u64,
    /// List the named queries
    #[arg(long, group = "about")]
    list: bool,
    /// List every table and column of a study, with its meaning
    #[arg(long, group = "about")]
    schema: bool,
    /// Print a named query's SQL, which also runs in DuckDB and Spark
    #[arg(long, value_name = "NAME", group = "about", conflicts_with_all = ["format", "output"])]
    show: Option<String>,
}

/// Where and how a result is written.
#[derive(clap::Args)]
pub struct Output {
    /// How to write the result [default: by the extension of --output, or else table]
    #[arg(long, ignore_case = true)]
    format: Option<OutputFormat>,
    /// The file to write, in place of stdout
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Output {
    /// Writes the rows.
    pub fn print(&self, rows: Rows) -> Result<()> {
        let file = self.output.as_deref();
        query::print(rows, self.format.unwrap_or(OutputFormat::of(file)), file)
    }
}

pub fn run(args: Args) -> Result<()> {
    let print = |frame| args.destination.print(Rows::try_from(&frame)?);
    match (args.show, args.arguments.as_slice()) {
        (Some(name), _) => Ok(std::io::stdout().write_all(queries::named(&name)?.sql().as_bytes())?),
        _ if args.list => print(sql::list()?),
        _ if args.schema => print(sql::schema()?),
        (_, [studies @ .., question]) if !studies.is_empty() || !args.tables.is_empty() => {
            let studies = studies.iter().map(|study| Snapshot::open(Path::new(study))).collect::<Result<Vec<_>>>()?;
            let question = Question::read(question)?;
            if studies.is_empty() && matches!(question, Question::Named(_)) {
                super::misuse("a named query needs a study");
            }
            args.destination.print(question.run(&studies, &Options { memory: args.memory, tables: args.tables })?)
        }
        _ => super::misuse(
            "name a study and a query, as in `ldhealth query STUDY status`; --list shows the named queries",
        ),
    }
}
