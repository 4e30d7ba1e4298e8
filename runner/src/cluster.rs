//! Spreads jobs over other machines, in shards, and hands over their results in order.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
    ops::ControlFlow,
    sync::Arc,
    time::{Duration, Instant},
};

use serde::{Serialize, de::DeserializeOwned};
use simwatch_diagnostics::{Diagnostic, Files};

use crate::Jobs;

/// Long beside the milliseconds that a task costs, and short beside a lost worker's wait.
const SHARD_SECONDS: f64 = 2.0;
/// Towards the end shards shrink, so that all workers finish together, but not below this.
const LEAST_SECONDS: f64 = 0.05;
/// Shards last longer where there would be more than this many a second for the scheduler.
const SHARDS_PER_SECOND: f64 = 100.0;
/// How many jobs of a kind that has not been timed go into a shard.
const UNTIMED_JOBS: f64 = 4.0;
const SHARDS_PER_SLOT: usize = 4;
/// A job with this much of a log takes about as long again as one with none.
const BYTES_PER_WEIGHT: f64 = 1e5;
const SHARD_BYTES: u64 = 64 << 20;
const PENDING_BYTES: u64 = 1 << 30;
const PATIENCE: Duration = Duration::from_millis(100);

/// Machines that share no disk with this one. A task that is lost with its worker is done again.
pub trait Cluster: fmt::Debug + Send + Sync {
    /// How many tasks it does at once.
    fn slots(&self) -> usize;

    /// Starts a task, whose worker is to have copies of `files`.
    fn submit(&self, task: &[u8], files: &Files) -> Result<Box<dyn Pending>, Diagnostic>;
}

/// A task on a [`Cluster`]. Dropping it gives the task up.
pub trait Pending {
    /// Its result, if that comes within `patience`.
    fn wait(&mut self, patience: Duration) -> Result<Option<Vec<u8>>, Diagnostic>;
}

/// One thing for a worker to do.
pub struct Errand<'f, O> {
    /// What the worker is told.
    pub order: O,
    /// What it reads.
    pub files: &'f Files,
    /// Errands of one kind take about as long as each other, for as many `bytes`.
    pub kind: usize,
    /// The size of the data that it goes through.
    pub bytes: u64,
}

impl<O> Errand<'_, O> {
    fn weight(&self) -> f64 {
        1.0 + self.bytes as f64 / BYTES_PER_WEIGHT
    }
}

/// The near end of a [`Cluster`]. It sizes shards by the clock, which no result depends on.
pub struct Dispatcher {
    cluster: Arc<dyn Cluster>,
    jobs: Jobs,
    /// By kind, how much weight has been done, and in how many seconds.
    timed: BTreeMap<usize, (f64, f64)>,
}

impl Dispatcher {
    /// It stops when `jobs` are interrupted.
    pub fn new(cluster: Arc<dyn Cluster>, jobs: Jobs) -> Self {
        Self { cluster, jobs, timed: BTreeMap::new() }
    }

    /// Has `count` errands done, and calls `take` on each result in order until that breaks.
    /// Every shard also carries `brief`.
    pub fn run<'f, O: Serialize, R: DeserializeOwned>(
        &mut self,
        brief: &impl Serialize,
        (errands, mut count): (impl Iterator<Item = Errand<'f, O>>, u64),
        mut take: impl FnMut(O, R) -> ControlFlow<()>,
    ) -> Result<(), Diagnostic> {
        let (mut errands, mut pending, mut bytes) = (errands.fuse(), VecDeque::new(), 0);
        while !self.jobs.is_interrupted() {
            let slots = self.cluster.slots().max(1);
            let depth = if self.timed.is_empty() { 1 } else { SHARDS_PER_SLOT };
            while pending.len() < depth * slots
                && bytes < PENDING_BYTES
                && !self.jobs.is_interrupted()
                && let shard = self.cut_shard(&mut errands, count, slots)
                && !shard.is_empty()
            {
                count = count.saturating_sub(shard.len() as u64);
                bytes += shard.iter().map(|errand| errand.bytes).sum::<u64>();
                pending.push_back((self.submit(brief, &shard)?, shard));
            }
            let Some((oldest, _)) = pending.front_mut() else { break };
            let Some(reply) = oldest.wait(PATIENCE)? else { continue };
            let shard = pending.pop_front().map(|oldest| oldest.1).unwrap_or_default();
            for (errand, (result, seconds)) in
                shard.into_iter().zip(decode::<Vec<(R, f64)>>(&reply)?)
            {
                let timed = self.timed.entry(errand.kind).or_default();
                *timed = (timed.0 + errand.weight(), timed.1 + seconds);
                bytes -= errand.bytes;
                if take(errand.order, result).is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The far end: does a shard's errands with what `begin` makes of the brief.
    pub fn serve<B: DeserializeOwned, O: DeserializeOwned, R: Serialize, W>(
        task: &[u8],
        begin: impl FnOnce(B) -> Result<W, Diagnostic>,
    ) -> Result<Vec<u8>, Diagnostic>
    where
        W: FnMut(O) -> Result<R, Diagnostic>,
    {
        let (brief, orders): (B, Vec<O>) = decode(task)?;
        let mut work = begin(brief)?;
        let results = orders.into_iter().map(|order| {
            let started = Instant::now();
            Ok((work(order)?, started.elapsed().as_secs_f64()))
        });
        encode(&results.collect::<Result<Vec<_>, Diagnostic>>()?)
    }

    fn cut_shard<'f, O>(
        &self,
        errands: impl Iterator<Item = Errand<'f, O>>,
        left: u64,
        slots: usize,
    ) -> Vec<Errand<'f, O>> {
        let full = SHARD_SECONDS.max(slots as f64 / SHARDS_PER_SECOND);
        let least = LEAST_SECONDS.max(slots as f64 / SHARDS_PER_SECOND / 4.0);
        let share = left.div_ceil(2 * slots as u64);
        let (mut shard, mut seconds, mut bytes) = (Vec::new(), 0.0, 0);
        for errand in errands {
            let timed = self.timed.get(&errand.kind);
            seconds +=
                timed.map_or(full / UNTIMED_JOBS, |timed| errand.weight() * timed.1 / timed.0);
            bytes += errand.bytes;
            shard.push(errand);
            let has_share = shard.len() as u64 >= share && seconds >= least;
            if seconds >= full || has_share || bytes >= SHARD_BYTES {
                break;
            }
        }
        shard
    }

    fn submit<O: Serialize>(
        &self,
        brief: &impl Serialize,
        shard: &[Errand<'_, O>],
    ) -> Result<Box<dyn Pending>, Diagnostic> {
        let mut files = Files::here();
        for same in shard.chunk_by(|a, b| std::ptr::eq(a.files, b.files)) {
            files.folder.clone_from(&same[0].files.folder);
            files.places.extend(same[0].files.places.clone());
        }
        let orders: Vec<&O> = shard.iter().map(|errand| &errand.order).collect();
        self.cluster.submit(&encode(&(brief, orders))?, &files)
    }
}

fn encode(value: &impl Serialize) -> Result<Vec<u8>, Diagnostic> {
    postcard::to_stdvec(value).map_err(|error| {
        Diagnostic::new(format!("this work cannot be sent to another machine: {error}"))
            .hint("the names of files must be Unicode")
    })
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Diagnostic> {
    let whole = postcard::take_from_bytes(bytes).ok().filter(|(_, rest)| rest.is_empty());
    whole.map(|(value, _)| value).ok_or_else(|| {
        Diagnostic::new("a message from another machine cannot be read")
            .hint("install the same build of simwatch on every machine")
    })
}
