//! With very many instances, each event waits for memory several times in a row. Here each of those
//! reads is made for a group of events in one tight loop, where the processor overlaps them.

use simwatch_payloads::signals::{SignalType, Value};

use super::{Engine, Event, instances::ROOT, texts};
use crate::form::Form;

const GROUP: usize = 32;
/// Fewer instances than this stay in the cache.
const FEW: usize = 10_000;

/// How far the search for one event's outermost instance has come.
#[derive(Clone, Copy, Default)]
struct Search {
    scope: usize,
    /// That of a text that is in the table.
    text_hash: Option<u64>,
    key: Option<u64>,
    found: Option<u32>,
}

impl Engine {
    /// Brings what `events` need into the cache. It changes nothing, but with very many instances it
    /// pays to call it on the next few dozen events before applying them.
    pub fn prefetch(&self, events: &[Event<'_>]) {
        let (form, state) = (&self.script.0.form, &self.machine.state);
        let (instances, texts) = (&state.instances, &state.texts);
        for events in events.chunks(GROUP).filter(|_| instances.count > FEW) {
            let mut searches = [Search::default(); GROUP];
            for (search, event) in searches.iter_mut().zip(events) {
                *search = self.search(form, event).unwrap_or_default();
            }
            let mut sum = 0_u64;
            if searches.iter().any(|search| search.text_hash.is_some()) {
                for search in &mut searches {
                    search.found = search.text_hash.and_then(|hash| texts.guess(hash));
                }
                for search in &mut searches {
                    if let Some(entry) = search.found {
                        sum ^= texts.touch(entry);
                        search.key = Some(bytemuck::cast(texts::listed(entry)));
                    }
                }
            }
            for search in &mut searches {
                search.found = search
                    .key
                    .and_then(|key| instances.guess(search.scope, instances.hash(ROOT, key)));
            }
            let found =
                || searches.iter().filter_map(|it| Some((&form.scopes[it.scope], it.found?)));
            for (scope, slot) in found() {
                sum ^= instances.rows[(slot, 0)]
                    ^ instances.rows[(slot, scope.template.len() as u32 - 1)];
            }
            for (scope, slot) in found() {
                for alarm in scope.clocks.iter().flat_map(|clock| &form.clocks[*clock].alarms) {
                    sum ^= instances.rows.touch_neighbours(slot, form.alarms[*alarm].offset + 1);
                }
            }
            std::hint::black_box(sum);
        }
    }

    #[inline]
    fn search(&self, form: &Form, event: &Event<'_>) -> Option<Search> {
        let trigger = &form.triggers[*form.event_triggers.get(event.number)?];
        let mut firsts = trigger.routes.iter().filter_map(|route| route.steps.first());
        let (scope, key) = firsts.find_map(|step| Some((step.scope, step.key?)))?;
        let at = trigger.inputs.iter().position(|input| input.register == key)?;
        let search = Search { scope, ..Search::default() };
        Some(match (trigger.inputs[at].of, *event.values.get(at)?) {
            (SignalType::Int, Value::Int(key)) => {
                Search { key: Some(key.cast_unsigned()), ..search }
            }
            (_, value) if let Some(key) = texts::inline(value) => {
                Search { key: Some(bytemuck::cast(key)), ..search }
            }
            (_, Value::Text(text)) => {
                Search { text_hash: Some(self.machine.state.texts.hash(text)), ..search }
            }
            _ => return None,
        })
    }
}
