//! With very many instances, each event waits for memory several times in a row. Here each of those
//! reads is made for a group of events in one tight loop, where the processor overlaps them.

use simwatch_payloads::signals::{SignalType, Value};

use super::{Engine, Event, instances::ROOT, rows::Slot, texts};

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
}

impl Engine {
    /// Brings what `events` need into the cache. It changes nothing, but with very many instances it
    /// pays to call it on the next few dozen events before applying them.
    pub fn prefetch(&self, events: &[Event<'_>]) {
        for events in events.chunks(GROUP).filter(|_| self.instances() > FEW) {
            let (mut searches, mut count) = ([Search::default(); GROUP], 0);
            for search in events.iter().filter_map(|event| self.search(event)) {
                (searches[count], count) = (search, count + 1);
            }
            let searches = &mut searches[..count];
            std::hint::black_box([self.fetch_texts(searches), self.fetch_instances(searches)]);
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
        Some(Search { scope, hash, length, found: None })
    }

    /// Like the next, it returns a sum of what it read, so that the reads are not optimised away.
    fn fetch_texts(&self, searches: &mut [Search]) -> u64 {
        let (instances, texts) = (&self.machine.state.instances, &self.machine.state.texts);
        let is_long = |search: &&Search| search.length > 0;
        let sum =
            searches.iter().filter(is_long).fold(0, |sum, it| sum ^ texts.table.touch(it.hash));
        for search in searches.iter_mut().filter(|search| search.length > 0) {
            search.found = texts.table.find(search.hash, |_| true);
            search.hash =
                instances.hash(ROOT, bytemuck::cast(texts::listed(search.found.unwrap_or(0))));
        }
        searches
            .iter()
            .fold(sum, |sum, it| sum ^ it.found.map_or(0, |slot| texts.touch(slot, it.length)))
    }

    fn fetch_instances(&self, searches: &mut [Search]) -> u64 {
        let (form, instances) = (&self.script.0.form, &self.machine.state.instances);
        let mut sum =
            searches.iter().fold(0, |sum, it| sum ^ instances.table(it.scope).touch(it.hash));
        for search in searches.iter_mut() {
            search.found = instances.table(search.scope).find(search.hash, |_| true);
        }
        let found = || searches.iter().filter_map(|it| Some((&form.scopes[it.scope], it.found?)));
        for (scope, slot) in found() {
            sum ^=
                instances.rows[(slot, 0)] ^ instances.rows[(slot, scope.template.len() as u32 - 1)];
        }
        for (scope, slot) in found() {
            for alarm in scope.clocks.iter().flat_map(|clock| &form.clocks[*clock].alarms) {
                sum ^= instances.rows.touch_neighbours(slot, form.alarms[*alarm].offset + 1);
            }
        }
        sum
    }
}
