//! Payloads as JSON, and their schemas as JSON Schema. Both read back exactly.

use std::{collections::BTreeMap, fmt, io::Write, sync::Mutex};

use serde::de::{MapAccess, Visitor};
use serde_json::{Map, Value, json, value::RawValue};
use simwatch_payloads::{FieldKind, FieldSchema, Schema, Time, Words};

pub(super) fn write_value(out: &mut Vec<u8>, schema: &Schema, words: &Words) {
    out.push(b'{');
    for (index, ((name, kind), &bits)) in schema.fields().iter().zip(words).enumerate() {
        out.extend(
            [&b",\""[usize::from(index == 0)..], name.as_bytes(), b"\":"].into_iter().flatten(),
        );
        let (float, nanos) = (f64::from_bits(bits), bits.cast_signed());
        match kind {
            FieldKind::Float if float.is_finite() => {
                serde_json::to_writer(&mut *out, &float).map_err(Into::into)
            }
            FieldKind::Float => write!(out, "\"{}\"", float.to_string().to_lowercase()),
            FieldKind::Enum(_) => write!(out, "\"{}\"", kind.display(bits)),
            FieldKind::Time => {
                let (sign, size) = (if nanos < 0 { "-" } else { "" }, nanos.unsigned_abs());
                write!(out, "{sign}{}.{:09}", size / 1_000_000_000, size % 1_000_000_000)
            }
            FieldKind::Bool | FieldKind::Int => write!(out, "{}", kind.display(bits)),
        }
        .expect("memory takes any write");
    }
    out.push(b'}');
}

pub(super) fn read_value(json: &[u8], schema: &Schema) -> Option<Words> {
    struct Fields<'a>(&'a [FieldSchema]);

    impl<'de> Visitor<'de> for Fields<'_> {
        type Value = Option<Words>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a payload's fields")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Option<Words>, A::Error> {
            let (mut words, mut found) = (Words::default(), 0_u32);
            while let Some((name, raw)) = map.next_entry::<&str, &RawValue>()? {
                let Some(index) = self.0.iter().position(|field| field.0 == name) else { continue };
                let Some(bits) = read_field(self.0[index].1, raw.get().trim_matches('"')) else {
                    return Ok(None);
                };
                (words[index], found) = (bits, found | 1 << index);
            }
            Ok((found.count_ones() as usize == self.0.len()).then_some(words))
        }
    }
    let mut text = serde_json::Deserializer::from_slice(json);
    serde::Deserializer::deserialize_map(&mut text, Fields(schema.fields())).ok()?
}

fn read_field(kind: FieldKind, text: &str) -> Option<u64> {
    if kind != FieldKind::Time {
        return kind.parse(text);
    }
    let size = format!("{}s", text.trim_start_matches('-')).parse::<Time>().ok()?.as_nanos();
    Some(if text.starts_with('-') { -size } else { size }.cast_unsigned())
}

/// The fields that say which instance a message is are not in it, so they go under `x-keys`.
pub(super) fn write_schema(schema: &Schema) -> Vec<u8> {
    let describe = |fields: &[FieldSchema]| -> Value {
        let kind = |kind: &FieldKind| match kind {
            FieldKind::Bool => json!({ "type": "boolean" }),
            FieldKind::Int => json!({ "type": "integer" }),
            FieldKind::Float => json!({ "type": "number" }),
            FieldKind::Time => json!({ "type": "number", "x-unit": "s" }),
            FieldKind::Enum(names) => json!({ "type": "string", "enum": names }),
        };
        fields.iter().map(|field| (field.0, kind(&field.1))).collect()
    };
    let schema = json!({
        "title": schema.name(),
        "description": schema.description(),
        "type": "object",
        "properties": describe(schema.fields()),
        "x-keys": describe(schema.keys()),
    });
    schema.to_string().into_bytes()
}

/// Schemas are `'static`, so each distinct one is leaked, once.
pub(super) fn read_schema(json: &[u8]) -> Option<&'static Schema> {
    static KNOWN: Mutex<BTreeMap<Vec<u8>, &'static Schema>> = Mutex::new(BTreeMap::new());
    fn leak(text: &str) -> &'static str {
        text.to_owned().leak()
    }
    fn fields(described: &Map<String, Value>, most: usize) -> Option<&'static [FieldSchema]> {
        let fields = described.iter().map(|(name, field)| {
            let kind = match (field["type"].as_str()?, field["enum"].as_array()) {
                ("boolean", _) => FieldKind::Bool,
                ("integer", _) => FieldKind::Int,
                ("number", _) if field["x-unit"] == "s" => FieldKind::Time,
                ("number", _) => FieldKind::Float,
                ("string", Some(names)) if !names.is_empty() => FieldKind::Enum(
                    names
                        .iter()
                        .map(|name| name.as_str().map(leak))
                        .collect::<Option<Vec<_>>>()?
                        .leak(),
                ),
                _ => return None,
            };
            Some((leak(name), kind))
        });
        Some(fields.collect::<Option<Vec<_>>>().filter(|fields| fields.len() <= most)?.leak())
    }
    let mut known = KNOWN.lock().ok()?;
    if !known.contains_key(json) {
        let read: Value = serde_json::from_slice(json).ok()?;
        let (keys, values) =
            (fields(read["x-keys"].as_object()?, 4)?, fields(read["properties"].as_object()?, 8)?);
        let schema = Schema::new(
            leak(read["title"].as_str()?),
            leak(read["description"].as_str()?),
            keys,
            values,
        );
        known.insert(json.to_vec(), Box::leak(Box::new(schema)));
    }
    known.get(json).copied()
}
