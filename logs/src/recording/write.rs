use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use mcap::{
    McapResult, WriteOptions, Writer,
    records::{MessageHeader, Metadata},
    write::NoSeek,
};
use simwatch_diagnostics::Diagnostic;
use simwatch_monitors::{Host, Report, Tap};
use simwatch_payloads::{Channel, Schema, Time, Words};

use super::{HEADER, INITIAL, INSTANCE, TRAILER, VERSION, codec, metadata};

/// Sends cross to the writing thread this many at a time, through a queue of this many parcels.
const PARCEL: usize = 256;
const QUEUE: usize = 64;
/// The most that a kill loses of what the writing thread has been given.
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

/// What a recording says of its run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordingHeader {
    /// The model's name.
    pub model: String,
    /// The scenario's name.
    pub scenario: String,
    /// The scenario as RON, or nothing if it cannot be written so.
    pub scenario_ron: String,
    /// The run's monitors, as a RON map from name to parameters.
    pub monitors: String,
    /// The names of all requirements that watched the run, as a RON list.
    pub requirements: String,
    /// The run's seed.
    pub seed: u64,
    /// Whether unchanged sends are recorded too.
    pub every_send: bool,
}

enum Parcel {
    Sends(Vec<(Time, Channel, Words)>),
    End(Metadata),
}

/// Writes what a host is delivered to an MCAP file, from a thread of its own.
pub struct Recorder {
    path: PathBuf,
    parcels: Sender<Parcel>,
    writer: JoinHandle<McapResult<()>>,
}

impl Recorder {
    /// Makes the file, and taps a host that has been delivered nothing yet.
    pub fn attach(
        host: &mut Host,
        path: &Path,
        header: &RecordingHeader,
    ) -> Result<Self, Diagnostic> {
        let create = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            File::create(path)
        };
        let file = create().map_err(|error| Diagnostic::io("write", path, &error))?;
        let output = Output::begin(file, host, header).map_err(|error| unwritable(path, error))?;
        let (parcels, queue) = crossbeam_channel::bounded(QUEUE);
        host.add_tap(
            Box::new(Packer { sends: Vec::new(), parcels: parcels.clone() }),
            header.every_send,
        );
        Ok(Self {
            path: path.to_owned(),
            parcels,
            writer: std::thread::spawn(|| output.write_all(queue)),
        })
    }

    /// Closes the file, once the host has been dropped.
    pub fn finish(self, report: &Report) -> Result<(), Diagnostic> {
        let failures: Vec<_> = report
            .failures
            .iter()
            .map(|failure| (&failure.kind, &failure.finding.message))
            .collect();
        let metadata = metadata([
            ("time", report.run.map(|run| run.simulated).unwrap_or_default().to_string()),
            ("fingerprint", format!("{:016x}", report.run.map_or(0, |run| run.fingerprint))),
            ("failures", serde_json::json!(failures).to_string()),
            ("cut_short", report.cut_short.clone().unwrap_or_default()),
        ]);
        // If the thread has stopped, joining it tells why.
        let _ = self.parcels.send(Parcel::End(Metadata { name: TRAILER.to_owned(), metadata }));
        let written = self
            .writer
            .join()
            .unwrap_or_else(|_| Err(io::Error::other("the writer failed").into()));
        written.map_err(|error| unwritable(&self.path, error))
    }
}

fn unwritable(path: &Path, error: mcap::McapError) -> Diagnostic {
    let error = match error {
        mcap::McapError::Io(error) => error,
        other => io::Error::other(other),
    };
    Diagnostic::io("write", path, &error)
}

/// The simulation's end of the queue.
struct Packer {
    sends: Vec<(Time, Channel, Words)>,
    parcels: Sender<Parcel>,
}

impl Packer {
    fn post(&mut self) {
        // A failure to write is reported at the end, and must not change the run.
        let _ = self
            .parcels
            .send(Parcel::Sends(std::mem::replace(&mut self.sends, Vec::with_capacity(PARCEL))));
    }
}

impl Tap for Packer {
    fn take(&mut self, time: Time, channel: Channel, words: &Words) {
        self.sends.push((time, channel, *words));
        if self.sends.len() == PARCEL {
            self.post();
        }
    }
}

impl Drop for Packer {
    fn drop(&mut self) {
        self.post();
    }
}

struct Output {
    /// With no seeking, each chunk goes out whole, so a file that is cut off is sound up to there.
    mcap: Writer<NoSeek<BufWriter<File>>>,
    channels: Vec<(u16, &'static Schema)>,
}

impl Output {
    fn begin(file: File, host: &Host, header: &RecordingHeader) -> McapResult<Self> {
        let options = WriteOptions::new().library(concat!("simwatch ", env!("CARGO_PKG_VERSION")));
        let options = options.disable_seeking(true).compression_level(1).compression_threads(0);
        let mut mcap = options.create(NoSeek::new(BufWriter::new(file)))?;
        let described = metadata([
            ("version", VERSION.to_owned()),
            ("model", header.model.clone()),
            ("scenario", header.scenario.clone()),
            ("scenario_ron", header.scenario_ron.clone()),
            ("monitors", header.monitors.clone()),
            ("requirements", header.requirements.clone()),
            ("seed", header.seed.to_string()),
            ("every_send", header.every_send.to_string()),
        ]);
        mcap.write_metadata(&Metadata { name: HEADER.to_owned(), metadata: described })?;
        let (catalog, mut channels) = (host.catalog(), Vec::new());
        for channel in catalog.channels() {
            let (schema, mut about) = (
                catalog.schema(channel),
                metadata([(INSTANCE, catalog.instance(channel).to_string())]),
            );
            if let Some(initial) = host.initial(channel) {
                let mut json = Vec::new();
                codec::write_value(&mut json, schema, initial);
                about.insert(INITIAL.to_owned(), String::from_utf8_lossy(&json).into_owned());
            }
            let schema_id =
                mcap.add_schema(&schema.name(), "jsonschema", &codec::write_schema(schema))?;
            let topic = format!("/{}", catalog.name(channel).replace('.', "/"));
            channels.push((mcap.add_channel(schema_id, &topic, "json", &about)?, schema));
        }
        mcap.flush()?;
        Ok(Self { mcap, channels })
    }

    fn write_all(mut self, queue: Receiver<Parcel>) -> McapResult<()> {
        let (mut json, mut flush_at) = (Vec::new(), Instant::now() + FLUSH_INTERVAL);
        loop {
            match queue.recv_deadline(flush_at) {
                Ok(Parcel::Sends(sends)) => {
                    for (time, channel, words) in sends {
                        let ((channel_id, schema), log_time) =
                            (self.channels[channel.index()], time.as_nanos().cast_unsigned());
                        json.clear();
                        codec::write_value(&mut json, schema, &words);
                        let header = MessageHeader {
                            channel_id,
                            sequence: 0,
                            log_time,
                            publish_time: log_time,
                        };
                        self.mcap.write_to_known_channel(&header, &json)?;
                    }
                }
                Ok(Parcel::End(trailer)) => break self.mcap.write_metadata(&trailer)?,
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
            if Instant::now() >= flush_at {
                self.mcap.flush()?;
                flush_at = Instant::now() + FLUSH_INTERVAL;
            }
        }
        self.mcap.finish()?;
        Ok(self.mcap.into_inner().flush()?)
    }
}
