//! From the 18-649 simulator's names to ours.

use heck::ToSnakeCase;

use super::lines::Token;

/// Names that differ by more than their spelling, once `_sensor` and `_can_id` are taken off.
const ALIASES: [(&str, &str); 6] = [
    ("door_open", "door_opened"),
    ("door_motor_command", "door_motor"),
    ("safety", "emergency_brake"),
    ("level", "leveling"),
    ("hoistway", "hoistway_limit"),
    ("weight", "car_weight"),
];

/// `AtFloor 4 FRONT`, `AtFloor[4][FRONT]` and `AT_FLOOR_[4][FRONT]_CAN_ID` are all `at_floor.4.front`.
pub(super) fn signal_name(tokens: &[Token]) -> String {
    let words =
        tokens.iter().flat_map(|token| token.text().split(['[', ']'])).map(str::to_snake_case);
    let mut words = words.filter(|word| !word.is_empty() && word != "can_id");
    let name = words.next().unwrap_or_default();
    let name = name.trim_end_matches("_can_id").trim_end_matches("_sensor");
    let name = ALIASES.iter().find(|alias| alias.0 == name).map_or(name, |alias| alias.1);
    words.fold(name.to_owned(), |name, word| format!("{name}.{word}"))
}

/// Which of a payload's fields a member such as `getValue` or `isClosed` is.
pub(super) fn field_index(member: &str, fields: &[&str]) -> Option<usize> {
    let member = member.to_snake_case();
    let member = member.trim_start_matches("get_").trim_start_matches("is_");
    let only = (member == "value" && fields.len() == 1).then_some(0);
    fields
        .iter()
        .position(|field| field.strip_prefix(member).is_some_and(|rest| matches!(rest, "" | "s")))
        .or(only)
}
