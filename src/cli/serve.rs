//! `ldhealth serve`

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Result;

use crate::io::progress::Monitor;
use crate::serve::Server;

/// Publish a fused folder as Linked Data, read-only
#[derive(clap::Args)]
pub struct Args {
    /// The folder that `ldhealth fuse` wrote
    #[arg(value_name = "FUSED")]
    fused: PathBuf,
    /// The identity folder that it was fused with
    #[arg(long, value_name = "DIR")]
    identity: PathBuf,
    /// The address and port to listen on; port 0 takes a free one
    #[arg(long, value_name = "ADDR:PORT", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
}

pub fn run(args: Args) -> Result<()> {
    let server = Server::bind(&args.fused, &args.identity, args.listen, &Monitor::stderr())?;
    super::print(format_args!("http://{}/\n", server.address()?))?;
    server.run()
}
