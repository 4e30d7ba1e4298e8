//! With very many instances, each event waits for memory several times in a row. Here each of those
//! reads is begun for a group of events in one tight loop, where the processor overlaps them.

use simwatch_payloads::signals::{SignalType, Value};

use super::{Engine, Event, instances::ROOT, rows::Slot, texts};
use crate::{Result, form::row};

const GROUP: usize = 64;
/// Fewer instances than this stay in the cache.
const FEW: usize = 10_000;

/// The search for one event's outermost instance.
#[derive(Clone, Copy, Default)]
struct Search {
    scope: usize,
    /// That of the key's text while that is sought, and then that of the instance.
    hash: u64,
    /// That of the key's text, if it is too long for a word.
    length: usize,
    found: Option<Slot>,
    may_end: bool,
}

impl Engine {
    /// Applies `events` in order, up to the first that is an error. With very many instances it is
    /// several times as fast as [`apply`](Self::apply) on each.
    pub fn apply_all(&mut self, events: &[Event<'_>]) -> Result<()> {
        events.chunks(GROUP).try_for_each(|group| {
            self.prefetch(group);
            group.iter().try_for_each(|event| self.apply(event))
        })
    }

    /// Brings what `events` need into the cache. It changes nothing, and is for a caller that
    /// applies the next few dozen events one by one.
    pub fn prefetch(&self, events: &[Event<'_>]) {
        for events in events.chunks(GROUP).filter(|_| self.instances() > FEW) {
            let (mut searches, mut count) = ([Search::default(); GROUP], 0);
            for search in events.iter().filter_map(|event| self.search(event)) {
                (searches[count], count) = (search, count + 1);
            }
            let searches = &mut searches[..count];
            self.fetch_texts(searches);
            self.fetch_instances(searches);
        }
    }

    #[inline]
    fn search(&self, event: &Event<'_>) -> Option<Search> {
        let (form, state) = (&self.script.0.form, &self.machine.state);
        let trigger = &form.triggers[*form.event_triggers.get(event.number)?];
        let mut firsts = trigger.routes.iter().filter_map(|route| route.steps.first());
        let (scope, key) = firsts.find_map(|step| Some((step.scope, step.key?)))?;
        let at = trigger.inputs.iter().position(|input| input.register == key)?;
        let of_key = |key| (state.instances.hash(ROOT, key), 0);
        let (hash, length) = match (trigger.inputs[at].of, *event.values.get(at)?) {
            (SignalType::Int, Value::Int(key)) => of_key(key.cast_unsigned()),
            (_, value) if let Some(key) = texts::inline(value) => of_key(bytemuck::cast(key)),
            (_, Value::Text(text)) => (state.texts.hash(text.as_bytes()), text.len()),
            _ => return None,
        };
        Some(Search { scope, hash, length, found: None, may_end: trigger.may_end })
    }

    fn fetch_texts(&self, searches: &mut [Search]) {
        let (instances, texts) = (&self.machine.state.instances, &self.machine.state.texts);
        searches.iter().filter(|it| it.length > 0).for_each(|it| texts.table.fetch(it.hash));
        for search in searches.iter_mut().filter(|search| search.length > 0) {
            let slot = texts.table.find(search.hash, |_| true).unwrap_or(0);
            texts.fetch(slot, search.length);
            search.hash = instances.hash(ROOT, bytemuck::cast(texts::listed(slot)));
        }
    }

    fn fetch_instances(&self, searches: &mut [Search]) {
        let (form, instances) = (&self.script.0.form, &self.machine.state.instances);
        searches.iter().for_each(|search| instances.table(search.scope).fetch(search.hash));
        for search in searches.iter_mut() {
            search.found = instances.table(search.scope).find(search.hash, |_| true);
            if let Some(slot) = search.found {
                instances.rows.fetch(slot, 0);
                instances.rows.fetch(slot, form.scopes[search.scope].template.len() - 1);
            }
        }
        for (search, slot) in searches.iter().filter_map(|it| Some((it, it.found?))) {
            for clock in &form.scopes[search.scope].clocks {
                for alarm in &form.clocks[*clock].alarms {
                    instances.rows.fetch_neighbours(slot, form.alarms[*alarm].offset + 1);
                }
            }
            if search.may_end {
                instances.rows.fetch_neighbours(slot, row::SIBLINGS);
            }
        }
    }
}
