//! The message formats that a ULog file declares, flattened to fields at fixed offsets.

use rustc_hash::FxHashMap;
use simwatch_payloads::signals::{SignalType, Value};

use crate::{catalog::MAX_SIGNALS, stream::Cells};

const MAX_DEPTH: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Primitive {
    Signed(usize),
    Unsigned(usize),
    Float,
    Double,
    Bool,
    Text(usize),
}

impl Primitive {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "float" => Self::Float,
            "double" => Self::Double,
            "bool" => Self::Bool,
            "char" => Self::Text(1),
            _ => {
                let bits = name.trim_start_matches('u').strip_prefix("int")?.strip_suffix("_t")?;
                let size = 1 << ["8", "16", "32", "64"].iter().position(|known| *known == bits)?;
                if name.starts_with('u') { Self::Unsigned(size) } else { Self::Signed(size) }
            }
        })
    }

    fn size(self) -> usize {
        match self {
            Self::Signed(size) | Self::Unsigned(size) | Self::Text(size) => size,
            Self::Float => 4,
            Self::Double => 8,
            Self::Bool => 1,
        }
    }

    pub(super) fn signal_type(self) -> SignalType {
        match self {
            Self::Signed(_) | Self::Unsigned(_) => SignalType::Int,
            Self::Float | Self::Double => SignalType::Float,
            Self::Bool => SignalType::Bool,
            Self::Text(_) => SignalType::Text,
        }
    }

    /// Appends the values that lie at `offsets` of `bytes` to a column of their own type.
    pub(super) fn decode(
        self,
        bytes: &[u8],
        offsets: impl Iterator<Item = usize>,
        cells: &mut Cells,
    ) {
        macro_rules! each {
            ($number:ty, $bits:expr) => {
                cells.extend_bits(
                    offsets.map(|at| $bits(<$number>::from_le_bytes(array(bytes, at)))),
                )
            };
        }
        match self {
            Self::Signed(1) => each!(i8, |int| int as u64),
            Self::Signed(2) => each!(i16, |int| int as u64),
            Self::Signed(4) => each!(i32, |int| int as u64),
            Self::Signed(_) => each!(i64, |int| int as u64),
            Self::Unsigned(1) => each!(u8, u64::from),
            Self::Unsigned(2) => each!(u16, u64::from),
            Self::Unsigned(4) => each!(u32, u64::from),
            Self::Unsigned(_) => each!(u64, |int: u64| int.min(i64::MAX as u64)),
            Self::Float => each!(f32, |float| f64::from(float).to_bits()),
            Self::Double => each!(f64, f64::to_bits),
            Self::Bool => each!(u8, |byte| u64::from(byte != 0)),
            Self::Text(size) => offsets.for_each(|at| {
                let text = bytes[at..at + size].split(|byte| *byte == 0).next().unwrap_or_default();
                cells.push(Value::Text(&String::from_utf8_lossy(text)));
            }),
        }
    }
}

/// The bytes at `at`, or zeros if they lie past the end.
#[inline]
pub(super) fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes.get(at..at + N).and_then(|part| part.try_into().ok()).unwrap_or([0; N])
}

pub(super) struct Field {
    pub(super) name: String,
    pub(super) offset: usize,
    pub(super) primitive: Primitive,
}

/// A topic's messages.
#[derive(Default)]
pub(super) struct Layout {
    pub(super) fields: Vec<Field>,
    /// The size with the padding at the end, which a logger may leave off.
    pub(super) size: usize,
    pub(super) unpadded_size: usize,
    pub(super) timestamp_offset: usize,
}

#[derive(Default)]
pub(super) struct Formats {
    definitions: FxHashMap<String, String>,
    /// Counts every element flattened, so that forged array lengths cannot multiply.
    elements: usize,
}

impl Formats {
    /// Takes in a definition of the form `name:type field;type[3] field;`.
    pub(super) fn define(&mut self, definition: &[u8]) {
        if let Some((name, fields)) =
            str::from_utf8(definition).ok().and_then(|text| text.split_once(':'))
        {
            self.definitions.entry(name.to_owned()).or_insert_with(|| fields.to_owned());
        }
    }

    /// The layout of `format`, with `prefix` before the names of its fields, or why it has none.
    pub(super) fn layout(&mut self, format: &str, prefix: &str) -> Result<Layout, String> {
        let mut layout = Layout::default();
        flatten(&self.definitions, (format, prefix), 0, &mut layout, &mut self.elements)?;
        let is_timestamp = |field: &&Field| {
            field.primitive == Primitive::Unsigned(8) && field.name[prefix.len()..] == *".timestamp"
        };
        let timestamp = layout.fields.iter().find(is_timestamp);
        layout.timestamp_offset = timestamp.ok_or("it has no `uint64_t timestamp`")?.offset;
        Ok(layout)
    }
}

fn flatten(
    definitions: &FxHashMap<String, String>,
    (format, prefix): (&str, &str),
    depth: usize,
    layout: &mut Layout,
    elements: &mut usize,
) -> Result<(), String> {
    let fields = definitions.get(format).ok_or("its format, or one inside it, is not defined")?;
    if depth > MAX_DEPTH {
        return Err(format!("its format nests more than {MAX_DEPTH} deep"));
    }
    for field in fields.split(';') {
        *elements += 1;
        let Some((spelled, name)) = field.split_once(' ') else { continue };
        let (type_name, count) = match spelled.strip_suffix(']').and_then(|s| s.split_once('[')) {
            Some((element, count)) => {
                (element, Some(count.parse::<u16>().or(Err("an array in it has a bad length"))?))
            }
            None => (spelled, None),
        };
        let (primitive, count) = match (Primitive::named(type_name), count) {
            (Some(Primitive::Text(_)), Some(length)) => {
                (Some(Primitive::Text(length.into())), None)
            }
            other => other,
        };
        if name.starts_with("_padding") {
            layout.size += primitive.map_or(0, Primitive::size) * usize::from(count.unwrap_or(1));
            continue;
        }
        for index in 0..count.unwrap_or(1) {
            *elements += 1;
            if *elements > MAX_SIGNALS
                || layout.size > u16::MAX.into()
                || prefix.len() + name.len() > 500
            {
                return Err("its format is larger than a message or a log can be".to_owned());
            }
            let name = match count {
                Some(_) => format!("{prefix}.{name}[{index}]"),
                None => [prefix, ".", name].concat(),
            };
            let Some(primitive) = primitive else {
                flatten(definitions, (type_name, &name), depth + 1, layout, elements)?;
                continue;
            };
            layout.fields.push(Field { name, offset: layout.size, primitive });
            layout.size += primitive.size();
            layout.unpadded_size = layout.size;
        }
    }
    Ok(())
}
