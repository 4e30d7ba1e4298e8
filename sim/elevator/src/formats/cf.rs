use std::{path::Path, sync::Arc};

use simwatch_diagnostics::{Diagnostic, suggest};
use simwatch_payloads::Time;

use super::{
    lines::{Token, read_records},
    names::signal_name,
};
use crate::{Building, Setup, wire};

const SHAPE: &str = "a line is a controller, its instance, its period and a flag, as in `DoorControl FRONT LEFT 10ms true`";

/// The controllers that a script test runs.
pub(super) struct Cast {
    pub(super) setup: Arc<Setup>,
    /// Each part's name and period.
    pub(super) controllers: Vec<(String, Time)>,
}

pub(super) fn read_cf_file(path: &Path) -> Result<Cast, Diagnostic> {
    let (mut setup, mut listed) = (Setup::default(), Vec::<(Token, String, Time)>::new());
    read_records(path, &mut |tokens| {
        let (name, period, verbose) = match tokens {
            [name @ .., period, verbose] if !name.is_empty() => (name, period, verbose),
            _ => return Err(tokens[0].error("this line is too short").hint(SHAPE)),
        };
        verbose.field::<bool>("Boolean").map_err(|error| error.hint(SHAPE))?;
        let time = period.time(&mut Time::default())?;
        if time < Time::millis(1) {
            return Err(period.error("this period is too short").hint("the shortest is 1ms"));
        }
        let name = match name {
            [dispatcher, floors] if dispatcher.is("Dispatcher") => {
                let building = Building::with_floors(floors.field("number of floors")?);
                setup.building =
                    building.map_err(|text| floors.blame(Diagnostic::with_hints(&text)))?;
                &name[..1]
            }
            _ => name,
        };
        listed.push((tokens[0].clone(), signal_name(name), time));
        Ok(())
    })?;
    if listed.is_empty() {
        return Err(Diagnostic::new("the file lists no controller")
            .in_file(path.display())
            .hint(SHAPE));
    }

    let (setup, mut controllers) = (Arc::new(setup), Vec::<(String, Time)>::new());
    let wiring = wire(&setup, Vec::new());
    for (token, name, period) in listed {
        if !wiring.controller_names().contains(&name.as_str()) {
            return Err(token
                .error(format!("unknown controller `{name}`"))
                .hint(suggest(&name, wiring.controller_names())));
        }
        if controllers.iter().any(|earlier| earlier.0 == name) {
            return Err(token.error(format!("`{name}` is listed twice")).hint("keep one"));
        }
        controllers.push((name, period));
    }
    Ok(Cast { setup, controllers })
}
