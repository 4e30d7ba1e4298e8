//! Starts the threads, saves, and ends.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread::{self, Scope},
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Finding, Report};
use simwatch_report::counted;
use simwatch_rules::{Engine, Options, Script};
use simwatch_runner::{Binding, Spec};

use crate::{
    Address,
    address::Listener,
    checkers::{Checkers, Ledger},
    connection::Connection,
    hub::{Hub, locked},
    merge::Merge,
    message,
    outbox::Outbox,
    signals::Watch,
    state::StateFile,
    troubles::Trouble,
};

const TICK: Duration = Duration::from_millis(5);
/// A tick that took longer found the process stopped, and the clients have not been heard meanwhile.
const LONGEST_TICK: Duration = Duration::from_millis(50);
const WAITING_NOTICES: usize = 100_000;

/// What moves time on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clock {
    /// The clients' stamps, and real time while they are silent.
    #[default]
    Running,
    /// The stamps alone, as for a simulation that may pause.
    Stamps,
}

/// What a [`Server`] checks, and how.
#[derive(Clone)]
pub struct Settings {
    /// The rules that events are checked against.
    pub script: Option<Script>,
    /// The STL and Lola specifications that samples are checked against.
    pub specifications: Vec<Spec>,
    /// What the lines call the script's events and parameters, and the fields `event` and `time`.
    pub bindings: Vec<Binding>,
    /// What the times of plain connections count.
    pub time_unit: Duration,
    /// Where to listen.
    pub address: Address,
    /// What clients must say to be let in. Any address but loopback needs one.
    pub token: Option<String>,
    /// The file to go on from, and to save to.
    pub state: Option<PathBuf>,
    /// How long a change may stay unsaved, and so unacknowledged.
    pub save_every: Duration,
    /// What moves time on.
    pub clock: Clock,
    /// How long an event waits for earlier ones from other clients.
    pub lateness: Duration,
    /// How long a client has to answer a question.
    pub answer_within: Duration,
    /// How long a connection has for its first line.
    pub handshake_within: Duration,
    /// How many connections may be open at once.
    pub most_clients: usize,
    /// Keep every warning, where the default keeps a requirement's first hundred.
    pub keep_all_findings: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            script: None,
            specifications: Vec::new(),
            bindings: Vec::new(),
            time_unit: Duration::from_secs(1),
            address: Address::default(),
            token: None,
            state: None,
            save_every: Duration::from_secs(1),
            clock: Clock::default(),
            lateness: Duration::from_millis(500),
            answer_within: Duration::from_secs(1),
            handshake_within: Duration::from_secs(10),
            most_clients: 1000,
            keep_all_findings: false,
        }
    }
}

impl Settings {
    /// What a saved state must have been made with: the script, and each specification's text.
    fn identity(&self) -> Identity {
        let text = |spec: &Spec| spec.file().and_then(|file| std::fs::read(file).ok());
        let checksum = |spec| crc32fast::hash(&text(spec).unwrap_or_default());
        (
            self.script.as_ref().map(Script::digest),
            self.specifications.iter().map(checksum).collect(),
        )
    }
}

type Identity = (Option<u128>, Vec<u32>);
/// Also whether the server ended in good order, and the engine's own bytes.
type Saved = (Identity, bool, Option<Vec<u8>>, Ledger, Merge);

/// Something that has just happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// A warning, with the name of its requirement.
    Warning(String, Finding),
    /// A client misbehaved, or events were lost. The report has the totals.
    Trouble(String),
}

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) hub: Mutex<Hub>,
    /// How many connections are being read.
    pub(crate) open: AtomicUsize,
    /// The merge's count, so that letting a client in needs no lock.
    pub(crate) strangers: Arc<AtomicUsize>,
    /// Since when the server has been ending.
    pub(crate) stopping: OnceLock<Instant>,
}

/// A monitor that listens for the events and samples of running programs.
pub struct Server {
    shared: Shared,
    listener: Listener,
    state: Option<(StateFile, Identity)>,
    notices: Receiver<Notice>,
}

