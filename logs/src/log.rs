use std::{path::Path, sync::OnceLock};

use rustc_hash::FxHashMap;
use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::signals::{SignalType, TimeBase};

use crate::{
    Batches, LogSource, Note, Records, Result, Signal, Span, Survey, can,
    stream::{Address, Feed, all_notes},
};

/// One or more open logs of any format, seen as one set of signals.
pub struct Log {
    feeds: Vec<Feed>,
    time_base: TimeBase,
    max_gap: Option<i64>,
    /// Every name that a signal goes by. Several signals under one name make it ambiguous.
    addresses: OnceLock<FxHashMap<String, Vec<Address>>>,
}

impl Log {
    /// Opens the file at `path`, or standard input for `-`, with the default options.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_sources([LogSource::path(path)])
    }

    /// Opens `sources`, to be merged by time.
    pub fn from_sources(sources: impl IntoIterator<Item = LogSource>) -> Result<Self> {
        let opened = LogSource::distinct(sources).into_iter().map(Feed::open);
        let mut feeds = opened.collect::<Result<Vec<_>>>()?;
        let time_base = common_time_base(&feeds)?;
        feeds.iter_mut().try_for_each(|feed| feed.align(time_base))?;
        Ok(Self { feeds, time_base, max_gap: None, addresses: OnceLock::new() })
    }

    /// Lets a value stand for at most `gap` with no new sample, whatever the signal's period.
    pub fn with_max_gap(self, gap: &Span) -> Result<Self> {
        match gap.ticks(self.time_base)? {
            ..=0 => Err(Diagnostic::new("the largest gap must be above zero").hint(
                "write `--max-gap 2s`, or `--max-gap forever` for values that never go stale",
            )),
            ticks => Ok(Self { max_gap: Some(ticks), ..self }),
        }
    }

    /// What the times mean.
    pub fn time_base(&self) -> TimeBase {
        self.time_base
    }

    /// Whether it is made of tables only. Their time 0 is taken for the start of the recording,
    /// where that of other formats is when a computer started, or 1970.
    pub fn is_table(&self) -> bool {
        self.feeds.iter().all(|feed| feed.catalog.is_table)
    }

    /// What there is to say before any row is read, such as which column is the time.
    pub fn notes(&self) -> Vec<Note> {
        all_notes(&self.feeds)
    }

    /// Every signal. For JSON Lines and MCAP, where a field can first appear anywhere, this
    /// reads the whole log, and so waits for a pipe to end.
    pub fn signals(&mut self) -> Result<Vec<Signal>> {
        self.complete_catalogs(true)?;
        Ok(self.all_addresses().map(|at| self.describe(at)).collect())
    }

    /// The signal called `name`, or an error that suggests the nearest names.
    ///
    /// On a pipe of JSON Lines, a name that has not come up yet is taken for a float to come,
    /// with a warning.
    pub fn signal(&mut self, name: &str) -> Result<Signal> {
        self.locate(name).map(|at| self.describe(at))
    }

    /// Delivers the signal called `name` as `signal_type`. Text tables are parsed as that type, so
    /// that no digit is lost. A value that does not fit is missing, with a note.
    pub fn read_as(&mut self, name: &str, signal_type: SignalType) -> Result<()> {
        let at = self.locate(name)?;
        let signal = &mut self.feeds[at.feed].catalog.streams[at.stream].signals[at.field];
        (signal.signal_type, signal.is_untyped) = (signal_type, false);
        Ok(())
    }

    /// Starts to read the signals called `names`, and no others. A row is an instant at which a
    /// table, topic or CAN message that holds one of them has a row.
    pub fn select<S: AsRef<str>>(mut self, names: impl IntoIterator<Item = S>) -> Result<Batches> {
        let mut selected = Vec::new();
        for name in names {
            let at = self.locate(name.as_ref())?;
            selected.push((at, Signal { name: name.as_ref().to_owned(), ..self.describe(at) }));
        }
        Ok(Batches::new(self.feeds, selected, self.time_base, self.max_gap))
    }

    /// Starts to read its tables as lists of events, with the fields called `fields`, in any letter
    /// case. A row or a whole table may lack any of them.
    pub fn records(self, fields: &[String]) -> Result<Records> {
        Records::new(self.feeds, fields)
    }

    /// Reads the whole log, in bounded memory, to say what each signal holds.
    pub fn survey(mut self) -> Result<Survey> {
        self.complete_catalogs(true)?;
        let signals = self.all_addresses().map(|at| (at, self.describe(at))).collect();
        Survey::run(self.feeds, signals, self.time_base)
    }

    /// Like [`Self::survey`], for the signals called `names`.
    pub fn survey_of<S: AsRef<str>>(
        mut self,
        names: impl IntoIterator<Item = S>,
    ) -> Result<Survey> {
        let locate = |name: S| self.locate(name.as_ref()).map(|at| (at, self.describe(at)));
        let signals = names.into_iter().map(locate).collect::<Result<_>>()?;
        Survey::run(self.feeds, signals, self.time_base)
    }

    fn all_addresses(&self) -> impl Iterator<Item = Address> {
        self.feeds.iter().enumerate().flat_map(|(feed, open)| {
            open.catalog.streams.iter().enumerate().flat_map(move |(stream, held)| {
                (0..held.signals.len()).map(move |field| Address { feed, stream, field })
            })
        })
    }

    fn own_signal(&self, at: Address) -> &Signal {
        &self.feeds[at.feed].catalog.streams[at.stream].signals[at.field]
    }

    fn prefixed_name(&self, at: Address) -> String {
        format!("{}.{}", self.feeds[at.feed].prefix, self.own_signal(at).name)
    }

    /// The signal under its shortest name that is not ambiguous.
    fn describe(&self, at: Address) -> Signal {
        let mut signal = self.own_signal(at).clone();
        if self.feeds.len() > 1 && self.addresses()[&signal.name].len() > 1 {
            signal.name = self.prefixed_name(at);
        }
        signal
    }

    fn addresses(&self) -> &FxHashMap<String, Vec<Address>> {
        self.addresses.get_or_init(|| {
            let mut addresses = FxHashMap::<_, Vec<_>>::default();
            for at in self.all_addresses() {
                addresses.entry(self.own_signal(at).name.clone()).or_default().push(at);
                if self.feeds.len() > 1 {
                    addresses.entry(self.prefixed_name(at)).or_default().push(at);
                }
            }
            addresses
        })
    }

    fn complete_catalogs(&mut self, may_wait: bool) -> Result<()> {
        let can_grow = |feed: &Feed| feed.catalog.is_partial && (may_wait || !feed.is_live());
        if self.feeds.iter().any(can_grow) {
            self.feeds.iter_mut().filter(|f| can_grow(f)).try_for_each(Feed::complete_catalog)?;
            self.addresses.take();
        }
        Ok(())
    }

    /// `q.0` also finds `q[0]`, which a specification would have to put in backquotes.
    fn look_up(&self, name: &str) -> Option<&[Address]> {
        let bracketed = || {
            let parts = name.split('.').map(|part| match part.parse::<usize>() {
                Ok(index) => format!("[{index}]"),
                Err(_) => format!(".{part}"),
            });
            self.addresses().get(parts.collect::<String>().strip_prefix('.')?)
        };
        // Only for a name in lower case, so that the variant `Open` is never a column `open`.
        let recased = || {
            let mut alike =
                self.addresses().iter().filter(|(known, _)| known.to_lowercase() == name);
            alike.next().filter(|_| alike.next().is_none()).map(|found| found.1)
        };
        self.addresses().get(name).or_else(bracketed).or_else(recased).map(Vec::as_slice)
    }

    fn locate(&mut self, name: &str) -> Result<Address> {
        if self.look_up(name).is_none() {
            self.complete_catalogs(false)?;
        }
        match self.look_up(name) {
            Some([at]) => Ok(*at),
            Some(several) => {
                let choices = several.iter().map(|at| format!("`{}`", self.prefixed_name(*at)));
                Err(Diagnostic::new(format!("more than one signal is called `{name}`"))
                    .hint(format!("write {}", choices.collect::<Vec<_>>().join(" or "))))
            }
            None => self.expect_later(name),
        }
    }

    /// Lists `name` with a live source that may still bring it, or else says that it is unknown.
    fn expect_later(&mut self, name: &str) -> Result<Address> {
        let hint = suggest(name, self.all_addresses().map(|at| self.describe(at).name));
        if let Some(feed) = self.feeds.iter_mut().find(|feed| feed.catalog.is_partial) {
            feed.sink
                .notes
                .add(None, Note::warning(format!("no row so far has `{name}`")).hint(hint));
            feed.catalog.streams[0].signals.push(Signal::maybe_typed(name, None));
            self.addresses.take();
            return self.locate(name);
        }
        let mut error = Diagnostic::new(format!("there is no signal `{name}`")).hint(hint);
        if let [only] = &self.feeds[..] {
            error = error.in_file(&only.name);
        }
        let lacks_dbc = |feed: &Feed| can::is_can(&feed.catalog) && feed.options.dbc.is_empty();
        Err(if self.feeds.iter().any(lacks_dbc) { error.hint(can::DBC_HINT) } else { error })
    }
}

/// The coarsest of the sources' time bases, which all of their times fit in.
fn common_time_base(feeds: &[Feed]) -> Result<TimeBase> {
    let has_unit = |feed: &&Feed| feed.catalog.time_base.in_seconds();
    if let (Some(known), Some(unknown)) =
        (feeds.iter().find(has_unit), feeds.iter().find(|feed| !has_unit(feed)))
    {
        let message = format!("its times have no unit, so it cannot be merged with {}", known.name);
        return Err(Diagnostic::new(message)
            .in_file(&unknown.name)
            .hint(format!("state the unit, as in `--time-unit {}=s`", unknown.prefix)));
    }
    let bases = feeds.iter().map(|feed| feed.catalog.time_base);
    bases.min_by(|a, b| a.ticks_per_unit().total_cmp(&b.ticks_per_unit())).ok_or_else(|| {
        Diagnostic::new("there is no log to read").hint("name a file, or `-` for standard input")
    })
}
