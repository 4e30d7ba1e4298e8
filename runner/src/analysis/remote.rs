//! Checks pairs of log and specification on a cluster.

use std::{
    fs,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use simwatch_diagnostics::{Diagnostic, Files, locate, write_whole};
use simwatch_report::LogResult;

use super::{Analysis, LogSetup, Pair, Prepare, not_checked};
use crate::{Cluster, Dispatcher, Errand, Spec};

#[derive(Serialize, Deserialize)]
struct Order {
    pair: usize,
    logs: Vec<LogSetup>,
    spec: PathBuf,
    keep_plots: bool,
    /// The extension of the extended log, if one is wanted.
    extended: Option<String>,
}

/// A result, and its extended log.
type Checked = (LogResult, Option<Vec<u8>>);

impl Analysis {
    /// Gives `take` each pair's number and result. What cannot be sent is checked here.
    pub(super) fn check_on(
        &self,
        cluster: &Arc<dyn Cluster>,
        check_here: impl Fn(usize) -> LogResult,
        extended_paths: &[Option<PathBuf>],
        mut take: impl FnMut(usize, LogResult),
    ) -> Result<(), Diagnostic> {
        let mut orders = Vec::new();
        for (index, pair) in self.pairs.iter().enumerate() {
            match Files::read_by(|| self.order(index, pair)) {
                (Some((order, bytes)), files) => orders.push((Some(order), files, bytes)),
                (None, _) => take(index, check_here(index)),
            }
        }
        let count = orders.len() as u64;
        let errands = orders.iter_mut().filter_map(|(order, files, bytes)| {
            let order = order.take()?;
            Some(Errand { kind: self.pairs[order.pair].spec, order, files, bytes: *bytes })
        });
        let take = |Order { pair, .. }, (result, extended): Checked| {
            let written = extended_paths[pair].as_ref().zip(extended).map(|(path, bytes)| {
                write_whole(path, &bytes).map(|()| path.display().to_string())
            });
            let result =
                written.transpose().map(|extended_log| LogResult { extended_log, ..result });
            take(pair, result.unwrap_or_else(not_checked));
            ControlFlow::Continue(())
        };
        Dispatcher::new(cluster.clone(), self.jobs).run(&(), (errands, count), take)
    }

    /// Locates what a pair reads, and gives its size. There is no order if any of it is unreadable.
    fn order(&self, index: usize, pair: &Pair) -> Option<(Order, u64)> {
        let logs: Vec<_> =
            pair.logs.as_ref().ok()?.iter().map(|log| self.logs[*log].clone()).collect();
        let spec = &self.specs[pair.spec];
        let (keep_plots, spec) = (spec.keep_plots, spec.file.clone()?);
        let size = |path: &Path| {
            let place = Some(locate(path)).filter(|place| place.is_file())?;
            Some(fs::File::open(place).ok()?.metadata().ok()?.len())
        };
        let mut bytes = size(&spec)?;
        for log in &logs {
            for path in log.read_options().dbc.iter().chain([&log.path]) {
                bytes += size(path)?;
            }
        }
        let extended = self.extended_logs.as_ref().map(|logs| logs.1.to_owned());
        Some((Order { pair: index, logs, spec, keep_plots, extended }, bytes))
    }

    /// Does a shard on a cluster's worker. `adjust` and `prepare` are to treat each specification
    /// and each log as they were treated where the shard came from.
    pub fn serve(
        &self,
        task: &[u8],
        adjust: impl Fn(&mut Spec),
        prepare: &Prepare<'_>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let failed = |error| Diagnostic::io("write", &std::env::temp_dir(), &error);
        let scratch = tempfile::tempdir().map_err(failed)?;
        let check = |order: Order| -> Result<Checked, Diagnostic> {
            let mut spec = Spec::read(&order.spec)?;
            adjust(&mut spec);
            spec.keep_plots = order.keep_plots;
            let path =
                order.extended.map(|ending| scratch.path().join("log").with_extension(ending));
            let (logs, go_on) = (order.logs.iter().collect(), &|| ControlFlow::Continue(()));
            let result =
                self.check(logs, spec, path.as_deref(), prepare, go_on).unwrap_or_else(not_checked);
            let extended =
                result.extended_log.as_ref().map(fs::read).transpose().map_err(failed)?;
            Ok((result, extended))
        };
        Dispatcher::serve(task, |()| Ok(check))
    }
}
