//! LARVA's automata. Each transition becomes a rule.

use simwatch_diagnostics::suggest;

use super::{Automaton, Name, Pattern, Reader, Role, Rule, Transition, expressions::Rules};
use crate::Result;

const FORM: &str = r"a transition is `from -> to [event \ condition \ action]`";
const ROLES: [(&str, Role); 4] = [
    ("accepting", Role::Accepting),
    ("bad", Role::Bad),
    ("normal", Role::Normal),
    ("starting", Role::Starting),
];

impl Reader<'_> {
    pub(super) fn automaton(&mut self, block: usize) -> Result<()> {
        let name = self.name("the property's name")?;
        let mut automaton = Automaton { name, block, states: Vec::new(), start: 0 };
        self.braced(|reader| {
            if reader.accept_heading("states") {
                reader.braced(|reader| reader.roles(&mut automaton))
            } else if reader.accept_heading("transitions") {
                reader.braced(|reader| reader.transition(&automaton))
            } else {
                let remedy = "a property is `states { ... } transitions { ... }`";
                Err(reader.parser.expected("`states` or `transitions`", remedy))
            }
        })?;
        let is_start = |at: &usize| automaton.states[*at].1 == Role::Starting;
        let [start] = (0..automaton.states.len()).filter(is_start).collect::<Vec<_>>()[..] else {
            return Err(self
                .error(&automaton.name.span, "a property needs exactly one starting state")
                .hint("write `starting { idle }` among its states"));
        };
        let (state, _, entry) = &automaton.states[start];
        if !entry.is_empty() {
            let name = Name { text: "created".to_owned(), span: state.span.clone() };
            let transition =
                Transition { automaton: self.tree.automata.len(), from: None, to: start };
            self.tree.rules.push(Rule {
                name: automaton.name.text.clone(),
                span: state.span.clone(),
                block,
                patterns: vec![Pattern { name, alarm: None, receives: false, arguments: vec![] }],
                condition: None,
                action: Vec::new(),
                transition: Some(transition),
            });
        }
        self.tree.automata.push(Automaton { start, ..automaton });
        Ok(())
    }

    fn roles(&mut self, automaton: &mut Automaton) -> Result<()> {
        let Some((_, role)) = ROLES.into_iter().find(|role| self.accept_heading(role.0)) else {
            let remedy = suggest(self.parser.peek(0).text, ROLES.map(|role| role.0));
            return Err(self.parser.expected("a kind of state", &remedy));
        };
        self.braced(|reader| {
            let name = reader.name("a state")?;
            if automaton.states.iter().any(|state| state.0.text == name.text) {
                return Err(reader.twice(&name));
            }
            let entry = reader.is_at("{").then(|| reader.statements()).transpose()?;
            automaton.states.push((name, role, entry.unwrap_or_default()));
            Ok(())
        })
    }

    fn transition(&mut self, automaton: &Automaton) -> Result<()> {
        let first = self.parser.peek(0);
        let from = Some(self.state_of(automaton)?);
        self.arrow(FORM)?;
        let to = self.state_of(automaton)?;
        self.parser.expect("[", FORM)?;
        let patterns = self.patterns()?;
        let has_condition = self.accept("\\") && !self.is_at("\\") && !self.is_at("]");
        let condition = has_condition.then(|| self.parser.expression(&mut Rules)).transpose()?;
        let mut action = Vec::new();
        if self.accept("\\") {
            while !self.is_at("]") {
                if !self.accept(";") && !self.accept(",") {
                    action.extend(self.statements()?);
                }
            }
        }
        self.parser.expect("]", FORM)?;
        self.tree.rules.push(Rule {
            name: automaton.name.text.clone(),
            span: self.span_from(first),
            block: automaton.block,
            patterns,
            condition,
            action,
            transition: Some(Transition { automaton: self.tree.automata.len(), from, to }),
        });
        Ok(())
    }

    fn state_of(&mut self, automaton: &Automaton) -> Result<usize> {
        let name = self.name("a state")?;
        let known = || automaton.states.iter().map(|state| &state.0.text);
        known().position(|known| *known == name.text).ok_or_else(|| {
            self.error(&name.span, format!("there is no state `{}`", name.text))
                .hint(suggest(&name.text, known()))
        })
    }
}
