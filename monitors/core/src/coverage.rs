use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Deserializer, Serialize};

/// Which of a state machine's states and transitions a run went through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Coverage {
    /// The machine's name.
    pub machine: &'static str,
    /// Every state, with how often it was entered.
    pub states: Vec<(&'static str, u64)>,
    /// Every transition between two states, as positions in `states`, with how often it was taken.
    pub transitions: Vec<((usize, usize), u64)>,
    current: Option<usize>,
}

impl<'de> Deserialize<'de> for Coverage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Owned {
            machine: String,
            states: Vec<(String, u64)>,
            transitions: Vec<((usize, usize), u64)>,
            current: Option<usize>,
        }
        let Owned { machine, states, transitions, current } = Owned::deserialize(deserializer)?;
        let states = states.into_iter().map(|(name, visits)| (for_ever(name), visits)).collect();
        Ok(Self { machine: for_ever(machine), states, transitions, current })
    }
}

/// Keeps each name once, however many reports bring it.
fn for_ever(name: String) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(&*name).copied().unwrap_or_else(|| {
        let name = &*name.leak();
        names.insert(name);
        name
    })
}

impl Coverage {
    /// A machine that has not started. Transitions are pairs of positions in `states`.
    pub fn new(
        machine: &'static str,
        states: &[&'static str],
        transitions: impl IntoIterator<Item = (usize, usize)>,
    ) -> Self {
        Self {
            machine,
            states: states.iter().map(|name| (*name, 0)).collect(),
            transitions: transitions.into_iter().map(|pair| (pair, 0)).collect(),
            current: None,
        }
    }

    /// Notes the state that the machine is in. A transition that was not listed is added.
    ///
    /// # Panics
    /// If there is no state at that position.
    #[inline]
    pub fn visit(&mut self, state: usize) {
        let last = self.current.replace(state);
        if last == Some(state) {
            return;
        }
        self.states[state].1 += 1;
        if let Some(last) = last {
            match self.transitions.iter_mut().find(|known| known.0 == (last, state)) {
                Some(transition) => transition.1 += 1,
                None => self.transitions.push(((last, state), 1)),
            }
        }
    }

    /// The names of the states that were entered.
    pub fn covered_states(&self) -> impl Iterator<Item = &'static str> {
        self.states.iter().filter(|state| state.1 > 0).map(|state| state.0)
    }

    /// The transitions that were taken, each as the names of its two states.
    pub fn covered_transitions(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let taken = self.transitions.iter().filter(|transition| transition.1 > 0);
        taken.map(|((from, to), _)| (self.states[*from].0, self.states[*to].0))
    }
}