impl Server {
    /// Reads the saved state, if any, and starts to listen. Clients wait until [`run`](Self::run).
    pub fn bind(settings: Settings) -> Result<Self, Diagnostic> {
        if settings.script.is_none() && settings.specifications.is_empty() {
            return Err(Diagnostic::new("there is nothing to check")
                .hint("name a .rules, .stl or .lola file, or give a formula"));
        }
        if settings.token.as_ref().is_some_and(String::is_empty) {
            return Err(Diagnostic::new("the token is empty").hint("use a long random text"));
        }
        if settings.token.is_none() && !settings.address.is_local() {
            return Err(Diagnostic::new(format!(
                "other machines could reach {}, so it needs a token",
                settings.address
            ))
            .hint("put a long random text in SIMWATCH_TOKEN, or in a file for --token-file"));
        }
        let state = settings.state.as_deref().map(StateFile::lock).transpose()?;
        let state = state.map(|file| (file, settings.identity()));
        let (checkers, merge) = restore(&settings, state.as_ref())?;
        let listener = Listener::bind(&settings.address)?;
        let (sender, notices) = crossbeam_channel::bounded(WAITING_NOTICES);
        let strangers = merge.strangers.clone();
        let hub = Mutex::new(Hub::new(checkers, merge, sender));
        let shared = Shared {
            settings,
            hub,
            open: AtomicUsize::new(0),
            strangers,
            stopping: OnceLock::new(),
        };
        let server = Self { shared, listener, state, notices };
        server.save(false)?;
        Ok(server)
    }

    /// The address that was bound, with the port that was chosen.
    pub fn address(&self) -> &Address {
        &self.listener.address
    }

    /// Serves until `stop` is set, then reads what has been sent and gives the report. It also ends,
    /// cut short, if the state cannot be saved. A slow `on_notice` holds no client up.
    pub fn run(self, stop: &AtomicBool, mut on_notice: impl FnMut(Notice)) -> Report {
        let failure = thread::scope(|scope| {
            let keeper = scope.spawn(|| self.keep(scope, stop));
            while !keeper.is_finished() {
                self.notices.recv_timeout(LONGEST_TICK).into_iter().for_each(&mut on_notice);
            }
            keeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        self.notices.try_iter().for_each(on_notice);
        Report {
            subject: self.address().to_string(),
            all_findings: self.shared.settings.keep_all_findings,
            cut_short: failure.map(|error| error.message().to_owned()),
            ..locked(&self.shared.hub).report()
        }
    }

    /// Lets clients in and time pass, and brings all to an end. Gives the failure to save, if any.
    fn keep<'s>(&'s self, scope: &'s Scope<'s, '_>, stop: &AtomicBool) -> Option<Diagnostic> {
        let Shared { settings, hub, open, stopping, .. } = &self.shared;
        let (asker, requests) = crossbeam_channel::bounded(1);
        locked(hub).saver = self.state.as_ref().map(|_| asker);
        let saver = self.state.as_ref().map(|_| scope.spawn(move || self.save_often(&requests)));
        let doorman = scope.spawn(move || {
            while stopping.get().is_none() {
                thread::sleep(TICK);
                self.accept(scope);
            }
            self.accept(scope);
        });
        let mut last = Instant::now();
        while !doorman.is_finished() || open.load(Ordering::Relaxed) > 0 {
            thread::sleep(TICK);
            if stop.load(Ordering::Relaxed) || saver.iter().any(|saver| saver.is_finished()) {
                stopping.get_or_init(Instant::now);
            }
            let elapsed = last.elapsed();
            last += elapsed;
            let clock = if stopping.get().is_some() { Clock::Stamps } else { settings.clock };
            locked(hub).tick(elapsed.min(LONGEST_TICK), clock);
        }
        locked(hub).saver = None;
        let failure = saver.and_then(|saver| saver.join().ok()?.err());
        locked(hub).release(i64::MAX);
        let failure = self.save(true).err().or(failure);
        let clients = &locked(hub).checkers.ledger.roster.clients;
        clients.values().filter_map(|client| client.link.as_ref()).for_each(|link| link.close());
        failure
    }

    fn accept<'s>(&'s self, scope: &'s Scope<'s, '_>) {
        let Shared { settings, hub, open, strangers, .. } = &self.shared;
        let arrivals = std::iter::from_fn(|| self.listener.socket.accept().ok());
        let arrivals: Vec<_> = arrivals.take(settings.most_clients.saturating_add(1000)).collect();
        // All are counted before any is read, so that the first does not run ahead of the rest.
        strangers.fetch_add(arrivals.len(), Ordering::Relaxed);
        for (socket, peer) in arrivals {
            let peer = peer.as_socket().map_or("a local program".to_owned(), |at| at.to_string());
            let link = Arc::new(Outbox::new(socket));
            let connection = Connection::new(&self.shared, link.clone(), peer.clone());
            let own_link = link.clone();
            let serve = move || {
                if catch_unwind(AssertUnwindSafe(|| connection.serve(scope))).is_err() {
                    locked(hub).trouble(Trouble::Gap, 1, "the monitor failed on a line".to_owned());
                    own_link.cut();
                    own_link.close();
                }
                open.fetch_sub(1, Ordering::Relaxed);
            };
            if open.fetch_add(1, Ordering::Relaxed) >= settings.most_clients
                || thread::Builder::new().spawn_scoped(scope, serve).is_err()
            {
                let others = open.fetch_sub(1, Ordering::Relaxed) - 1;
                let why =
                    format!("there is no room beside {}", counted(others as u64, "connection"));
                link.push(&message::error(&why));
                link.flush();
                strangers.fetch_sub(1, Ordering::Relaxed);
                locked(hub).trouble(Trouble::TurnedAway, 1, format!("{peer}: {why}"));
            }
        }
    }

