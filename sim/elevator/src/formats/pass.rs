use std::path::Path;

use simwatch_diagnostics::Diagnostic;
use simwatch_payloads::Time;

use super::lines::{Token, read_records};
use crate::{Building, Person};

const SHAPE: &str = "a line is a time, a start floor and hallway, and an end floor and hallway, as in `5s 1 FRONT 7 BACK`";

/// Reads a `.pass` file: a line for each person.
pub fn read_pass_file(path: &Path, building: &Building) -> Result<Vec<Person>, Diagnostic> {
    let (mut people, mut latest) = (Vec::new(), Time::ZERO);
    read_records(path, &mut |tokens| {
        if people.len() == Person::MAX_COUNT {
            let message = format!("there are over {} people", Person::MAX_COUNT);
            return Err(tokens[0].error(message).hint("split the traffic over several files"));
        }
        people.push(read_person(tokens, &mut latest, building)?);
        Ok(())
    })?;
    if people.is_empty() {
        return Err(Diagnostic::new("the file lists nobody").in_file(path.display()).hint(SHAPE));
    }
    Ok(people)
}

fn read_person(
    tokens: &[Token],
    latest: &mut Time,
    building: &Building,
) -> Result<Person, Diagnostic> {
    let first = &tokens[0];
    let at = first.time(latest).map_err(|error| {
        if first.text().contains(|c: char| c.is_ascii_digit()) {
            return error;
        }
        first
            .error("this line is not a passenger")
            .hint(SHAPE)
            .hint("start a title or a header with `;`")
    })?;
    let [_, from_floor, from_hallway, to_floor, to_hallway] = tokens else {
        let error = tokens
            .get(5)
            .unwrap_or(first)
            .error(format!("expected 5 fields, found {}", tokens.len()));
        return Err(error
            .hint(SHAPE)
            .hint("spaces, tabs or commas part the fields; `;` starts a comment"));
    };
    let from = (from_floor.field("floor")?, from_hallway.field("hallway")?);
    let to = (to_floor.field("floor")?, to_hallway.field("hallway")?);
    let person = Person { at, from, to, ..Person::default() };
    person.check_time().map_err(|error| first.blame(error))?;
    person.check_start(building).map_err(|error| from_floor.blame(error))?;
    building.check_landing(to).map_err(|error| to_floor.blame(error))?;
    Ok(person)
}
