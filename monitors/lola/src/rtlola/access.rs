//! Lowers the ways in which one stream reads another.

use std::ops::Range;

use rtlola_frontend::mir::{
    Expression, ExpressionKind, InstanceSelection, Offset, PacingType, StreamAccessKind,
    StreamReference, WindowOperation, WindowReference,
};
use simwatch_payloads::signals::SignalType;

use super::Lowering;
use crate::{
    Result,
    form::{Access, Instruction, Origin, OverInstances, Period, Register},
    window::{Aggregation, Extent, WindowPlan},
};

impl Lowering<'_> {
    /// Which fields of the key of `stream` make up one of its parameters.
    pub(super) fn key_fields(&self, stream: usize, parameter: usize) -> Result<Range<usize>> {
        let parameters = &self.mir.outputs[stream - self.mir.inputs.len()].params;
        self.part_of(parameters.iter().map(|parameter| &parameter.ty), parameter)
    }

    /// Reads `target`. There is a register in `defaults` for each field of the result.
    pub(super) fn access(
        &mut self,
        target: StreamReference,
        key: &[Expression],
        kind: StreamAccessKind,
        defaults: &[Register],
    ) -> Result<Vec<Register>> {
        let target = self.index(target);
        let access = match kind {
            StreamAccessKind::Sync | StreamAccessKind::Offset(Offset::Past(0))
                if key.is_empty() =>
            {
                let fields = &self.builder.form.streams[target].fields;
                return Ok(fields.iter().map(|field| field.register).collect());
            }
            StreamAccessKind::Sync
            | StreamAccessKind::Offset(Offset::Past(0))
            | StreamAccessKind::Hold => Access::Latest,
            StreamAccessKind::Get => Access::Fresh,
            StreamAccessKind::Fresh => Access::IsFresh,
            StreamAccessKind::Offset(Offset::Past(count)) => Access::Back(count as usize),
            StreamAccessKind::Offset(Offset::Future(_)) => {
                return Err(
                    self.refuse("RTLola has no offsets into the future", "use classic Lola")
                );
            }
            StreamAccessKind::InstanceAggregation(id) => {
                return self.over_instances(target, id, defaults).map(|result| vec![result]);
            }
            StreamAccessKind::SlidingWindow(id) | StreamAccessKind::DiscreteWindow(id) => {
                return self.window(target, key, id, defaults);
            }
        };
        self.builder.keep(target, if let Access::Back(count) = access { count + 1 } else { 1 });
        let instance = (target, self.slot(target, key)?);
        let read = |(field, default): (usize, &Register)| {
            self.builder.read(instance, field, access, *default)
        };
        Ok(defaults.iter().enumerate().map(read).collect())
    }

    fn slot(&mut self, stream: usize, key: &[Expression]) -> Result<Register> {
        let is_own_parameter = |(index, part): (usize, &Expression)| matches!(part.kind, ExpressionKind::ParameterAccess(_, own) if own == index);
        if key.is_empty() || (stream == self.reader && key.iter().enumerate().all(is_own_parameter))
        {
            return Ok(self.builder.form.streams[stream].slot);
        }
        let key = self.values(key)?;
        let result = self.builder.register(SignalType::Int, Origin::Other);
        self.builder.instructions.push(Instruction::Find { stream, key, result });
        Ok(result)
    }

    fn window(
        &mut self,
        target: usize,
        key: &[Expression],
        id: WindowReference,
        defaults: &[Register],
    ) -> Result<Vec<Register>> {
        let operation = self.mir.window(id).op();
        let (extent, waits, is_local) = if let WindowReference::Sliding(_) = id {
            let window = self.mir.sliding_window(id);
            let length = i64::try_from(window.duration.as_nanos()).unwrap_or(i64::MAX);
            let is_local = matches!(window.pacing, PacingType::LocalPeriodic(_));
            let Period { nanos, per } = self.period(&window.pacing)?;
            let nanos = num_integer::gcd(nanos, per * i128::from(length));
            let keeps_samples = is_local || matches!(operation, WindowOperation::NthPercentile(_));
            let bucket = (!keeps_samples).then_some(Period { nanos, per });
            (Extent::Time { length, bucket }, window.wait, is_local)
        } else {
            let window = self.mir.discrete_window(id);
            (Extent::Count(window.duration.try_into().unwrap_or(i64::MAX)), window.wait, false)
        };
        if let Extent::Time { length: ..=0, .. } | Extent::Count(..=0) = extent {
            return Err(self.refuse("this window covers nothing", "give it a length above 0"));
        }
        let instance = (target, self.slot(target, key)?);
        let mut results = Vec::new();
        for (field, default) in defaults.iter().enumerate() {
            let plan = WindowPlan { extent, waits, ..self.plan(target, field, operation)? };
            let windows = &mut self.builder.form.streams[target].windows;
            let access =
                Access::Window { index: windows.len(), opener: is_local.then_some(self.reader) };
            windows.push(plan);
            let result = self.builder.read(instance, field, access, *default);
            results.push(self.builder.narrow(result, self.builder.type_of(result)));
        }
        Ok(results)
    }

    fn over_instances(
        &mut self,
        stream: usize,
        id: WindowReference,
        defaults: &[Register],
    ) -> Result<Register> {
        let window = self.mir.instance_aggregation(id);
        let plan = self.plan(stream, 0, window.aggr.into())?;
        let filter = window.selection.condition().map(|condition| {
            let parameters = self.builder.form.streams[stream].parameters.clone();
            let key = parameters.iter().map(|part| self.builder.register(part.of, Origin::Other));
            let outer_key = std::mem::replace(&mut self.filter_key, key.collect());
            let outer_code = std::mem::take(&mut self.builder.instructions);
            let outer_evidence = std::mem::take(&mut self.builder.evidence);
            let holds = self.scalar(condition)?;
            let code = self.builder.code(vec![holds]);
            (self.builder.instructions, self.builder.evidence) = (outer_code, outer_evidence);
            Result::Ok((std::mem::replace(&mut self.filter_key, outer_key), code))
        });
        let filter = filter.transpose()?;
        let only_fresh = matches!(
            window.selection,
            InstanceSelection::Fresh | InstanceSelection::FilteredFresh { .. }
        );
        self.builder.keep(stream, 1);
        let (default, of) = (defaults[0], self.builder.type_of(defaults[0]));
        let result = self.builder.register(of, Origin::Aggregate);
        let over = OverInstances { stream, only_fresh, filter, plan, default, result };
        self.builder.instructions.push(Instruction::OverInstances(Box::new(over)));
        Ok(self.builder.narrow(result, of))
    }

    /// A window without limit that computes `field` of the result.
    fn plan(&self, target: usize, field: usize, operation: WindowOperation) -> Result<WindowPlan> {
        let aggregation = match operation {
            WindowOperation::Count => Aggregation::Count,
            WindowOperation::Min => Aggregation::Min,
            WindowOperation::Max => Aggregation::Max,
            WindowOperation::Sum => Aggregation::Sum,
            WindowOperation::Product => {
                return Err(self.refuse("there is no product over a window", "use `sum`"));
            }
            WindowOperation::Average => Aggregation::Average,
            WindowOperation::Integral => Aggregation::Integral,
            WindowOperation::Conjunction => Aggregation::All,
            WindowOperation::Disjunction => Aggregation::Any,
            WindowOperation::Last => Aggregation::Last,
            WindowOperation::Variance | WindowOperation::Covariance => Aggregation::Covariance,
            WindowOperation::StandardDeviation => Aggregation::Deviation,
            WindowOperation::NthPercentile(percent) => Aggregation::Percentile(percent),
        };
        let fields = &self.builder.form.streams[target].fields;
        let (of, is_pair) = (fields[field].of.signal, operation == WindowOperation::Covariance);
        let takes_anything = matches!(aggregation, Aggregation::Count | Aggregation::Last);
        if !takes_anything && !is_pair && (fields.len() > 1 || of == SignalType::Text) {
            return Err(self.refuse(
                "this aggregation needs numbers",
                "aggregate a stream of numbers, or use `count` or `last`",
            ));
        }
        let fields = [field, field + usize::from(is_pair)];
        Ok(WindowPlan { extent: Extent::Count(i64::MAX), waits: false, aggregation, fields, of })
    }
}
