//! The last pass: writes a study's tables from the exchanges that start a chain.

use anyhow::Result;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::events::Workspace;
use super::large_hosts::LargeHost;
use super::table_writer::{RowCounts, TableContext, TableWriter, host_size};
use crate::io::progress::Monitor;
use crate::io::spill::{Bucket, Buckets, Spill};
use crate::study::ranking::{DEFAULT_CAP, Ranking};

/// Writes all tables. `starts` must be grouped by host.
pub fn write(context: &TableContext, starts: Buckets, workspace: Workspace, monitor: &Monitor) -> Result<RowCounts> {
    let total = starts.bytes();
    let progress = monitor.bytes("writing tables", Some(total));
    let ranking = Ranking::new(workspace.folder, workspace.memory / 8);
    // Both rounds below take their writers from here, so that the second makes no further files.
    let idle_writers = Mutex::new(Vec::new());
    let write_bucket = |bucket: Bucket, large_hosts: &[LargeHost]| -> Result<()> {
        let idle = idle_writers.lock().pop();
        let mut writer = idle.unwrap_or_else(|| TableWriter::new(context, ranking.writer()));
        let bytes = bucket.bytes();
        workspace.in_order(bucket, |record, is_new_url| writer.add(record, is_new_url, large_hosts))?;
        writer.end_host(large_hosts)?;
        progress.add(bytes as u64);
        idle_writers.lock().push(writer);
        Ok(())
    };

    let parts = Spill::new(workspace.folder, workspace.memory / 4);
    let large_hosts = starts.par_visit(Vec::new, |large_hosts, bucket| {
        if !LargeHost::fills(&bucket, total) {
            return write_bucket(bucket, &[]);
        }
        large_hosts.push(LargeHost::split(&bucket, &parts, context.seeds_writer()?)?);
        Ok(())
    })?;
    drop(starts);
    let large_hosts: Vec<LargeHost> = large_hosts.into_iter().flatten().collect();
    parts.finish()?.par_visit(|| (), |(), bucket| write_bucket(bucket, &large_hosts))?;

    for host in large_hosts {
        host.seeds.into_inner().finish()?;
        if let iris @ 1.. = host.iris.into_inner() {
            ranking.writer().push(host_size(&host.name, iris))?;
        }
    }
    let writers = idle_writers.into_inner().into_par_iter();
    let counts = writers.map(TableWriter::finish).try_reduce(RowCounts::default, |a, b| Ok(a.merge(b)))?;
    ranking.write(context.draft.path(), &[context.set.to_owned()], DEFAULT_CAP).map(|()| counts)
}
