//! ROS 2 messages: their definitions, and the CDR encoding of their values.

use std::fmt::Write;

use simwatch_payloads::signals::Value;

use crate::nested::{MAX_ELEMENTS, Visit};

const MAX_DEPTH: usize = 32;
/// The most values of one message that are passed on. Nested arrays could give millions.
const MAX_VALUES: usize = 1 << 16;

#[derive(Clone, Copy)]
enum Element {
    Bool,
    Signed(usize),
    Unsigned(usize),
    Float(usize),
    Text,
    /// An index into [`Definition::types`].
    Nested(usize),
}

#[derive(Clone, Copy)]
enum Count {
    One,
    Fixed(usize),
    /// The message says how many.
    Variable,
}

struct Field {
    name: String,
    element: Element,
    count: Count,
}

/// A message type and those that it uses. The first is its own.
pub(super) struct Definition {
    types: Vec<Vec<Field>>,
}

/// `package/Type`, however it is spelled.
fn canonical(name: &str, package: &str) -> String {
    match (name.split_once('/'), name.rsplit_once('/')) {
        (Some((package, _)), Some((_, name))) => format!("{package}/{name}"),
        _ if name == "Header" => "std_msgs/Header".to_owned(),
        _ => format!("{package}/{name}"),
    }
}

fn primitive(name: &str) -> Option<Element> {
    let bytes =
        |bits: &str| Some(1 << ["8", "16", "32", "64"].iter().position(|known| *known == bits)?);
    match name {
        "bool" => Some(Element::Bool),
        "byte" | "char" => Some(Element::Unsigned(1)),
        "float32" => Some(Element::Float(4)),
        "float64" => Some(Element::Float(8)),
        _ if name == "string" || name.starts_with("string<=") => Some(Element::Text),
        _ => match name.strip_prefix("uint") {
            Some(bits) => bytes(bits).map(Element::Unsigned),
            None => bytes(name.strip_prefix("int")?).map(Element::Signed),
        },
    }
}

impl Definition {
    /// Parses a `ros2msg` schema: the type's own fields, then `MSG: name` and fields for each other.
    pub(super) fn parse(name: &str, text: &str) -> Result<Self, String> {
        // Writers may take these two as known.
        const BUILT_IN: &str = "MSG: builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n\
                                MSG: builtin_interfaces/Duration\nint32 sec\nuint32 nanosec";
        let mut sections = vec![(canonical(name, ""), Vec::new())];
        for line in text.lines().chain(BUILT_IN.lines()) {
            let line = line.split('#').next().unwrap_or_default().trim();
            if let Some(name) = line.strip_prefix("MSG:") {
                sections.push((canonical(name.trim(), ""), Vec::new()));
            } else if let (Some((spelled, rest)), Some(section)) =
                (line.split_once([' ', '\t']), sections.last_mut())
            {
                let rest = rest.trim_start();
                let (name, after) =
                    rest.split_at(rest.find([' ', '\t', '=']).unwrap_or(rest.len()));
                let is_constant = after.trim_start().starts_with('=');
                section.1.extend((!is_constant).then_some((spelled, name)));
            }
        }
        let indices: rustc_hash::FxHashMap<&str, usize> =
            sections.iter().enumerate().rev().map(|(at, section)| (&*section.0, at)).collect();
        let field = |package: &str, (spelled, name): (&str, &str)| {
            let (type_name, count) = match spelled.strip_suffix(']').and_then(|s| s.split_once('['))
            {
                Some((element, count)) => {
                    (element, count.parse().map_or(Count::Variable, Count::Fixed))
                }
                None => (spelled, Count::One),
            };
            let nested =
                || indices.get(&*canonical(type_name, package)).copied().map(Element::Nested);
            let element = primitive(type_name).or_else(nested);
            let element = element
                .ok_or_else(|| format!("the type `{type_name}` is not supported or not defined"))?;
            Ok(Field { name: name.to_owned(), element, count })
        };
        let types = sections.iter().map(|(name, fields)| {
            let package = name.split('/').next().unwrap_or_default();
            fields.iter().map(|spelled| field(package, *spelled)).collect()
        });
        Ok(Self { types: types.collect::<Result<_, String>>()? })
    }

