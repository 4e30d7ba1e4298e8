use std::{
    cmp::Ordering::{Equal, Greater, Less},
    collections::BTreeMap,
    path::Path,
};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::{Injection, Sender};
use simwatch_payloads::{FieldKind, Time, Words};

use super::{
    cf::{Cast, read_cf_file},
    lines::{Token, joined, read_records},
    names::{field_index, signal_name},
};
use crate::{
    Script,
    script::{Assertion, Claim, Operator},
    wire,
};

const SHAPES: &str = "write `TIME I PERIOD F|N ... = VALUE...` to inject, or `TIME A F|N|S ... : MEMBER OP VALUE` to assert";
const OPERATORS: [(&str, Operator); 6] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    ("<=", &[Less, Equal]),
    (">", &[Greater]),
    (">=", &[Greater, Equal]),
];
/// A script's bus is timed frame by frame, so its length is bounded.
const LATEST: Time = Time::secs(24 * 3600);

/// Reads a script test: the controllers in the `.cf` file, and what the `.mf` file does to them.
///
/// A line that is well formed but names something that this elevator lacks does not stop the
/// script from loading. It fails when it is run, and says what is unknown.
pub fn read_script(mf: &Path, cf: &Path) -> Result<Script, Diagnostic> {
    let cast = read_cf_file(cf)?;
    let senders = wire(&cast.setup, Vec::new()).senders();
    let (defines, injections, assertions, unknown, remarks) = Default::default();
    let mut reader = Reader {
        cast,
        senders,
        defines,
        latest: Time::ZERO,
        injections,
        assertions,
        unknown,
        remarks,
    };
    read_records(mf, &mut |tokens| reader.read(tokens))?;
    let Reader {
        cast: Cast { setup, controllers },
        latest: end,
        injections,
        assertions,
        unknown,
        remarks,
        ..
    } = reader;
    Ok(Script {
        setup,
        controllers,
        injections: put_on_schedule(injections)?,
        assertions,
        unknown,
        remarks,
        end,
    })
}

struct Reader {
    cast: Cast,
    senders: Vec<Sender>,
    defines: BTreeMap<String, Token>,
    latest: Time,
    /// Each with its period, and that period's token.
    injections: Vec<(Injection, Time, Token)>,
    assertions: Vec<Assertion>,
    unknown: Vec<String>,
    remarks: Vec<String>,
}

impl Reader {
    fn read(&mut self, written: &[Token]) -> Result<(), Diagnostic> {
        let first = &written[0];
        if first.is("#define") {
            let [_, name, value] = written else {
                return Err(first
                    .error("this define is malformed")
                    .hint("write `#DEFINE NAME value`, with one word each"));
            };
            self.defines.insert(name.text().to_owned(), value.clone());
            return Ok(());
        }
        let tokens: Vec<Token> = written
            .iter()
            .map(|token| self.defines.get(token.text()).unwrap_or(token).clone())
            .collect();
        let time = tokens[0].time(&mut self.latest)?;
        if time > LATEST {
            return Err(first.error("this line is too late").hint("a script lasts a day at most"));
        }
        let malformed = || {
            first
                .error("this line is malformed")
                .hint(SHAPES)
                .hint("`=` and `:` need spaces round them")
        };
        let mark =
            tokens.iter().position(|token| token.is("=") || token.is(":")).ok_or_else(malformed)?;
        let is_medium = |token: &Token| token.is("F") || token.is("N");
        match (&tokens[..mark], &tokens[mark + 1..]) {
            ([_, verb, period, medium, _, ..], values @ [_, ..])
                if verb.is("I") && is_medium(medium) && tokens[mark].is("=") =>
            {
                let every = period.time(&mut Time::default())?;
                let found = self.find(&tokens[3..mark], &written[3..mark]);
                match found.and_then(|sender| Ok((sender.clone(), self.values(sender, values)?))) {
                    Ok((Sender { schema, instance, part, .. }, words)) => {
                        if self.cast.controllers.iter().any(|own| own.0 == part) {
                            self.remarks.push(format!(
                                "{}: this overrides what {part} sends",
                                first.place()
                            ));
                        }
                        self.injections.push((
                            Injection { time, schema, instance, words },
                            every,
                            written[2].clone(),
                        ));
                    }
                    Err(why) => self.unknown.push(format!("{}: {why}", first.place())),
                }
            }
            ([_, verb, medium, target @ ..], [member, operator, value, rest @ ..])
                if verb.is("A")
                    && (is_medium(medium) || medium.is("S"))
                    && !target.is_empty()
                    && tokens[mark].is(":") =>
            {
                let (symbol, holds_if) =
                    OPERATORS.into_iter().find(|known| operator.is(known.0)).ok_or_else(|| {
                        operator
                            .error("unknown operator")
                            .hint(suggest("", OPERATORS.map(|known| known.0)))
                    })?;
                let is_ordering = !matches!(symbol, "==" | "!=");
                let claim = if medium.is("S") {
                    self.claim_of_state(target, member, value, is_ordering)?
                } else {
                    let found = self.find(&tokens[2..mark], &written[2..mark]);
                    let is_tested = |sender: &&Sender| {
                        self.cast.controllers.iter().any(|own| own.0 == sender.part)
                    };
                    let is_driven = found.as_ref().ok().is_none_or(is_tested);
                    let claim =
                        found.and_then(|sender| claim_of_field(sender, member, value, is_ordering));
                    if !is_driven {
                        self.remarks.push(format!(
                            "{}: no controller under test sends this",
                            first.place()
                        ));
                    }
                    claim
                };
                let claim = match rest {
                    [] => claim,
                    _ => Err(format!(
                        "`{}` follows the value; a line holds one assertion",
                        joined(rest)
                    )),
                };
                let text = format!("{}: {}", first.place(), joined(&written[3..]));
                self.assertions.push(Assertion { time, text, holds_if, claim });
            }
            _ => return Err(malformed()),
        }
        Ok(())
    }

