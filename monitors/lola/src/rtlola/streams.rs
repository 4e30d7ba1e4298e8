//! Turns each clause of each stream into a task.

use rtlola_frontend::{
    RtLolaMir,
    mir::{
        ActivationCondition, ArithLogOp, Constant, EvalClause, Expression, ExpressionKind,
        OutputKind, OutputStream, PacingType, Stream as _, StreamAccessKind,
    },
};
use simwatch_diagnostics::Source;
use simwatch_payloads::signals::SignalType;

use super::{Lowering, bytes};
use crate::{
    Dialect, Result,
    form::{
        Builder, Code, Effect, Field, Firing, Form, Origin, Pacing, Pass, Period, Piece, Role,
        Selection, Task, Width,
    },
};

pub(super) fn lower(source: &Source, mir: &RtLolaMir) -> Result<Form> {
    let builder = Builder::new(Form::new(source, Dialect::RtLola));
    let mut lowering = Lowering { mir, builder, reader: 0, filter_key: Vec::new() };
    lowering.declare()?;
    let mut tasks = Vec::new();
    for output in &mir.outputs {
        lowering.tasks(output, &mut tasks)?;
    }
    tasks.sort_by_key(|(layer, _)| *layer);
    let form = lowering.builder.form;
    let (on_row, on_tick) = tasks
        .into_iter()
        .map(|(_, task)| task)
        .partition(|task| matches!(form.pacings[task.pacing], Pacing::Rows(_)));
    Ok(Form { on_row: Pass::new(on_row, false), on_tick, ..form })
}

