use std::path::Path;

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_kernel::Fault;
use simwatch_payloads::Time;

use super::{
    lines::{Token, read_records},
    names::signal_name,
};

const SHAPES: [(&str, &str); 4] = [
    ("Network", "`Network DropMessages PERCENT` or `Network BitErrorRate BITS`"),
    (
        "FailedButton",
        "`FailedButton START DURATION CarCall FLOOR HALLWAY`, or `HallCall` with a direction too",
    ),
    ("DoorMotorBlackout", "`DoorMotorBlackout DURATION`"),
    (
        "SpecificMessage",
        "`SpecificMessage START DURATION true N [ID] MESSAGE INSTANCE...`, or `F` and a wire",
    ),
];

/// Reads an 18-649 fault file, handing over each fault. An error from `add` is given its line.
pub fn read_fault_file(
    path: &Path,
    add: &mut dyn FnMut(Fault) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    read_records(path, &mut |tokens| {
        add(read_fault(tokens)?).map_err(|error| tokens[0].blame(error))
    })
}

fn read_fault(tokens: &[Token]) -> Result<Fault, Diagnostic> {
    let time = |token: &Token| token.time(&mut Time::default());
    let keyword = &tokens[0];
    Ok(match &tokens[1..] {
        [kind, percent] if keyword.is("Network") && kind.is("DropMessages") => {
            Fault::DropFrames { percent: percent.field("percentage")? }
        }
        [kind, bits] if keyword.is("Network") && kind.is("BitErrorRate") => {
            Fault::BitErrors { mean_bits: bits.field("number of bits")? }
        }
        [from, duration, button @ ..] if keyword.is("FailedButton") && is_button(button) => {
            Fault::FailedButton {
                button: signal_name(button),
                from: time(from)?,
                duration: time(duration)?,
            }
        }
        [duration] if keyword.is("DoorMotorBlackout") => {
            Fault::BlackoutAfter { wire: "door_motor".into(), duration: time(duration)? }
        }
        // A blocked frame takes its time on the bus either way, so the flag changes nothing.
        [from, duration, at_delivery, medium, name @ ..]
            if keyword.is("SpecificMessage") && !name.is_empty() =>
        {
            at_delivery.field::<bool>("Boolean")?;
            let (from, duration) = (time(from)?, time(duration)?);
            let starts_with_id =
                name.len() > 1 && name[0].text().starts_with(|c: char| c.is_ascii_digit());
            let name = signal_name(&name[usize::from(starts_with_id)..]);
            match medium.text() {
                "N" | "n" => Fault::BlockMessage { message: name, from, duration },
                "F" | "f" => Fault::StuckSensor { sensor: name, value: None, from, duration },
                _ => {
                    return Err(medium
                        .error("expected `N` or `F`")
                        .hint("`N` is a CAN message, `F` a wire"));
                }
            }
        }
        _ => {
            return Err(match SHAPES.iter().find(|shape| keyword.is(shape.0)) {
                Some((name, shape)) => keyword
                    .error(format!("this `{name}` line is malformed"))
                    .hint(format!("write {shape}")),
                None => keyword
                    .error(format!("unknown fault `{}`", keyword.text()))
                    .hint(suggest(keyword.text(), SHAPES.map(|shape| shape.0))),
            });
        }
    })
}

fn is_button(tokens: &[Token]) -> bool {
    matches!(tokens, [name, _, _] if name.is("CarCall"))
        || matches!(tokens, [name, _, _, _] if name.is("HallCall"))
}