    /// Finds `F Payload instance...` or `N id Translator instance...`.
    ///
    /// Every team numbered its messages differently, so the name that defines an id counts first,
    /// then the translator, and the number last.
    fn find(&self, target: &[Token], written: &[Token]) -> Result<&Sender, String> {
        let is_can = target[0].is("N");
        let candidates =
            || self.senders.iter().filter(move |sender| sender.can_id.is_some() == is_can);
        let name_of =
            |sender: &Sender| sender.schema.instance_name(sender.instance).replace("can.", "");
        let named = |tokens: &[Token]| {
            let name = signal_name(tokens);
            candidates().find(|sender| name_of(sender) == name)
        };
        let (found, kind, called) = if is_can {
            let text = target[1].text().to_lowercase();
            let id = text
                .strip_prefix("0x")
                .map_or(text.parse(), |hex| u32::from_str_radix(hex, 16))
                .ok();
            let by_id = || candidates().find(|sender| sender.can_id == id);
            let called = if written[1].text() == target[1].text() && id.is_some() {
                &target[2..]
            } else {
                &written[1..2]
            };
            (
                named(&written[1..2]).or_else(|| named(&target[2..])).or_else(by_id),
                "CAN message",
                called,
            )
        } else {
            (named(&target[1..]), "wire", &target[1..])
        };
        let hint = || suggest(&signal_name(called), candidates().map(name_of));
        found.ok_or_else(|| format!("unknown {kind} `{}`; {}", joined(&written[1..]), hint()))
    }

    /// Teams wrote a message's fields in different orders, so each value takes the first free
    /// field that it fits.
    fn values(&self, sender: &Sender, values: &[Token]) -> Result<Words, String> {
        let (mut free, mut words): (Vec<_>, _) =
            (sender.schema.fields().iter().enumerate().collect(), Words::default());
        let placed = values.iter().all(|value| {
            let mut fits = free
                .iter()
                .enumerate()
                .filter_map(|(at, (index, field))| Some((at, *index, parse(field, value)?)));
            fits.next().map(|(at, index, bits)| (free.remove(at), words[index] = bits)).is_some()
        });
        let fields: Vec<String> = sender
            .schema
            .fields()
            .iter()
            .map(|(name, kind)| format!("{name} (as in {})", kind.display(0)))
            .collect();
        let why = || {
            format!(
                "`{}` is not a value of `{}`, which has {}",
                joined(values),
                sender.schema.name(),
                fields.join(", ")
            )
        };
        (placed && free.is_empty()).then_some(words).ok_or_else(why)
    }

    /// The outer error refuses the script; the inner one fails the assertion.
    fn claim_of_state(
        &self,
        target: &[Token],
        key: &Token,
        value: &Token,
        is_ordering: bool,
    ) -> Result<Result<Claim, String>, Diagnostic> {
        let (name, names) = (signal_name(target), self.cast.controllers.iter().map(|own| &own.0));
        let controller = names.clone().position(|own| *own == name).ok_or_else(|| {
            let message =
                format!("unknown controller `{}`: the .cf file does not list it", joined(target));
            target[0].error(message).hint(suggest(&name, names))
        })?;
        Ok(if !key.is("STATE") {
            Err(format!("unknown key `{}`; a controller has only STATE", key.text()))
        } else if is_ordering {
            Err("states compare with == and != only".to_owned())
        } else {
            Ok(Claim::State { controller, name: value.text().to_owned() })
        })
    }
}

fn claim_of_field(
    sender: &Sender,
    member: &Token,
    value: &Token,
    is_ordering: bool,
) -> Result<Claim, String> {
    let &Sender { schema, instance, .. } = sender;
    let names: Vec<&str> = schema.fields().iter().map(|field| field.0).collect();
    let field = field_index(member.text(), &names).ok_or_else(|| {
        format!("unknown member `{}`; {}", member.text(), suggest(member.text(), &names))
    })?;
    if is_ordering && matches!(schema.fields()[field].1, FieldKind::Bool | FieldKind::Enum(_)) {
        return Err(format!("`{}` compares with == and != only", names[field]));
    }
    let bits = parse(&schema.fields()[field], value);
    let bits =
        bits.ok_or_else(|| format!("unknown value `{}` for `{}`", value.text(), names[field]))?;
    Ok(Claim::Field { schema, instance, field, bits })
}

/// The original's "no floor" is -1, where ours is 0.
fn parse((name, kind): &(&str, FieldKind), value: &Token) -> Option<u64> {
    kind.parse(if *name == "floor" && value.is("-1") { "0" } else { value.text() })
}

/// A new value for a repeating injection goes out at the next tick of its first schedule.
fn put_on_schedule(
    mut injections: Vec<(Injection, Time, Token)>,
) -> Result<Vec<Injection>, Diagnostic> {
    injections.sort_by_key(|(injection, ..)| injection.time);
    let mut schedules = BTreeMap::new();
    for (injection, period, token) in
        injections.iter_mut().filter(|(_, period, _)| *period > Time::ZERO)
    {
        let (start, first) = *schedules
            .entry((injection.schema.id(), injection.instance))
            .or_insert((injection.time, *period));
        if first != *period {
            return Err(token
                .error(format!("this message already repeats every {first}"))
                .hint("keep its period"));
        }
        injection.time = start + (injection.time - start).round_up_to(first);
    }
    Ok(injections.into_iter().map(|(injection, ..)| injection).collect())
}
