use std::{fs::File, io, sync::Arc};

use parquet::{
    basic::{Compression, LogicalType, Repetition, Type as Physical},
    data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type},
    errors::Result,
    file::{
        properties::WriterProperties,
        writer::{SerializedColumnWriter, SerializedFileWriter},
    },
    schema::types::Type,
};
use simwatch_payloads::signals::{Presence, SignalType, TimeBase, Value};

use super::{CellOf, Table, time_column};
use crate::{Signal, stream::Cells};

const GROUP_CELLS: usize = 4 << 20;

struct Parquet {
    writer: SerializedFileWriter<File>,
    /// The rows of the next row group. The first column is the time.
    columns: Vec<Cells>,
    time_base: TimeBase,
}

pub(super) fn start(
    file: File,
    signals: &[Signal],
    time_base: TimeBase,
) -> io::Result<Box<dyn Table>> {
    // Whole ticks where they have a name, since a float would round an epoch time.
    let time = match (time_base.in_seconds(), time_base.ticks_per_unit()) {
        (true, 1e9) => Signal::new(time_column("_ns", signals), SignalType::Int),
        (true, _) => Signal::new(time_column("_s", signals), SignalType::Float),
        (false, 1.0) => Signal::new(time_column("", signals), SignalType::Int),
        (false, _) => Signal::new(time_column("", signals), SignalType::Float),
    };
    let all = || [&time].into_iter().chain(signals);
    let schema =
        Type::group_type_builder("log").with_fields(all().map(field).collect::<Result<_>>()?);
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let writer = SerializedFileWriter::new(file, schema.build()?.into(), properties.into())?;
    let columns = all().map(|signal| Cells::new(0, signal.signal_type, false)).collect();
    Ok(Box::new(Parquet { writer, columns, time_base }))
}

fn field(signal: &Signal) -> Result<Arc<Type>> {
    let (physical, logical) = match signal.signal_type {
        SignalType::Float => (Physical::DOUBLE, None),
        SignalType::Int => (Physical::INT64, None),
        SignalType::Bool => (Physical::BOOLEAN, None),
        SignalType::Text => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let field = Type::primitive_type_builder(&signal.name, physical).with_logical_type(logical);
    field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
}

impl Parquet {
    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for cells in &mut self.columns {
            let Some(mut column) = group.next_column()? else { break };
            match cells.signal_type() {
                SignalType::Float => {
                    write::<DoubleType>(&mut column, cells, |value| value.as_f64())
                }
                SignalType::Bool => {
                    write::<BoolType>(&mut column, cells, |v| Some(v == Value::Bool(true)))
                }
                SignalType::Int => write::<Int64Type>(&mut column, cells, |value| match value {
                    Value::Int(int) => Some(int),
                    _ => None,
                }),
                SignalType::Text => write::<ByteArrayType>(&mut column, cells, |value| {
                    Some(ByteArray::from(value.to_string().into_bytes()))
                }),
            }?;
            column.close()?;
            *cells = cells.emptied();
        }
        group.close().map(drop)
    }
}

fn write<T: DataType>(
    column: &mut SerializedColumnWriter<'_>,
    cells: &Cells,
    convert: impl Fn(Value<'_>) -> Option<T::T>,
) -> Result<usize> {
    let is_present = |row: &usize| cells.presence(*row) == Presence::Sample;
    let levels: Vec<i16> = (0..cells.len()).map(|row| is_present(&row).into()).collect();
    let values = (0..cells.len()).filter(is_present).filter_map(|row| convert(cells.value(row)));
    column.typed::<T>().write_batch(&values.collect::<Vec<_>>(), Some(&levels), None)
}

impl Table for Parquet {
    fn write<'a>(&mut self, times: &[i64], cell: CellOf<'a>) -> io::Result<()> {
        for (row, ticks) in times.iter().enumerate() {
            let [time, columns @ ..] = &mut self.columns[..] else { break };
            time.push(match time.signal_type() {
                SignalType::Int => Value::Int(*ticks),
                _ => Value::Float(self.time_base.units(*ticks)),
            });
            for (column, cells) in columns.iter_mut().enumerate() {
                match cell(column, row) {
                    Some(value) => _ = cells.push(value),
                    None => cells.push_hole(Presence::Held),
                }
            }
            if time.len() * (columns.len() + 1) >= GROUP_CELLS {
                self.write_group()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if self.columns[0].len() > 0 {
            self.write_group()?;
        }
        self.writer.into_inner()?.sync_all()
    }
}
