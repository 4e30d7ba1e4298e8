//! Turns the values of an event into words.

use simwatch_diagnostics::Diagnostic;
use simwatch_expr::Word;
use simwatch_payloads::signals::{SignalType, Value};

use super::{Event, Machine, Texts};
use crate::{
    Result,
    form::{Form, Input, Trigger},
};

/// `value` as a word of the type `of`, if it fits. A text must be released.
#[inline]
pub(crate) fn convert(value: Value<'_>, of: SignalType, texts: &mut Texts) -> Option<Word> {
    Some(match (of, value) {
        (SignalType::Text, _) => texts.hold(value),
        (SignalType::Int, Value::Int(whole)) => Some(whole).into(),
        (SignalType::Int, Value::Float(whole)) if whole as i64 as f64 == whole => {
            Some(whole as i64).into()
        }
        (SignalType::Float, Value::Float(number)) => number.into(),
        (SignalType::Float, Value::Int(whole)) => (whole as f64).into(),
        (SignalType::Bool, Value::Bool(truth)) => Some(truth).into(),
        (SignalType::Bool, Value::Int(bit @ (0 | 1))) => Some(bit).into(),
        (SignalType::Bool, Value::Float(bit @ (0.0 | 1.0))) => Some(bit == 1.0).into(),
        _ => return None,
    })
}

impl Machine {
    #[inline]
    pub(super) fn word(&mut self, input: &Input, value: Value<'_>) -> Option<Word> {
        if input.of == SignalType::Text && !input.is_used {
            return Some(Word::default());
        }
        convert(value, input.of, &mut self.state.texts)
    }

    /// Puts the values of `event` into the registers of its trigger.
    #[inline]
    pub(super) fn accept<'f>(&mut self, form: &'f Form, event: &Event<'_>) -> Result<&'f Trigger> {
        let trigger = form.event_triggers.get(event.number).map(|at| &form.triggers[*at]);
        let Some(trigger) = trigger.filter(|it| it.inputs.len() == event.values.len()) else {
            return Err(misfit(form, event));
        };
        for (at, (input, value)) in trigger.inputs.iter().zip(event.values).enumerate() {
            let Some(word) = self.word(input, *value) else {
                self.release_inputs(&trigger.inputs[..at]);
                return Err(misfit(form, event));
            };
            self.registers[input.register as usize] = word;
        }
        Ok(trigger)
    }

    #[inline]
    pub(super) fn release_inputs(&mut self, inputs: &[Input]) {
        inputs.iter().for_each(|it| self.release(self.registers[it.register as usize], it.of));
    }

    #[inline]
    pub(super) fn release(&mut self, word: Word, of: SignalType) {
        if of == SignalType::Text {
            self.state.texts.release(word);
        }
    }
}

#[cold]
fn misfit(form: &Form, event: &Event<'_>) -> Diagnostic {
    let Some(declared) = form.events.get(event.number) else {
        return Diagnostic::new(format!("the script has no event number {}", event.number));
    };
    let wanted: Vec<_> =
        declared.parameters.iter().map(|it| format!("{} {}", it.of, it.name)).collect();
    let given: Vec<_> = event.values.iter().map(|it| it.signal_type().to_string()).collect();
    let (name, wanted, given) = (&declared.name, wanted.join(", "), given.join(", "));
    Diagnostic::new(format!("the event `{name}({wanted})` cannot have the values ({given})"))
}