    fn save_often(&self, requests: &Receiver<()>) -> Result<(), Diagnostic> {
        let mut pause = self.shared.settings.save_every;
        while requests.recv_timeout(pause) != Err(RecvTimeoutError::Disconnected) {
            if locked(&self.shared.hub).has_changed {
                // A large state must leave most of the time to the events.
                pause = self.shared.settings.save_every.max(4 * self.save(false)?);
            }
        }
        Ok(())
    }

    /// Saves, and then acknowledges. Gives for how long events had to wait.
    fn save(&self, has_ended: bool) -> Result<Duration, Diagnostic> {
        let (mut hub, started) = (locked(&self.shared.hub), Instant::now());
        hub.tell(None);
        let Some((file, identity)) = &self.state else { return Ok(Duration::ZERO) };
        let Hub { checkers: Checkers { engine, ledger, .. }, merge, .. } = &*hub;
        let engine = engine.as_ref().map(Engine::save);
        let rest = StateFile::encode(&(ledger, merge));
        let clients = ledger.roster.clients.iter().filter(|client| client.1.link.is_some());
        let positions: Vec<_> =
            clients.map(|(origin, client)| (*origin, client.received)).collect();
        hub.has_changed = false;
        drop(hub);
        let waited = started.elapsed();
        // Postcard puts the parts of a tuple one after another, so these two make a `Saved`.
        file.write(&[StateFile::encode(&(identity, has_ended, engine)), rest].concat())?;
        let mut hub = locked(&self.shared.hub);
        for (origin, position) in positions {
            hub.client(origin)
                .and_then(|c| c.acknowledge(position))
                .into_iter()
                .for_each(Outbox::wake);
        }
        Ok(waited)
    }
}

fn restore(
    settings: &Settings,
    state: Option<&(StateFile, Identity)>,
) -> Result<(Checkers, Merge), Diagnostic> {
    let Settings { script, keep_all_findings, lateness, .. } = settings;
    let options = Options {
        keep_all_findings: *keep_all_findings,
        queue_findings: true,
        queue_actions: true,
    };
    let mut engine = script.as_ref().map(|script| Engine::new(script, options));
    let (mut ledger, mut merge) = (Ledger::default(), Merge::default());
    merge.lateness = *lateness;
    if let Some((file, identity)) = state
        && let Some(saved) = file.read::<Saved>()?
    {
        let (made_with, has_ended, bytes);
        (made_with, has_ended, bytes, ledger, merge) = saved;
        if made_with != *identity {
            return Err(file.refuse("this state was saved with another script or specification"));
        }
        let restored =
            script.as_ref().zip(bytes).map(|(s, bytes)| Engine::restore(s, options, &bytes));
        engine = restored.transpose().map_err(|error| file.refuse(error.message()))?;
        if !has_ended && ledger.has_plain_clients {
            let example =
                || "the last run was killed, and plain connections do not resend".to_owned();
            ledger.troubles.add(Trouble::Gap, 1, example);
        }
        ledger.has_plain_clients = false;
        merge.lateness = *lateness;
        merge.resume();
    }
    merge.follows_the_day = settings.clock == Clock::Running;
    let watches = settings.specifications.iter().map(|spec| Watch::new(spec, *keep_all_findings));
    Ok((Checkers::new(engine, watches.collect(), ledger, merge.tolerance().unsigned_abs()), merge))
}
