//! Lays out the row of each block's instances, and finds what a name is declared as.

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::{ExprId, Word};
use simwatch_payloads::signals::{SignalType, Value};

use super::Lowering;
use crate::{
    Result, Type,
    engine::{EMPTY_LIST, NEVER},
    form::{Cause, Clock, Place, Scope, row},
    syntax::{Block, Name, State},
};

#[derive(Clone)]
pub(super) enum Declared {
    Key(Place, Type),
    Variable(Place, Type),
    Clock(usize),
    Channel { trigger: usize },
}

impl<'t> Lowering<'t> {
    pub(super) fn declare_scopes(&mut self) -> Result<()> {
        for (number, block) in self.tree.blocks.iter().enumerate() {
            self.add_scope(number, block);
            for (name, state) in &block.states {
                let declared = self.declare(name, state)?;
                if self.declared[number].insert(&name.text, declared).is_some()
                    || block.conditions.contains_key(&name.text)
                {
                    let error =
                        self.error(&name.span, format!("`{}` is declared twice", name.text));
                    return Err(error.hint("give one of them another name"));
                }
            }
        }
        for automaton in &self.tree.automata {
            let place = self.allocate(automaton.block, &[automaton.start as u64]);
            self.automata.push(place);
        }
        Ok(())
    }

    fn add_scope(&mut self, number: usize, block: &'t Block) {
        let (parent, is_implicit) = (block.parent, block.is_implicit);
        let mut scope = Scope { parent, is_implicit, key: block.key.clone(), ..Scope::default() };
        let mut declared = std::collections::BTreeMap::new();
        if let Some(key) = &block.key {
            scope.depth = self.form.scopes[parent].depth + 1;
            scope.list = self.allocate(parent, &[EMPTY_LIST]).offset;
            scope.texts.extend((key.of.signal_type() == SignalType::Text).then_some(row::KEY));
            self.form.scopes[parent].children.push(number);
            let place = Place { scope: number as u32, depth: scope.depth as u32, offset: row::KEY };
            declared.insert(key.name.as_str(), Declared::Key(place, key.of.clone()));
        }
        scope.template = vec![0; row::NAMESAKES as usize + usize::from(scope.depth > 1)];
        self.form.scopes.push(scope);
        self.declared.push(declared);
        self.scope = number;
    }

    fn declare(&mut self, name: &Name, state: &State) -> Result<Declared> {
        Ok(match state {
            State::Variable(of, initial) => {
                let value = self.initial_value(of.signal_type(), *initial)?;
                let place = self.allocate(self.scope, &[bytemuck::cast(value)]);
                let scope = &mut self.form.scopes[self.scope];
                scope.texts.extend((of.signal_type() == SignalType::Text).then_some(place.offset));
                scope.variables.push((name.text.clone(), place, of.signal_type()));
                Declared::Variable(place, of.clone())
            }
            State::Clock { starts } => {
                let place = self.allocate(self.scope, &[NEVER.cast_unsigned(); 2]);
                self.form.scopes[self.scope].clocks.push(self.form.clocks.len());
                self.form.clocks.push(Clock { place, starts: *starts, alarms: Vec::new() });
                Declared::Clock(self.form.clocks.len() - 1)
            }
            State::Channel(parameters) => {
                let payload = parameters.as_ref().or(self.tree.payloads.get(&name.text));
                let payload = payload.map_or(&[][..], Vec::as_slice);
                Declared::Channel {
                    trigger: self.add_trigger(name, Cause::Channel, self.scope, payload),
                }
            }
        })
    }

    fn initial_value(&mut self, of: SignalType, initial: Option<ExprId>) -> Result<Word> {
        let Some(initial) = initial else {
            let is_text = of == SignalType::Text;
            return Ok(if is_text {
                self.form.texts.hold(Value::Text(""))
            } else {
                Word::default()
            });
        };
        let value = self.expression(initial)?;
        let value = self.converted(value, of)?;
        self.info(value).constant.ok_or_else(|| {
            self.error(&self.ast.span(initial), "a state must start with a constant")
                .hint("compute it in a rule, as in `created -> limit = 2 * base;`")
        })
    }

    /// Adds words to the rows of `scope`.
    pub(super) fn allocate(&mut self, scope: usize, initial: &[u64]) -> Place {
        let Scope { template, depth, .. } = &mut self.form.scopes[scope];
        template.extend(initial);
        let offset = (template.len() - initial.len()) as u32;
        Place { scope: scope as u32, depth: *depth as u32, offset }
    }

    /// The scope at hand, and those around it.
    pub(super) fn outwards(&self) -> impl Iterator<Item = usize> + use<'t> {
        let blocks = &self.tree.blocks;
        std::iter::successors(Some(self.scope), |at| (*at != 0).then(|| blocks[*at].parent))
    }

    /// What `name` is, from the inside out. `::n` is the script's, and `::u::n` that of the key `u`.
    pub(super) fn look_up(&self, name: &str) -> Option<Declared> {
        let path = name.strip_prefix("::").map(|path| path.rsplit_once("::").unwrap_or(("", path)));
        self.outwards().find_map(|scope| match path {
            None => self.declared[scope].get(name).cloned(),
            Some((keys, name)) => {
                let key = self.form.scopes[scope].key.as_ref().map_or("", |key| &key.name);
                self.declared[scope]
                    .get(name)
                    .filter(|_| keys.rsplit("::").next() == Some(key))
                    .cloned()
            }
        })
    }

    /// An error for `name`, which is none of `known` and none of the states that `fits`.
    pub(super) fn unknown(
        &self,
        kind: &str,
        name: &Name,
        mut known: Vec<String>,
        fits: fn(&Declared) -> bool,
    ) -> Diagnostic {
        let visible = self.outwards().flat_map(|scope| &self.declared[scope]);
        known.extend(visible.filter(|it| fits(it.1)).map(|it| (*it.0).to_owned()));
        let error = self.error(&name.span, format!("there is no {kind} `{}` here", name.text));
        match self.declared.iter().any(|states| states.get(&*name.text).is_some_and(fits)) {
            true => error.hint("it belongs to another block; move the rule there"),
            false => error.hint(simwatch_diagnostics::suggest(&name.text, known)),
        }
    }
}
