//! Script tests: a few controllers with no plant, fed and judged at set times.

use std::{cmp::Ordering, fmt, sync::Arc};

use simwatch_kernel::{Controller, Ending, Injection, Part, State, StateProbe, Wiring};
use simwatch_monitors::{AnyMonitor, Context, Handlers, Monitor, Requirement, Summary};
use simwatch_payloads::{FieldKind, Schema, Time};

use crate::{Setup, wire};

/// How the value found may compare with the one written, for an assertion to hold.
pub(crate) type Operator = &'static [Ordering];

pub(crate) struct Assertion {
    pub(crate) time: Time,
    /// Its place and wording.
    pub(crate) text: String,
    pub(crate) holds_if: Operator,
    /// The error says why it cannot be checked here.
    pub(crate) claim: Result<Claim, String>,
}

pub(crate) enum Claim {
    Field { schema: &'static Schema, instance: u64, field: usize, bits: u64 },
    State { controller: usize, name: String },
}

/// A `.cf` and `.mf` pair, ready to run.
pub struct Script {
    pub(crate) setup: Arc<Setup>,
    pub(crate) controllers: Vec<(String, Time)>,
    pub(crate) injections: Vec<Injection>,
    pub(crate) assertions: Vec<Assertion>,
    /// The injections that cannot be made, each with its place and the reason.
    pub(crate) unknown: Vec<String>,
    /// Lines that may not test what their author meant, each with its place.
    pub(crate) remarks: Vec<String>,
    pub(crate) end: Time,
}

impl Script {
    /// The controllers, joined to the script, with a monitor named `assertions`.
    pub fn wiring(self: &Arc<Self>) -> Wiring {
        let mut wiring = wire(&self.setup, Vec::new());
        let probes = wiring.isolate(&self.controllers, &self.injections, self.end);
        wiring.add(Part::new("script"), Omissions(self.clone()));
        wiring.add_monitor(AnyMonitor::new(Assertions {
            script: self.clone(),
            probes,
            passed: 0,
            failed: 0,
        }));
        wiring
    }
}

/// A test that could not set its inputs up proves nothing, so it fails.
struct Omissions(Arc<Script>);

impl Controller for Omissions {
    fn finish(&mut self, ending: &mut Ending<'_>) {
        self.0.unknown.iter().for_each(|why| ending.fail("not injected", why.clone(), &[]));
    }
}

struct Assertions {
    script: Arc<Script>,
    probes: Vec<StateProbe>,
    passed: usize,
    failed: usize,
}

impl Assertions {
    /// How the value found compares with the one written, and what was found.
    fn compare(
        &self,
        claim: &Claim,
        cx: &Context<'_, Self>,
    ) -> Result<(Option<Ordering>, String), String> {
        match claim {
            &Claim::Field { schema, instance, field, bits } => {
                let (found, kind) =
                    (cx.latest_words(schema, instance)[field], schema.fields()[field].1);
                let ordering = match kind {
                    FieldKind::Float => f64::from_bits(found).partial_cmp(&f64::from_bits(bits)),
                    _ => Some(found.cast_signed().cmp(&bits.cast_signed())),
                };
                Ok((ordering, kind.display(found).to_string()))
            }
            Claim::State { controller, name } => {
                let State { name: found, all } =
                    self.probes[*controller].get().ok_or("the controller publishes no state")?;
                let upper = name.to_uppercase();
                let is_named = |state: &&&str| {
                    [&upper, upper.trim_start_matches("STATE_")].contains(&&*state.to_uppercase())
                };
                let expected = all.iter().find(is_named).ok_or_else(|| {
                    format!(
                        "unknown state `{name}`; found {found}, and the states are {}",
                        all.join(", ")
                    )
                })?;
                Ok((Some(found.cmp(expected)), found.to_owned()))
            }
        }
    }
}

impl fmt::Debug for Assertions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let states = self.probes.iter().map(|probe| probe.get().map_or("?", |state| state.name));
        f.debug_map().entries(self.script.controllers.iter().map(|own| &own.0).zip(states)).finish()
    }
}

impl Monitor for Assertions {
    fn requirement(&self) -> Requirement {
        Requirement::new("assertions", "Every assertion of the script holds")
    }

    fn register(&self, on: &mut Handlers<Self>) {
        let due = on.timer(|me, timer, cx| {
            let Assertion { text, holds_if, claim, .. } =
                &me.script.assertions[timer.key() as usize];
            let (holds, outcome) =
                match claim.as_ref().map_err(String::clone).and_then(|claim| me.compare(claim, cx))
                {
                    Ok((ordering, found)) => {
                        (ordering.is_some_and(|o| holds_if.contains(&o)), format!("found {found}"))
                    }
                    Err(why) => (false, why),
                };
            cx.check(holds, format_args!("{text}: {outcome}"));
            *(if holds { &mut me.passed } else { &mut me.failed }) += 1;
        });
        on.start(move |me, cx| {
            me.script.remarks.iter().for_each(|text| cx.message(text));
            (0..)
                .zip(&me.script.assertions)
                .for_each(|(key, assertion)| due.keyed(key).start(cx, assertion.time));
        });
    }

    fn summarize(&self, summary: &mut Summary) {
        summary.add("passed", self.passed);
        summary.add("failed", self.failed);
        summary.add("total", self.script.assertions.len());
    }
}
