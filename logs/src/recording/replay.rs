use std::{collections::BTreeMap, ops::ControlFlow, path::Path};

use rustc_hash::FxHashMap;
use simwatch_monitors::{Failure, Finding, Host, Report};
use simwatch_payloads::{Catalog, Channel, Time, Words};

use super::{HEADER, INITIAL, INSTANCE, RecordingHeader, TRAILER, VERSION, codec};
use crate::{
    Result,
    input::{Input, Origin},
    mcap::records::{Ending, Records},
};

const BLOCK_MESSAGES: u64 = 1 << 14;

/// A recorded run, to be delivered to monitors again.
pub struct Recording {
    records: Records,
    header: RecordingHeader,
    catalog: Catalog,
    /// By MCAP id: the channel, and its first value unless it is a wire of happenings.
    channels: FxHashMap<u16, (Channel, Option<Words>)>,
}

impl Recording {
    /// Opens a recording, or gives `None` if the file is some other kind of log.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        // Looking into a pipe would use up its start.
        if path.exists() && !path.is_file() {
            return Ok(None);
        }
        let mut input = Input::open(&path.display().to_string(), Origin::Path(path.to_owned()))?;
        input.fill_to(mcap::MAGIC.len())?;
        if !input.window().starts_with(mcap::MAGIC) {
            return Ok(None);
        }
        // All channels are declared ahead of the first message.
        let mut records = Records::new(input.into_repeatable()?)?;
        records.read(1, |_| {})?;
        let Some(described) = records.metadata.get(HEADER) else { return Ok(None) };
        let text = |key: &str| described.get(key).cloned().unwrap_or_default();
        if text("version") != VERSION {
            let error = records
                .input()
                .error(format!("this recording has the unknown version `{}`", text("version")));
            return Err(error.hint(format!(
                "this simwatch reads version {VERSION}; a newer one may read this file"
            )));
        }
        let damaged = |what: &str| {
            records
                .input()
                .error(format!("the recording's {what} is damaged"))
                .hint("record the run again")
        };
        let header = RecordingHeader {
            model: text("model"),
            scenario: text("scenario"),
            scenario_ron: text("scenario_ron"),
            monitors: text("monitors"),
            requirements: text("requirements"),
            seed: text("seed").parse().map_err(|_| damaged("seed"))?,
            every_send: text("every_send") == "true",
        };

        let (mut catalog, mut channels) = (Catalog::default(), FxHashMap::default());
        for (id, declared) in records.channels.iter().collect::<BTreeMap<_, _>>() {
            let mut read = || {
                let schema = codec::read_schema(&records.schemas.get(&declared.schema_id)?.data)?;
                let channel = catalog.add(schema, declared.metadata.get(INSTANCE)?.parse().ok()?);
                let initial = declared
                    .metadata
                    .get(INITIAL)
                    .map(|json| codec::read_value(json.as_bytes(), catalog.schema(channel)));
                Some((channel, initial.map_or(Some(None), |read| read.map(Some))?))
            };
            channels.insert(
                *id,
                read().ok_or_else(|| damaged(&format!("channel `{}`", declared.topic)))?,
            );
        }
        records.restart()?;
        Ok(Some(Self { records, header, catalog, channels }))
    }

    /// What it says of its run.
    pub fn header(&self) -> &RecordingHeader {
        &self.header
    }

    /// The payloads that the run had.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Gives each channel of a new host the value that it had before its first send.
    pub fn preset(&self, host: &mut Host) {
        for (channel, initial) in self.channels.values() {
            initial.iter().for_each(|words| host.preset(*channel, words));
        }
    }

    /// Delivers it all to a host that was made for its catalog, asking `go_on` now and then.
    pub fn replay(mut self, mut host: Host, go_on: &dyn Fn() -> ControlFlow<()>) -> Result<Report> {
        if let Some(name) = host.every_send_monitor().filter(|_| !self.header.every_send) {
            let error = self.records.input().error(format!(
                "{name} listens to every send, and this recording holds only changes"
            ));
            return Err(error.hint("record the run again with --record-every-send"));
        }
        // An instant is delivered once it is known to be whole, or a cut would look like a glitch.
        let (mut now, mut instant, mut damaged) = (Time::ZERO, Vec::new(), None);
        let deliver = |host: &mut Host, now, instant: &mut Vec<(Channel, bool, Words)>| {
            host.advance(now);
            for (channel, is_happening, words) in instant.drain(..) {
                if is_happening || host.would_change(channel, &words) {
                    host.change(channel, &words)
                } else {
                    host.repeat(channel)
                }
            }
        };
        let ending = loop {
            let ending = self.records.read(BLOCK_MESSAGES, |message| {
                let time = Time::nanos(message.log_nanos.cast_signed());
                let send = self.channels.get(&message.channel.id).and_then(|(channel, initial)| {
                    Some((
                        *channel,
                        initial.is_none(),
                        codec::read_value(message.data, self.catalog.schema(*channel))?,
                    ))
                });
                let Some(send) = send.filter(|_| time >= now && damaged.is_none()) else {
                    damaged.get_or_insert(format!(
                        "message {} is malformed or out of order",
                        message.number
                    ));
                    return;
                };
                if time > now {
                    deliver(&mut host, std::mem::replace(&mut now, time), &mut instant);
                }
                instant.push(send);
            })?;
            if let Some(ending) = damaged.take().map(Ending::Damaged).or(ending) {
                break Some(ending);
            } else if go_on().is_break() {
                break None;
            }
        };

        let RecordingHeader { scenario, seed, .. } = &self.header;
        let mut failures: Vec<(String, String)> = Vec::new();
        let notes = vec![format!("a recording of {scenario}, seed {seed}")];
        let trailer = self
            .records
            .metadata
            .get(TRAILER)
            .filter(|_| matches!(ending, Some(Ending::Complete | Ending::CutOff)));
        let cut_short = match (trailer, ending) {
            (Some(trailer), _) => {
                deliver(&mut host, now, &mut instant);
                host.advance(trailer.get("time").and_then(|time| time.parse().ok()).unwrap_or(now));
                let stated = |key| trailer.get(key).filter(|text| !text.is_empty());
                failures.extend(
                    stated("failures")
                        .and_then(|list| serde_json::from_str::<Vec<_>>(list).ok())
                        .unwrap_or_default(),
                );
                stated("cut_short").map(|why| format!("the run was {why}"))
            }
            (_, None) => Some("interrupted".to_owned()),
            (_, Some(Ending::Damaged(why))) => {
                Some(format!("the recording is damaged after {}: {why}", host.now()))
            }
            _ => Some(format!("the recording is cut off after {}", host.now())),
        };
        let subject = self.records.input().name().to_owned();
        let failures = failures
            .into_iter()
            .map(|(kind, message)| Failure { kind, finding: Finding::new(host.now(), message) })
            .collect();
        Ok(Report { subject, notes, failures, cut_short, ..host.into_report() })
    }
}
