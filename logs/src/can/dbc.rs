//! DBC files, turned into decoders.

use std::path::PathBuf;

use can_dbc::{
    AttributeValue, ByteOrder, Dbc, DbcError, MultiplexIndicator, NumericValue,
    SignalExtendedValueType, ValueDescription, ValueType,
};
use pest::error::LineColLocation;
use rustc_hash::FxHashMap;
use simwatch_diagnostics::{Diagnostic, Source};
use simwatch_payloads::signals::SignalType;

use super::{
    decode::{Decoder, Encoding, Scale},
    syntax::{EXTENDED, ID_MASK},
};
use crate::{
    Result, Signal,
    catalog::Stream,
    note::{Note, Notes},
};

/// Where CANdb++ parks signals that belong to no message.
const PLACEHOLDER: &str = "VECTOR__INDEPENDENT_SIG_MSG";

pub(super) struct Message {
    pub(super) name: String,
    pub(super) length: usize,
    pub(super) is_j1939: bool,
    pub(super) decoders: Vec<Decoder>,
    /// The decoder of each signal of the stream. A value and its name share one.
    pub(super) fields: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Database {
    pub(super) messages: Vec<Message>,
    by_id: FxHashMap<u32, usize>,
    by_group: FxHashMap<u32, usize>,
}

/// The J1939 parameter group. Below 240, its low byte is a destination address and no part of it.
fn parameter_group(id: u32) -> u32 {
    let group = (id >> 8) & 0x3_ffff;
    if (group >> 8) & 0xff < 240 { group & !0xff } else { group }
}

impl Database {
    /// Also returns a stream for each message, in the same order.
    pub(super) fn load(paths: &[PathBuf], notes: &mut Notes) -> Result<(Self, Vec<Stream>)> {
        let (mut database, mut streams) = (Self::default(), Vec::new());
        for path in paths {
            let source = Source::read(path)?;
            let dbc = parse(&source, notes)?;
            let details = Details::of(&dbc);
            for message in dbc.messages.iter().filter(|message| message.name != PLACEHOLDER) {
                let (id, index) = (message.id.raw(), streams.len());
                if let Some(first) = database.by_id.get(&id).map(|at| &database.messages[*at].name)
                {
                    let text = format!(
                        "`{}` has the identifier of `{first}`, and is left out",
                        message.name
                    );
                    notes.tally(("same id", 0), None, || Note::warning(text));
                    continue;
                }
                let (message, stream) =
                    details.compile(message).map_err(|e| e.in_file(source.name()))?;
                database.by_id.insert(id, index);
                if message.is_j1939 {
                    database.by_group.entry(parameter_group(id)).or_insert(index);
                }
                database.messages.push(message);
                streams.push(stream);
            }
        }
        Ok((database, streams))
    }

