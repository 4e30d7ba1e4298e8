//! Satisfaction, the two scores, and who was left stranded.

use simwatch_kernel::{EndReason, Ending};
use simwatch_payloads::{Payload, Time, elevator::*};

use super::{Crowd, Id, State};

#[derive(Clone, Copy)]
pub(super) enum Deduction {
    RepeatedPress,
    FailedCrossing,
    LanternChanged,
    WrongDirection,
    CarriedPast,
    GaveUpWaiting,
}

/// Each deduction's metric and factor, in the enum's order.
const DEDUCTIONS: [(&str, f64); 6] = [
    ("repeated_presses", 0.9),
    ("failed_crossings", 0.8),
    ("lantern_changes", 0.8),
    ("wrong_directions", 0.5),
    ("carried_past", 0.5),
    ("gave_up_waiting", 0.5),
];

/// How often each deduction was made.
pub(super) type Deductions = [u64; DEDUCTIONS.len()];

impl Crowd {
    pub(super) fn deduct(&mut self, id: Id, deduction: Deduction) {
        self.people[id].satisfaction *= DEDUCTIONS[deduction as usize].1;
        self.deductions[deduction as usize] += 1;
    }

    pub(super) fn report_scores(&self, ending: &mut Ending<'_>) {
        let (count, left) = (self.people.len(), self.people.len() - self.delivered);
        // Those on their way when a run is cut short might yet have been delivered.
        let stranded = if ending.reason == EndReason::CutShort { 0 } else { left };
        let times = self.people.iter().filter_map(|person| match person.state {
            State::Delivered(at) => Some((at - person.passenger.at).as_secs_f64()),
            _ => None,
        });
        let satisfactions = self.people.iter().map(|person| person.satisfaction);
        let if_all_done = |value: f64| (left == 0 && count > 0).then_some(value);
        let mean_time = if_all_done(times.clone().sum::<f64>() / count as f64);
        let longest = if_all_done(times.fold(0.0, f64::max));
        let mean_satisfaction = if_all_done(satisfactions.clone().sum::<f64>() / count as f64);
        let lowest = if_all_done(satisfactions.fold(100.0, f64::min));
        let score = |mean: Option<f64>, worst: Option<f64>, if_stranded: f64| {
            mean.zip(worst)
                .map(|(mean, worst)| 4.0 * mean + worst)
                .or((stranded > 0).then_some(if_stranded))
        };

        let metrics = &mut ending.metrics;
        metrics.add("passengers", count);
        metrics.add("delivered", self.delivered);
        metrics.add("stranded", stranded);
        metrics.add("delivery_score", score(mean_time, longest, i32::MAX.into()));
        metrics.add("mean_delivery_time", mean_time);
        metrics.add("longest_delivery_time", longest);
        metrics.add("satisfaction_score", score(mean_satisfaction, lowest, 0.0));
        metrics.add("mean_satisfaction", mean_satisfaction);
        metrics.add("lowest_satisfaction", lowest);
        for ((name, _), count) in DEDUCTIONS.iter().zip(self.deductions) {
            metrics.add(*name, count);
        }
        if ending.reason == EndReason::TimeLimit {
            let evidence = [
                DesiredFloor::SCHEMA,
                Drive::SCHEMA,
                DoorMotor::SCHEMA,
                Leveling::SCHEMA,
                CarWeight::SCHEMA,
            ];
            ending.fail("stranded", self.describe_stranded(left, ending.time), &evidence);
        }
    }

    fn describe_stranded(&self, count: usize, now: Time) -> String {
        const NAMED: usize = 3;
        let stranded =
            self.people.iter().enumerate().filter(|(_, p)| !matches!(p.state, State::Delivered(_)));
        let named = stranded.take(NAMED).map(|(id, person)| {
            let ((floor, hallway), (to, to_hallway)) = (person.landing, person.passenger.to);
            let place = match self.car.contains(&id) {
                true => "is in the car".to_owned(),
                false => format!("waits at {floor} {hallway}"),
            };
            format!(
                "passenger {id} (arrived {}, for {to} {to_hallway}) {place}",
                person.passenger.at
            )
        });
        let mut parts: Vec<String> = named.collect();
        if count > NAMED {
            parts.push(format!("and {} more", count - NAMED));
        }
        if self.delivered > 0 && now - self.last_delivery < Time::secs(120) {
            parts.push(
                "the car was still delivering, so a longer `overrun` may be all it needs".into(),
            );
        }
        format!("{count} of {} people are stranded: {}", self.people.len(), parts.join("; "))
    }
}
