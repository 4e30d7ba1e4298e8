//! The one way that many independent runs are spread over cores and machines.

use std::{
    collections::BTreeMap,
    num::NonZeroUsize,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    str::FromStr,
    sync::atomic::{AtomicBool, Ordering},
};

use simwatch_diagnostics::Diagnostic;

/// How far each thread may run ahead of the oldest unfinished job, which bounds memory.
const LEAD_PER_THREAD: usize = 32;
const MAX_THREADS: usize = 1024;

/// Runs jobs on several threads, and hands over their results in the order of the inputs. What
/// comes of them therefore does not depend on the number of threads.
#[derive(Clone, Copy, Debug, Default)]
pub struct Jobs {
    /// The default is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Once this is set no job starts, and those under way are told to stop.
    pub interrupted: Option<&'static AtomicBool>,
}

impl Jobs {
    /// Whether the work has been interrupted.
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// How many jobs run at once.
    pub fn thread_count(&self) -> usize {
        let threads = self.threads.or_else(|| std::thread::available_parallelism().ok());
        threads.map_or(1, NonZeroUsize::get).min(MAX_THREADS)
    }

    /// Calls `work` on each input, and `take` on each result until that breaks.
    ///
    /// `work` is also given a function to ask now and then; if that breaks, it should stop early.
    pub fn run<I: Send, T: Send>(
        &self,
        inputs: impl IntoIterator<Item = I>,
        work: impl Fn(I, &dyn Fn() -> ControlFlow<()>) -> T + Sync,
        mut take: impl FnMut(T) -> ControlFlow<()>,
    ) {
        let threads = self.thread_count();
        let lead = threads * LEAD_PER_THREAD;
        let (abandoned, work) = (&AtomicBool::new(false), &work);
        let go_on = &|| match abandoned.load(Ordering::Relaxed) || self.is_interrupted() {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        std::thread::scope(|scope| {
            let (to_do, queue) = crossbeam_channel::bounded::<(usize, I)>(lead);
            let (to_take, results) = crossbeam_channel::bounded(lead);
            for _ in 0..threads {
                let (queue, to_take) = (queue.clone(), to_take.clone());
                scope.spawn(move || {
                    queue.iter().try_for_each(|(index, input)| {
                        let run = || catch_unwind(AssertUnwindSafe(|| work(input, go_on)));
                        to_take.send((index, go_on().is_continue().then(run))).ok()
                    })
                });
            }
            let (mut inputs, mut early) = (inputs.into_iter().fuse(), BTreeMap::new());
            let (mut started, mut taken) = (0, 0);
            while !abandoned.load(Ordering::Relaxed) {
                while started < taken + lead
                    && !self.is_interrupted()
                    && let Some(input) = inputs.next()
                {
                    to_do.send((started, input)).expect("the queue is still held here");
                    started += 1;
                }
                if taken == started {
                    break;
                }
                while !early.contains_key(&taken) {
                    early.extend(results.recv());
                }
                let result = early.remove(&taken).flatten();
                taken += 1;
                let wants_more = result.is_none_or(|result| {
                    take(result.unwrap_or_else(|panic| resume_unwind(panic))).is_continue()
                });
                abandoned.store(!wants_more, Ordering::Relaxed);
            }
        });
    }
}

/// One of `n` equal shares of a list of jobs, written `i/n` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// This shard's jobs: every `n`th, so that long and short ones are spread evenly.
    pub fn select<I: Iterator>(self, jobs: I) -> impl Iterator<Item = I::Item> {
        jobs.skip(self.number - 1).step_by(self.count)
    }

    /// How many of `total` jobs are this shard's.
    pub fn share_of(self, total: u64) -> u64 {
        total.saturating_sub(self.number as u64 - 1).div_ceil(self.count as u64)
    }
}

/// All the jobs.
impl Default for Shard {
    fn default() -> Self {
        Self { number: 1, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let parts = text
            .split_once('/')
            .and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
        match parts {
            Some((number, count)) if (1..=count).contains(&number) => Ok(Self { number, count }),
            _ => Err(Diagnostic::new(format!("`{text}` is not a shard"))
                .hint("write `i/n` with i from 1 to n, as in `2/4`")),
        }
    }
}