    /// The message with this identifier, or else the J1939 message of its parameter group.
    pub(super) fn find(&self, id: u32) -> Option<usize> {
        let by_group = || self.by_group.get(&parameter_group(id)).filter(|_| id & EXTENDED != 0);
        self.by_id.get(&id).or_else(by_group).copied()
    }
}

fn parse(source: &Source, notes: &mut Notes) -> Result<Dbc> {
    let lines = source.text().lines().flat_map(|line| line.split('\r'));
    let text: String = lines.clone().map(|line| flag_extended_id(line, notes) + "\n").collect();
    let dbc = Dbc::try_from(text.as_str()).map_err(|error| {
        let DbcError::Pest(syntax) = &error else {
            return Diagnostic::new(format!("the DBC cannot be read: {error}"))
                .in_file(source.name());
        };
        let (LineColLocation::Pos((line, _)) | LineColLocation::Span((line, _), _)) =
            syntax.line_col;
        let whole_line = lines.clone().nth(line - 1).unwrap_or(source.text());
        Diagnostic::new("this line of the DBC cannot be read").at_text(source, whole_line).hint(
            "a message is `BO_ 256 Name: 8 Sender`, and a signal \
             `SG_ Name : 0|8@1+ (1,0) [0|255] \"unit\" Receiver`",
        )
    })?;
    if dbc.messages.is_empty() {
        return Err(Diagnostic::new("the DBC has no messages")
            .in_file(source.name())
            .hint("check that this is the file you meant"));
    }
    Ok(dbc)
}

/// Sets bit 31 of an identifier over 11 bits that lacks it. The parser would cut it to 16 bits.
fn flag_extended_id(line: &str, notes: &mut Notes) -> String {
    let mut words = line.split_ascii_whitespace();
    let keyword = words.next().unwrap_or_default();
    let spelled = match keyword {
        "BO_" | "VAL_" | "SIG_VALTYPE_" | "SG_MUL_VAL_" => words.next(),
        "BA_" => words.skip_while(|word| *word != "BO_").nth(1),
        _ => None,
    };
    let id = spelled.and_then(|word| word.parse().ok()).filter(|id| (0x800..=ID_MASK).contains(id));
    let (Some(spelled), Some(id)) = (spelled, id) else { return line.to_owned() };
    if keyword == "BO_" {
        notes.tally(("unflagged id", 0), None, || {
            Note::warning(format!("the DBC's id {id} is over 11 bits, so it is taken as extended"))
                .hint(format!("write it as {}, with bit 31 set", id | EXTENDED))
        });
    }
    line.replacen(spelled, &(id | EXTENDED).to_string(), 1)
}

/// What a DBC says about messages and signals apart from their own lines.
struct Details<'a> {
    labels: FxHashMap<(u32, &'a str), &'a [can_dbc::ValDescription]>,
    floats: FxHashMap<(u32, &'a str), usize>,
    switches: FxHashMap<(u32, &'a str), &'a can_dbc::ExtendedMultiplex>,
    /// Whether a message is J1939, where it says so itself.
    j1939: FxHashMap<u32, bool>,
    is_j1939_by_default: bool,
}

impl<'a> Details<'a> {
    fn of(dbc: &'a Dbc) -> Self {
        const FRAME_FORMAT: &str = "VFrameFormat";
        const J1939_FORMAT: AttributeValue = AttributeValue::Uint(3);
        let says_j1939 = |value: &AttributeValue| {
            *value == J1939_FORMAT
                || matches!(value, AttributeValue::String(s) if s.contains("J1939"))
        };
        let labels = dbc.value_descriptions.iter().filter_map(|described| match described {
            ValueDescription::Signal { message_id, name, value_descriptions } => {
                Some(((message_id.raw(), name.as_str()), &value_descriptions[..]))
            }
            ValueDescription::EnvironmentVariable { .. } => None,
        });
        let floats = dbc.signal_extended_value_type_list.iter().filter_map(|typed| {
            let bits = match typed.signal_extended_value_type {
                SignalExtendedValueType::SignedOrUnsignedInteger => return None,
                SignalExtendedValueType::IEEEfloat32Bit => 32,
                SignalExtendedValueType::IEEEdouble64bit => 64,
            };
            Some(((typed.message_id.raw(), typed.signal_name.as_str()), bits))
        });
        let switches =
            dbc.extended_multiplex.iter().map(|m| ((m.message_id.raw(), &*m.signal_name), m));
        let formats = dbc.attribute_values_message.iter().filter(|set| set.name == FRAME_FORMAT);
        let defaults = dbc.attribute_defaults.iter().map(|set| (&set.name, &set.value));
        let mut settings =
            defaults.chain(dbc.attribute_values_database.iter().map(|s| (&s.name, &s.value)));
        Self {
            labels: labels.collect(),
            floats: floats.collect(),
            switches: switches.collect(),
            j1939: formats.map(|set| (set.message_id.raw(), says_j1939(&set.value))).collect(),
            is_j1939_by_default: settings.any(|(name, value)| {
                (name == FRAME_FORMAT || name == "ProtocolType") && says_j1939(value)
            }),
        }
    }

    fn compile(&self, message: &'a can_dbc::Message) -> Result<(Message, Stream)> {
        let id = message.id.raw();
        let is_j1939 =
            id & EXTENDED != 0 && *self.j1939.get(&id).unwrap_or(&self.is_j1939_by_default);
        let (mut decoders, mut fields, mut signals) = (Vec::new(), Vec::new(), Vec::new());
        for signal in &message.signals {
            let decoder = self.decoder(message, signal, is_j1939)?;
            let name = format!("{}.{}", message.name, signal.name);
            let unit = (!signal.unit.is_empty()).then(|| signal.unit.clone());
            signals.push(Signal { unit, ..Signal::new(&name, decoder.signal_type()) });
            fields.push(decoders.len());
            if !decoder.labels.is_empty() {
                signals.push(Signal::new(name + ".label", SignalType::Text));
                fields.push(decoders.len());
            }
            decoders.push(decoder);
        }
        let (name, length) = (message.name.clone(), message.size as usize);
        Ok((
            Message { name: name.clone(), length, is_j1939, decoders, fields },
            Stream { name, signals },
        ))
    }

    fn decoder(
        &self,
        message: &'a can_dbc::Message,
        signal: &'a can_dbc::Signal,
        is_j1939: bool,
    ) -> Result<Decoder> {
        let key = (message.id.raw(), signal.name.as_str());
        let faulty = |what: &str| {
            Diagnostic::new(format!("the signal `{}.{}` {what}", message.name, signal.name))
                .hint("correct or remove its `SG_` line")
        };
        let (start, bits) = (signal.start_bit.min(u32::MAX.into()) as usize, signal.size as usize);
        let encoding = match (self.floats.get(&key), &signal.value_type) {
            (Some(size), _) if *size != bits => {
                return Err(faulty("has the wrong size for its float type"));
            }
            (Some(_), _) => Encoding::Float,
            (None, ValueType::Signed) => Encoding::Signed,
            (None, ValueType::Unsigned) => Encoding::Unsigned,
        };
        let is_big_endian = signal.byte_order == ByteOrder::BigEndian;
        // Wider signals, such as a vehicle's number, are text in all but name. They get no samples.
        let (first_bit, bits) = match bits {
            1..=64 => (if is_big_endian { start ^ 7 } else { start }, bits),
            _ => (u32::MAX as usize >> 1, 1),
        };
        let multiplexer = match signal.multiplexer_indicator {
            MultiplexIndicator::Plain | MultiplexIndicator::Multiplexor => None,
            MultiplexIndicator::MultiplexedSignal(value)
            | MultiplexIndicator::MultiplexorAndMultiplexedSignal(value) => {
                let extended = self.switches.get(&key);
                let is_switch = |other: &can_dbc::Signal| match extended {
                    Some(extended) => other.name == extended.multiplexor_signal_name,
                    None => other.multiplexer_indicator == MultiplexIndicator::Multiplexor,
                };
                let switch = message.signals.iter().position(is_switch);
                let ranges = extended
                    .map(|e| e.mappings.iter().map(|m| m.min_value..=m.max_value).collect());
                Some((
                    switch.ok_or_else(|| faulty("has no multiplexer"))?,
                    ranges.unwrap_or(vec![value..=value]),
                ))
            }
        };
        let maximum = match signal.max {
            NumericValue::Uint(maximum) => maximum as f64,
            NumericValue::Int(maximum) => maximum as f64,
            NumericValue::Double(maximum) => maximum,
        };
        // The DBC has the last word: if its range takes in the codes, they are values.
        let first_code = (is_j1939 && encoding == Encoding::Unsigned && bits % 8 == 0)
            .then(|| 0xfe << (bits - 8));
        let unavailable_from =
            first_code.filter(|code| *code as f64 * signal.factor + signal.offset > maximum);
        let labels = self.labels.get(&key).copied().unwrap_or_default();
        Ok(Decoder {
            first_bit,
            bits,
            is_big_endian,
            encoding,
            scale: Scale::new(signal.factor, signal.offset, encoding),
            multiplexer,
            unavailable_from,
            labels: labels.iter().map(|label| (label.id, label.description.clone())).collect(),
        })
    }
}