    /// Walks a message. `path` holds the prefix of the names.
    pub(super) fn walk(
        &self,
        message: &[u8],
        path: &mut String,
        visit: Visit<'_>,
    ) -> Result<(), String> {
        let (is_little_endian, alignment, bytes) = match message {
            [0, kind @ (0 | 1), _, _, bytes @ ..] => (kind & 1 == 1, 8, bytes),
            // The second version of CDR aligns to no more than four bytes.
            [0, kind @ (6 | 7), _, _, bytes @ ..] => (kind & 1 == 1, 4, bytes),
            _ => return Err("it is not plain CDR".to_owned()),
        };
        let prefix = path.len();
        let mut cursor =
            Cursor { bytes, at: 0, is_little_endian, alignment, path, visit, values: 0 };
        let walked = self.walk_fields(0, &mut cursor, 0, true);
        path.truncate(prefix);
        walked.ok_or_else(|| {
            format!("it does not fit its definition, or nests over {MAX_DEPTH} deep")
        })
    }

    fn walk_fields(
        &self,
        index: usize,
        cursor: &mut Cursor<'_>,
        depth: usize,
        is_shown: bool,
    ) -> Option<()> {
        let (fields, parent) = (&self.types[index], cursor.path.len());
        if fields.is_empty() {
            // An empty message takes a byte. So every element does, and no walk outlasts its bytes.
            cursor.number(1)?;
        }
        for field in fields.iter().take_while(|_| depth <= MAX_DEPTH) {
            cursor.path.extend([".", &field.name]);
            match field.count {
                Count::One => self.walk_element(field.element, cursor, depth, is_shown)?,
                Count::Fixed(0) => return None,
                Count::Fixed(count) => {
                    self.walk_array(field.element, count, cursor, depth, is_shown)?
                }
                Count::Variable => {
                    let count = cursor.number(4)? as usize;
                    self.walk_array(field.element, count, cursor, depth, is_shown)?;
                }
            }
            cursor.path.truncate(parent);
        }
        (depth <= MAX_DEPTH).then_some(())
    }

    fn walk_array(
        &self,
        element: Element,
        count: usize,
        cursor: &mut Cursor<'_>,
        depth: usize,
        is_shown: bool,
    ) -> Option<()> {
        let (shown, parent) =
            (if is_shown { count.min(MAX_ELEMENTS) } else { 0 }, cursor.path.len());
        for index in 0..shown {
            _ = write!(cursor.path, "[{index}]");
            self.walk_element(element, cursor, depth, true)?;
            cursor.path.truncate(parent);
        }
        match element {
            _ if shown == count => Some(()),
            Element::Bool => cursor.take(count - shown, 1).map(drop),
            Element::Signed(size) | Element::Unsigned(size) | Element::Float(size) => {
                cursor.take((count - shown).checked_mul(size)?, size).map(drop)
            }
            Element::Text | Element::Nested(_) => {
                (shown..count).try_for_each(|_| self.walk_element(element, cursor, depth, false))
            }
        }
    }

    fn walk_element(
        &self,
        element: Element,
        cursor: &mut Cursor<'_>,
        depth: usize,
        is_shown: bool,
    ) -> Option<()> {
        let text;
        let value = match element {
            Element::Nested(index) => return self.walk_fields(index, cursor, depth + 1, is_shown),
            Element::Bool => Value::Bool(cursor.number(1)? != 0),
            Element::Unsigned(size) => {
                Value::Int(cursor.number(size)?.try_into().unwrap_or(i64::MAX))
            }
            Element::Signed(size) => {
                let unused = 64 - 8 * size;
                Value::Int((cursor.number(size)? << unused) as i64 >> unused)
            }
            Element::Float(4) => Value::Float(f32::from_bits(cursor.number(4)? as u32).into()),
            Element::Float(_) => Value::Float(f64::from_bits(cursor.number(8)?)),
            Element::Text => {
                let length = cursor.number(4)? as usize;
                text = String::from_utf8_lossy(cursor.take(length, 1)?);
                Value::Text(text.trim_end_matches('\0'))
            }
        };
        if is_shown && cursor.values < MAX_VALUES {
            cursor.values += 1;
            (cursor.visit)(cursor.path, value);
        }
        Some(())
    }
}

struct Cursor<'a> {
    bytes: &'a [u8],
    at: usize,
    is_little_endian: bool,
    /// The most that anything is aligned to.
    alignment: usize,
    path: &'a mut String,
    visit: Visit<'a>,
    values: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, count: usize, alignment: usize) -> Option<&'a [u8]> {
        let start = self.at.next_multiple_of(alignment.min(self.alignment));
        self.at = start.checked_add(count)?;
        self.bytes.get(start..self.at)
    }

    fn number(&mut self, size: usize) -> Option<u64> {
        let bytes = self.take(size, size)?.iter();
        let append = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
        Some(if self.is_little_endian {
            bytes.rev().fold(0, append)
        } else {
            bytes.fold(0, append)
        })
    }
}