impl Lowering<'_> {
    fn declare(&mut self) -> Result<()> {
        for input in &self.mir.inputs {
            self.builder.span = bytes(input.span);
            let types = self.fields(&input.ty)?;
            if types.len() > 1 {
                return Err(self.refuse(
                    "an input reads one signal, so it cannot be a tuple",
                    "declare an input for each part, and join them in an output",
                ));
            }
            self.builder.stream(&input.name, Role::Input, &types);
        }
        self.mir.outputs.iter().try_for_each(|output| self.declare_output(output))
    }

    fn declare_output(&mut self, output: &OutputStream) -> Result<()> {
        self.builder.span = bytes(output.span);
        let (role, types) = match output.kind {
            OutputKind::Trigger(_) => {
                let text = self.trigger_text(&output.eval.clauses[0]);
                (Role::Trigger(text), vec![SignalType::Bool.into()])
            }
            _ if output.span.is_indirect() && output.name.ends_with('\'') => {
                (Role::Auxiliary, self.fields(&output.ty)?)
            }
            _ => (Role::Output, self.fields(&output.ty)?),
        };
        let mut parameters = Vec::new();
        for parameter in &output.params {
            self.builder.span = bytes(parameter.span);
            for of in self.fields(&parameter.ty)? {
                let name = format!("{}.{}", output.name, parameter.name);
                let register = self.builder.register(of, Origin::Other);
                parameters.push(Field { name, of, register });
            }
        }
        let reads = output.accesses.iter().map(|(target, _)| self.index(*target)).collect();
        self.builder.span = bytes(output.span);
        let stream = self.builder.stream(&output.name, role, &types);
        stream.reads = reads;
        stream.parameters = parameters;
        stream.is_spawned = output.is_spawned();
        stream.is_dynamic = output.is_spawned() || output.is_closed();
        Ok(())
    }

    /// Its text with any placeholders, or else its condition.
    fn trigger_text(&self, clause: &EvalClause) -> String {
        let text = match &clause.expression.kind {
            ExpressionKind::Function(name, arguments) if name == "format" => &arguments[0],
            _ => &clause.expression,
        };
        match (&text.kind, &clause.condition) {
            (ExpressionKind::LoadConstant(Constant::Str(text)), _) if !text.is_empty() => {
                text.clone()
            }
            (_, Some(condition)) => self.builder.form.excerpt(&bytes(condition.span)),
            (_, None) => self.builder.form.excerpt(&bytes(clause.span)),
        }
    }

    /// Adds the tasks of `output`, each with its place in the order of a step.
    fn tasks(&mut self, output: &OutputStream, tasks: &mut Vec<(usize, Task)>) -> Result<()> {
        self.reader = self.index(output.reference);
        if output.is_spawned() {
            let spawn = &output.spawn;
            self.builder.span = bytes(spawn.span);
            let pacing = self.pacing(&spawn.pacing)?;
            let condition = self.optional_code(spawn.condition.as_ref())?;
            let key = self.optional_code(spawn.expression.as_ref())?.unwrap_or_default();
            let task = Task::new(self.reader, pacing, condition, Effect::Spawn(key));
            tasks.push((output.spawn_layer().inner(), task));
        }
        for (index, clause) in output.eval.clauses.iter().enumerate() {
            self.builder.span = bytes(clause.span);
            let task =
                self.task(&clause.pacing, clause.condition.as_ref(), |me| me.effect(clause))?;
            tasks
                .push((output.eval_layer().inner(), Task { yields_to_earlier: index > 0, ..task }));
        }
        if let Some(condition) = &output.close.condition {
            self.builder.span = bytes(output.close.span);
            let task = self.task(&output.close.pacing, Some(condition), |_| Ok(Effect::Close))?;
            tasks.push((usize::MAX, task));
        }
        Ok(())
    }

    fn task(
        &mut self,
        pacing: &PacingType,
        condition: Option<&Expression>,
        effect: impl FnOnce(&mut Self) -> Result<Effect>,
    ) -> Result<Task> {
        let has_keys = !self.builder.form.streams[self.reader].parameters.is_empty();
        let is_local = matches!(pacing, PacingType::LocalPeriodic(_));
        let pacing = self.pacing(pacing)?;
        let selection = match condition {
            Some(condition) if has_keys && !is_local => self.selection(condition)?,
            _ => Selection::default(),
        };
        self.builder.evidence.clear();
        let condition = self.optional_code(condition)?;
        let effect = effect(self)?;
        Ok(Task { selection, ..Task::new(self.reader, pacing, condition, effect) })
    }

    fn effect(&mut self, clause: &EvalClause) -> Result<Effect> {
        let stream = &self.builder.form.streams[self.reader];
        if !matches!(stream.role, Role::Trigger(_)) {
            let types: Vec<_> = stream.fields.iter().map(|field| field.of).collect();
            let mut values = self.value(&clause.expression, None)?;
            // Operators keep to their width, but a literal may be out of range.
            for (value, of) in values.iter_mut().zip(types) {
                if matches!(of.width, Width::Integer { bits: ..64, .. }) {
                    *value = self.builder.narrow(*value, of);
                }
            }
            return Ok(Effect::Extend(self.builder.code(values)));
        }
        let keys = stream.parameters.iter().map(|key| (key.name.clone(), key.register));
        let evidence = keys.chain(std::mem::take(&mut self.builder.evidence)).collect();
        let message = match &clause.expression.kind {
            ExpressionKind::Function(name, arguments) if name == "format" => {
                self.pieces(arguments)?
            }
            ExpressionKind::LoadConstant(_) => vec![Piece::Text(self.trigger_text(clause))],
            _ => vec![Piece::Value(self.scalar(&clause.expression)?)],
        };
        Ok(Effect::Fire(Firing { code: self.builder.code(Vec::new()), message, evidence }))
    }

    fn optional_code(&mut self, expression: Option<&Expression>) -> Result<Option<Code>> {
        expression.map(|expression| self.code([expression])).transpose()
    }

    fn code<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expression>) -> Result<Code> {
        let results = self.values(parts)?;
        Ok(self.builder.code(results))
    }

    fn pacing(&mut self, pacing: &PacingType) -> Result<usize> {
        let pacing = match pacing {
            PacingType::Constant => Pacing::Rows(vec![Vec::new()]),
            PacingType::Event(condition) => Pacing::Rows(self.alternatives(condition)),
            PacingType::GlobalPeriodic(_) => Pacing::Global(self.period(pacing)?),
            PacingType::LocalPeriodic(_) => Pacing::Local(self.period(pacing)?, self.reader),
        };
        let form = &mut self.builder.form;
        if let Pacing::Rows(alternatives) = &pacing {
            form.streams[self.reader].reads.extend(alternatives.concat());
        }
        Ok(form.pacings.iter().position(|known| *known == pacing).unwrap_or_else(|| {
            form.pacings.push(pacing);
            form.pacings.len() - 1
        }))
    }

    pub(super) fn period(&self, pacing: &PacingType) -> Result<Period> {
        let (PacingType::GlobalPeriodic(rate) | PacingType::LocalPeriodic(rate)) = pacing else {
            return Err(self.refuse("this needs a clock", "give the stream one, as in `@1Hz`"));
        };
        let nanos = i128::from(*rate.value.denom()) * 1_000_000_000;
        let per = i128::from(*rate.value.numer());
        if !(1..=nanos).contains(&per) {
            return Err(
                self.refuse("this rate is out of range", "rates are above 0, and up to 1GHz")
            );
        }
        Ok(Period { nanos, per })
    }

    /// The front end gives conditions as disjunctions of conjunctions.
    fn alternatives(&self, condition: &ActivationCondition) -> Vec<Vec<usize>> {
        let of_all = |parts: &[ActivationCondition]| -> Vec<Vec<usize>> {
            parts.iter().flat_map(|part| self.alternatives(part)).collect()
        };
        match condition {
            ActivationCondition::True => vec![Vec::new()],
            ActivationCondition::Stream(input) => vec![vec![self.index(*input)]],
            ActivationCondition::Conjunction(parts) => vec![of_all(parts).concat()],
            ActivationCondition::Disjunction(parts) => of_all(parts),
        }
    }

    /// Finds what a condition says of the key, so that instances need not be asked one by one.
    fn selection(&mut self, condition: &Expression) -> Result<Selection> {
        let (mut guards, mut wanted, mut conjuncts) = (Vec::new(), Vec::new(), vec![condition]);
        while let Some(conjunct) = conjuncts.pop() {
            match &conjunct.kind {
                ExpressionKind::ArithLog(ArithLogOp::And, sides) => conjuncts.extend(sides),
                _ if !self.varies_by_instance(conjunct) => guards.push(conjunct),
                ExpressionKind::ArithLog(ArithLogOp::Eq, sides) => {
                    for (side, other) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                        if let ExpressionKind::ParameterAccess(_, parameter) = side.kind
                            && !self.varies_by_instance(other)
                        {
                            wanted.push((parameter, other));
                        }
                    }
                }
                _ => {}
            }
        }
        wanted.sort_by_key(|(parameter, _)| *parameter);
        wanted.dedup_by_key(|(parameter, _)| *parameter);
        let guard = if guards.is_empty() { None } else { Some(self.code(guards)?) };
        if wanted.is_empty() {
            return Ok(Selection { guard, key: None });
        }
        let key = self.code(wanted.iter().map(|(_, value)| *value))?;
        let mut fields = Vec::new();
        for (parameter, _) in wanted {
            fields.extend(self.key_fields(self.reader, parameter)?);
        }
        let stream = &mut self.builder.form.streams[self.reader];
        let partial = (fields.len() < stream.parameters.len()).then(|| {
            stream.partial_keys.push(fields);
            stream.partial_keys.len() - 1
        });
        Ok(Selection { guard, key: Some((key, partial)) })
    }

    fn varies_by_instance(&self, expression: &Expression) -> bool {
        use ExpressionKind::*;
        let varies = |part: &Expression| self.varies_by_instance(part);
        match &expression.kind {
            LoadConstant(_) | LambdaParameterAccess { .. } => false,
            ParameterAccess(..) => true,
            StreamAccess { access_kind: StreamAccessKind::InstanceAggregation(id), .. } => {
                self.mir.instance_aggregation(*id).selection.condition().is_some_and(varies)
            }
            ArithLog(_, parts)
            | Tuple(parts)
            | Function(_, parts)
            | StreamAccess { parameters: parts, .. } => parts.iter().any(varies),
            Ite { condition, consequence, alternative } => {
                varies(condition) || varies(consequence) || varies(alternative)
            }
            TupleAccess(inner, _) | Convert { expr: inner } => varies(inner),
            Default { expr, default } => varies(expr) || varies(default),
        }
    }
}
