//! Threads that last as long as a search, and that it can leave behind.
//!
//! `Jobs::run` waits for every job, so it would wait for ever for a model that never returns.

use std::{
    ops::ControlFlow,
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering},
    },
    thread::JoinHandle,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, Sender};
use simwatch_diagnostics::Diagnostic;
use simwatch_runner::{Case, Jobs};

use super::{Breakdown, Measure, Trials, measure::Trial};

/// How often the runs under way are looked at.
const TICK: Duration = Duration::from_millis(20);
const FIRST_LIMIT: Duration = Duration::from_secs(60);
const LEAST_LIMIT: Duration = Duration::from_secs(5);
const LIMIT_PER_SLOWEST: u32 = 20;
/// As much as a main thread has, on which `run` would run the same model.
const STACK_BYTES: usize = 8 << 20;

struct Batch {
    measure: Measure,
    cases: Vec<Case>,
    trials: Vec<OnceLock<Trial>>,
    next: AtomicUsize,
    left: AtomicUsize,
    done: Sender<()>,
}

impl Batch {
    fn settle(&self, index: usize, trial: Trial) {
        if self.trials[index].set(trial).is_ok() && self.left.fetch_sub(1, Ordering::AcqRel) == 1 {
            // Nobody listens if the search was interrupted.
            let _ = self.done.send(());
        }
    }
}

/// What a thread shares with the pool.
#[derive(Default)]
struct Desk {
    /// The case under way, and for how long the pool has seen it there.
    running: Mutex<Option<(usize, Duration)>>,
    is_dismissed: AtomicBool,
}

impl Desk {
    fn running(&self) -> MutexGuard<'_, Option<(usize, Duration)>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Pool {
    jobs: Jobs,
    threads: usize,
    run_limit: Option<Duration>,
    /// In nanoseconds, or zero until a run has ended.
    slowest: Arc<AtomicU64>,
    queue: (Sender<Arc<Batch>>, Receiver<Arc<Batch>>),
    workers: Vec<(Arc<Desk>, JoinHandle<()>)>,
    left_behind: Vec<JoinHandle<()>>,
}

impl Pool {
    pub(super) fn new(jobs: Jobs, run_limit: Option<Duration>) -> Self {
        Self {
            jobs,
            threads: jobs.thread_count(),
            run_limit,
            slowest: Arc::default(),
            queue: crossbeam_channel::unbounded(),
            workers: Vec::new(),
            left_behind: Vec::new(),
        }
    }

    /// How many threads are still in a run that hung.
    pub(super) fn stuck(&self) -> usize {
        self.left_behind.iter().filter(|thread| !thread.is_finished()).count()
    }

    /// Hands over the trials in the order of the cases, until `take` breaks or the search is
    /// interrupted.
    pub(super) fn run(
        &mut self,
        measure: &Measure,
        cases: &[Case],
        mut take: impl FnMut(&Case, &Trial) -> ControlFlow<()>,
    ) -> Result<(), Diagnostic> {
        let (done, when_done) = crossbeam_channel::bounded(1);
        let batch = Arc::new(Batch {
            measure: measure.clone(),
            cases: cases.to_vec(),
            trials: cases.iter().map(|_| OnceLock::new()).collect(),
            next: AtomicUsize::new(0),
            left: AtomicUsize::new(cases.len()),
            done,
        });
        self.offer(&batch, self.threads.min(cases.len()))?;
        let mut taken = 0;
        while taken < cases.len() && !self.jobs.is_interrupted() {
            if when_done.recv_timeout(TICK).is_err() {
                self.dismiss_hung(&batch)?;
            }
            while let Some(trial) = batch.trials.get(taken).and_then(OnceLock::get) {
                if take(&cases[taken], trial).is_break() {
                    batch.next.store(cases.len(), Ordering::Relaxed);
                    return Ok(());
                }
                taken += 1;
            }
        }
        Ok(())
    }

    fn offer(&mut self, batch: &Arc<Batch>, hands: usize) -> Result<(), Diagnostic> {
        while self.workers.len() < hands {
            let desk = Arc::<Desk>::default();
            let (own, queue) = (desk.clone(), self.queue.1.clone());
            let (jobs, slowest) = (self.jobs, self.slowest.clone());
            let builder = std::thread::Builder::new().name(Trials::THREAD.into());
            let thread = builder.stack_size(STACK_BYTES).spawn(move || {
                queue.iter().try_for_each(|batch| work(&batch, &own, jobs, &slowest));
            });
            let thread = thread.map_err(|error| {
                Diagnostic::new(format!("cannot start a thread: {error}"))
                    .hint("ask for fewer jobs")
            })?;
            self.workers.push((desk, thread));
        }
        (0..hands)
            .for_each(|_| self.queue.0.send(batch.clone()).expect("the pool holds both ends"));
        Ok(())
    }

    /// Time is counted in ticks, so that a process that was suspended has not hung.
    fn dismiss_hung(&mut self, batch: &Arc<Batch>) -> Result<(), Diagnostic> {
        let limit = self.run_limit.unwrap_or(match self.slowest.load(Ordering::Relaxed) {
            0 => FIRST_LIMIT,
            slowest => LEAST_LIMIT.max(Duration::from_nanos(slowest) * LIMIT_PER_SLOWEST),
        });
        let hands = self.workers.len();
        let hung = self.workers.extract_if(.., |(desk, _)| {
            let mut running = desk.running();
            let Some((index, waited)) = &mut *running else { return false };
            *waited += TICK;
            if *waited > limit {
                desk.is_dismissed.store(true, Ordering::Relaxed);
                let message = format!("the run had not ended after {limit:.1?}");
                batch.settle(*index, Err((Breakdown::Hang, message)));
            }
            *waited > limit
        });
        self.left_behind.extend(hung.map(|(_, thread)| thread).inspect(give_way));
        if self.workers.len() < hands { self.offer(batch, hands) } else { Ok(()) }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.workers.iter().for_each(|(desk, _)| desk.is_dismissed.store(true, Ordering::Relaxed));
    }
}

/// Runs cases until the batch has no more. Gives `None` if the thread is to end.
fn work(batch: &Batch, desk: &Desk, jobs: Jobs, slowest: &AtomicU64) -> Option<()> {
    let go_on = || match desk.is_dismissed.load(Ordering::Relaxed) || jobs.is_interrupted() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    loop {
        let index = batch.next.fetch_add(1, Ordering::Relaxed);
        let Some(case) = batch.cases.get(index) else { return Some(()) };
        *desk.running() = Some((index, Duration::ZERO));
        let started = Instant::now();
        let trial = batch.measure.take(case, &go_on);
        *desk.running() = None;
        // A run that was told to stop says nothing about the model.
        go_on().continue_value()?;
        if trial.is_ok() {
            slowest.fetch_max(started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
        batch.settle(index, trial);
    }
}

/// Lets a thread that may spin for ever have only the time that no other wants.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library cannot set a thread's priority")]
fn give_way(thread: &JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;
    // SAFETY: the handle keeps the thread's id valid, and zeros are a valid `sched_param`.
    unsafe {
        let id = thread.as_pthread_t() as libc::pthread_t;
        libc::pthread_setschedparam(id, libc::SCHED_IDLE, &std::mem::zeroed());
    }
}

#[cfg(not(target_os = "linux"))]
fn give_way(_: &JoinHandle<()>) {}
