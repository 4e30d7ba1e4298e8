//! Finds what a rule's event stands for, and the way from it to the rule's instances.

use std::ops::Range;

use simwatch_expr::ExprId;
use simwatch_payloads::Time;

use super::{Declared, Lowering};
use crate::{
    EventType, Parameter, ProgramPoint, Result, Type,
    engine::NEVER,
    form::{Alarm, Cause, Input, Route, Step, Trigger},
    syntax::{Event, Name, Pattern},
};

/// A trigger as one rule sees it.
#[derive(Clone)]
pub(super) struct Occurrence {
    pub(super) trigger: usize,
    pub(super) span: Range<usize>,
    /// Names for its inputs. Of two alike, the later counts.
    pub(super) names: Vec<(String, usize)>,
    pub(super) filters: Vec<ExprId>,
    /// The inputs that are written `_`, and so are no keys.
    ignored: Vec<usize>,
    /// The input of each place in a list of arguments.
    positions: Vec<usize>,
}

impl Occurrence {
    pub(super) fn input(&self, name: &str) -> Option<usize> {
        self.names.iter().rfind(|it| it.0 == name).map(|it| it.1)
    }
}

impl Lowering<'_> {
    pub(super) fn declare_events(&mut self) {
        for event in self.tree.events.iter().filter(|event| event.members.is_empty()) {
            self.add_event(&event.name, &event.parameters, &event.points);
        }
    }

    fn add_event(
        &mut self,
        name: &Name,
        parameters: &[Parameter],
        points: &[ProgramPoint],
    ) -> usize {
        let trigger = self.add_trigger(name, Cause::System, 0, parameters);
        self.form.event_triggers.push(trigger);
        let (name, parameters, points) = (name.text.clone(), parameters.to_vec(), points.to_vec());
        self.form.events.push(EventType { name, parameters, asks: false, acts: false, points });
        trigger
    }

    pub(super) fn add_trigger(
        &mut self,
        name: &Name,
        cause: Cause,
        anchor: usize,
        parameters: &[Parameter],
    ) -> usize {
        let inputs = parameters.iter().cloned().map(|parameter| {
            let of = parameter.of.signal_type();
            Input { parameter, of, register: self.register(of, &name.span), is_used: false }
        });
        let (name, inputs) = (name.text.clone(), inputs.collect());
        let (routes, route_order, handlers, may_end) = Default::default();
        self.form.triggers.push(Trigger {
            name,
            cause,
            anchor,
            inputs,
            routes,
            route_order,
            handlers,
            may_end,
        });
        self.form.triggers.len() - 1
    }

    pub(super) fn occurrences(&mut self, patterns: &[Pattern]) -> Result<Vec<Occurrence>> {
        let mut all = Vec::new();
        for pattern in patterns {
            let is_plain = pattern.alarm.is_none() && !pattern.receives;
            let event =
                self.tree.events.iter().find(|it| is_plain && it.name.text == pattern.name.text);
            let occurrences = match event {
                Some(event) if !event.members.is_empty() => {
                    self.expand("event", &pattern.name, |it| it.occurrences(&event.members))?
                }
                _ => vec![self.occurrence_of(pattern, is_plain)?],
            };
            for mut occurrence in occurrences {
                occurrence.span = pattern.name.span.clone();
                event.map(|event| self.define(&mut occurrence, event)).transpose()?;
                self.rename(&mut occurrence, pattern)?;
                all.push(occurrence);
            }
        }
        Ok(all)
    }

    fn occurrence_of(&mut self, pattern: &Pattern, is_plain: bool) -> Result<Occurrence> {
        let name = &pattern.name;
        let event = self.form.events.iter().position(|it| is_plain && it.name == name.text);
        let trigger = match (event, self.look_up(&name.text), pattern.alarm) {
            (Some(event), ..) => self.form.event_triggers[event],
            (_, Some(Declared::Clock(clock)), Some(alarm)) => self.alarm(name, clock, alarm),
            (_, Some(Declared::Clock(_)), None) => {
                let remedy = format!("write `{0}@300s`, or `{0}@%10s` to repeat", name.text);
                return Err(self.error(&name.span, "this does not say when").hint(remedy));
            }
            (_, _, Some(_)) => {
                return Err(
                    self.unknown("clock", name, vec![], |it| matches!(it, Declared::Clock(_)))
                );
            }
            (_, Some(Declared::Channel { trigger }), _) => trigger,
            _ if is_plain && matches!(&*name.text, "created" | "ended") => self.milestone(name),
            // With no `events` block there is nothing that a name could be a misspelling of.
            _ if is_plain && self.tree.events.is_empty() => self.imply_event(pattern),
            _ => {
                let known = self.tree.events.iter().map(|event| event.name.text.clone()).collect();
                let kind = if is_plain { "event" } else { "channel" };
                return Err(
                    self.unknown(kind, name, known, |it| matches!(it, Declared::Channel { .. }))
                );
            }
        };
        let inputs = &self.form.triggers[trigger].inputs;
        Ok(Occurrence {
            trigger,
            span: name.span.clone(),
            names: inputs.iter().map(|input| input.parameter.name.clone()).zip(0..).collect(),
            filters: Vec::new(),
            ignored: Vec::new(),
            positions: (0..inputs.len()).collect(),
        })
    }

    fn alarm(&mut self, name: &Name, clock: usize, (after, repeats): (Time, bool)) -> usize {
        let mut known = self.form.clocks[clock].alarms.iter().map(|at| &self.form.alarms[*at]);
        if let Some(alarm) = known.find(|it| (it.after, it.repeats) == (after.as_nanos(), repeats))
        {
            return alarm.trigger;
        }
        let scope = self.form.clocks[clock].place.scope as usize;
        let trigger = self.add_trigger(name, Cause::Alarm { clock }, scope, &[]);
        let offset = self.allocate(scope, &[NEVER.cast_unsigned(), 0]).offset;
        self.form.clocks[clock].alarms.push(self.form.alarms.len());
        self.form.alarms.push(Alarm { offset, after: after.as_nanos(), repeats, trigger });
        trigger
    }

    /// `created` or `ended`.
    fn milestone(&mut self, name: &Name) -> usize {
        let (cause, scope) = match &*name.text {
            "created" => (Cause::Created, &self.form.scopes[self.scope].created),
            _ => (Cause::Ended, &self.form.scopes[self.scope].ended),
        };
        let known = *scope;
        let trigger = known.unwrap_or_else(|| self.add_trigger(name, cause, self.scope, &[]));
        let scope = &mut self.form.scopes[self.scope];
        *(if cause == Cause::Created { &mut scope.created } else { &mut scope.ended }) =
            Some(trigger);
        trigger
    }

    fn imply_event(&mut self, pattern: &Pattern) -> usize {
        let parameters = pattern.arguments.iter().zip(1..).map(|((of, name), place)| {
            let name = name.as_ref().map_or_else(|| format!("value{place}"), |it| it.text.clone());
            let of = of.clone().unwrap_or_else(|| match self.look_up(&name) {
                Some(Declared::Key(_, of)) => of,
                _ => Type::Object("Object".to_owned()),
            });
            Parameter { name, of }
        });
        self.add_event(&pattern.name, &parameters.collect::<Vec<_>>(), &[])
    }

    /// Adds what the definition of `event` says.
    fn define(&self, occurrence: &mut Occurrence, event: &Event) -> Result<()> {
        let input = |occurrence: &Occurrence, name: &str| {
            occurrence.input(name).ok_or_else(|| {
                let member = &self.form.triggers[occurrence.trigger].name;
                self.error(&event.name.span, format!("`{member}` gives this event no `{name}`"))
                    .hint(format!("name one of its values so, as in `{member}({name})`"))
            })
        };
        for (alias, name) in &event.aliases {
            occurrence.names.push((alias.clone(), input(occurrence, name)?));
        }
        let positions = event.parameters.iter().map(|it| input(occurrence, &it.name));
        occurrence.positions = positions.collect::<Result<_>>()?;
        occurrence.filters.extend(event.filter);
        Ok(())
    }

    /// Adds the names that `pattern` gives.
    fn rename(&self, occurrence: &mut Occurrence, pattern: &Pattern) -> Result<()> {
        let inputs = &self.form.triggers[occurrence.trigger].inputs;
        let listed = occurrence.positions.iter().map(|at| &inputs[*at].parameter);
        let fits = listed.len() == pattern.arguments.len()
            && listed.clone().zip(&pattern.arguments).all(|(parameter, (of, _))| {
                of.as_ref().is_none_or(|of| of.signal_type() == parameter.of.signal_type())
            });
        if !fits && !pattern.arguments.is_empty() {
            let listed: Vec<_> = listed.map(|it| format!("{} {}", it.of, it.name)).collect();
            return Err(self
                .error(&pattern.name.span, "these are not the event's parameters")
                .hint(format!("it is `{}({})`", pattern.name.text, listed.join(", "))));
        }
        for ((_, name), input) in pattern.arguments.iter().zip(&occurrence.positions) {
            match name {
                Some(name) => occurrence.names.push((name.text.clone(), *input)),
                None => occurrence.ignored.push(*input),
            }
        }
        Ok(())
    }

    /// The input that is the key of each of `scopes`: the one of its name, or else the only one of
    /// its class.
    fn keys(&self, occurrence: &Occurrence, scopes: &[usize]) -> Result<Vec<Option<usize>>> {
        let inputs = &self.form.triggers[occurrence.trigger].inputs;
        let keys: Vec<_> = scopes.iter().flat_map(|scope| &self.form.scopes[*scope].key).collect();
        let is_free = |input: &usize| !occurrence.ignored.contains(input);
        let mut found: Vec<_> =
            keys.iter().map(|it| occurrence.input(&it.name).filter(is_free)).collect();
        for (at, key) in keys.iter().enumerate() {
            if let Some(input) = found[at].filter(|it| inputs[*it].of != key.of.signal_type()) {
                let of = &inputs[input].parameter.of;
                return Err(self
                    .error(&occurrence.span, format!("the `{}` of this event is {of}", key.name))
                    .hint(format!("the block's key is {}; give both one type", key.of)));
            }
            let is_alike = |input: &usize| inputs[*input].parameter.of == key.of;
            let alike = (0..inputs.len()).filter(is_free).filter(is_alike);
            match alike.filter(|it| !found.contains(&Some(*it))).collect::<Vec<_>>()[..] {
                _ if found[at].is_some() || !matches!(key.of, Type::Object(_)) => {}
                [] => {}
                [input] => found[at] = Some(input),
                _ => {
                    return Err(self
                        .error(&occurrence.span, format!("which {} is `{}`?", key.of, key.name))
                        .hint(format!("call one of the event's values `{}`", key.name)));
                }
            }
        }
        Ok(found)
    }

    /// The number of the route from `occurrence` to the scope at hand. `begins` is for `from`.
    pub(super) fn route(&mut self, occurrence: &Occurrence, begins: bool) -> Result<usize> {
        let anchor = self.form.triggers[occurrence.trigger].anchor;
        let mut scopes: Vec<usize> = self.outwards().take_while(|scope| *scope != anchor).collect();
        scopes.reverse();
        let keys = self.keys(occurrence, &scopes)?;
        if begins && (keys.is_empty() || keys.contains(&None)) {
            return Err(self
                .error(&occurrence.span, "this event cannot begin an instance")
                .hint("it must name the block's keys, and those of the blocks around it"));
        }
        let Trigger { inputs, routes, .. } = &mut self.form.triggers[occurrence.trigger];
        let steps = scopes.into_iter().zip(&keys).map(|(scope, key)| {
            let key = key.map(|key| {
                inputs[key].is_used = true;
                inputs[key].register
            });
            Step { scope, key, creates: false }
        });
        let steps: Vec<Step> = steps.collect();
        let known = routes.iter().position(|route| {
            route.scope == self.scope && route.steps.iter().zip(&steps).all(|(a, b)| a.key == b.key)
        });
        let number = known.unwrap_or_else(|| {
            let keyed = keys.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            let is_direct = !keys[..keyed].contains(&None);
            routes.push(Route { scope: self.scope, steps, keyed, is_direct });
            routes.len() - 1
        });
        routes[number].steps.last_mut().into_iter().for_each(|last| last.creates |= begins);
        Ok(number)
    }

    /// Lets a route make the instances that it names, in blocks that have no `from`.
    pub(super) fn allow_creation(&mut self, trigger: usize, route: usize) {
        let route = &mut self.form.triggers[trigger].routes[route];
        let mut inner_creates = false;
        for step in route.steps[..route.keyed].iter_mut().rev().filter(|_| route.is_direct) {
            let block = &self.tree.blocks[step.scope];
            step.creates |= if block.is_implicit { inner_creates } else { block.from.is_empty() };
            inner_creates = step.creates;
        }
    }
}
