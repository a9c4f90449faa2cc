//! A table as Parquet, one row group at a time with its columns in parallel.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Float64Array, LargeStringArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{Field, FieldRef, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::{HINTS, Hint};
use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::table::{Column, Table, Values, columns_per_job};

/// A row group is held in memory until it is whole.
const CELLS_PER_GROUP: usize = 4 << 20;
const LEAST_ROWS_PER_GROUP: usize = 4096;
/// A column's writer takes kilobytes, so a wide table gets only so many at a time.
const COLUMNS_AT_ONCE: usize = 256;
/// Below this many rows, setting up dictionaries and compression costs more than it saves.
const ROWS_TO_COMPRESS: usize = 512;

/// Writes a file that [`super::read`] turns back into a table with the same digest.
pub fn write(table: &Table, out: impl Write + Send) -> Result<(), Diagnostic> {
    encode(table, out).map_err(|error| match error {
        parquet::errors::ParquetError::External(cause) => crate::table::write::failed(cause),
        other => crate::table::write::failed(other),
    })
}

fn encode(table: &Table, out: impl Write + Send) -> Result<()> {
    // Other readers need a column, and the count of rows needs one too.
    let columns = table.columns_with_marks(table.row_numbers.is_some() || table.columns.is_empty());
    let arrays: Vec<ArrayRef> =
        columns.par_iter().with_min_len(table.columns_per_job()).map(|c| array(&c.values)).collect::<Result<_>>()?;
    let field = |(column, array): (&Column, &ArrayRef)| Field::new(&column.name, array.data_type().clone(), true);
    let fields: Vec<FieldRef> = columns.iter().zip(&arrays).map(field).map(Arc::new).collect();
    let hints = KeyValue::new(HINTS.to_owned(), hints(table)?);
    // A wide table's columns are encoded by factories of their own, so the file needs none of their settings.
    let is_wide = fields.len() > COLUMNS_AT_ONCE;
    let settings = properties(if is_wide { &[] } else { &columns }, table.rows);
    let (mut file, whole) = open(out, &fields, settings.set_key_value_metadata(Some(vec![hints])))?;
    let factories: Vec<(usize, ArrowRowGroupWriterFactory)> = if is_wide {
        let parts = fields.par_chunks(COLUMNS_AT_ONCE).zip(columns.par_chunks(COLUMNS_AT_ONCE)).enumerate();
        let factory = |(number, (fields, columns))| {
            Ok((number * COLUMNS_AT_ONCE, open(io::sink(), fields, properties(columns, table.rows))?.1))
        };
        parts.map(factory).collect::<Result<_>>()?
    } else {
        vec![(0, whole)]
    };

    for (index, rows) in row_groups(table.rows, columns.len()).enumerate() {
        let encode_column = |(mut writer, column): (ArrowColumnWriter, usize)| {
            for leaf in compute_leaves(&fields[column], &arrays[column].slice(rows.start, rows.len()))? {
                writer.write(&leaf)?;
            }
            writer.close()
        };
        let encode_some = |(first, factory): &(usize, ArrowRowGroupWriterFactory)| {
            let writers = factory.create_column_writers(index)?.into_par_iter().zip(*first..columns.len());
            writers.with_min_len(columns_per_job(rows.len())).map(encode_column).collect::<Result<Vec<_>>>()
        };
        let mut group = file.next_row_group()?;
        for wave in factories.chunks(rayon::current_num_threads()) {
            let chunks: Vec<_> = wave.par_iter().map(encode_some).collect::<Result<_>>()?;
            chunks.into_iter().flatten().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        }
        group.close()?;
    }
    file.close().map(drop)
}

fn open<W: Write + Send>(
    out: W,
    fields: &[FieldRef],
    properties: WriterPropertiesBuilder,
) -> Result<(SerializedFileWriter<W>, ArrowRowGroupWriterFactory)> {
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    ArrowWriter::try_new_with_options(out, Arc::new(Schema::new(fields)), options)?.into_serialized_writer()
}

fn row_groups(rows: usize, columns: usize) -> impl Iterator<Item = Range<usize>> {
    let size = (CELLS_PER_GROUP / columns).max(LEAST_ROWS_PER_GROUP);
    (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
}

fn hints(table: &Table) -> io::Result<String> {
    let hints: Vec<Hint> = (table.columns.iter())
        .map(|Column { name, role, values }| {
            let levels = if let Values::Category { levels, .. } = values { Some(levels[..].into()) } else { None };
            Hint { name: name.into(), role: *role, levels }
        })
        .collect();
    Ok(serde_json::to_string(&hints)?)
}

fn properties(columns: &[Column], rows: usize) -> WriterPropertiesBuilder {
    let mut properties = WriterProperties::builder()
        .set_created_by("labbook".to_owned())
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true)
        .set_dictionary_enabled(false);
    if rows >= ROWS_TO_COMPRESS {
        properties = properties.set_compression(Compression::SNAPPY).set_write_batch_size(8192);
        for Column { name, values, .. } in columns {
            let path = vec![name.clone()].into();
            if repeats_itself(values) {
                properties = properties.set_column_dictionary_enabled(path, true);
            } else if matches!(values, Values::Number(_)) {
                // Measurements shrink by a quarter at best, for several times the work of writing them.
                properties = properties.set_column_compression(path, Compression::UNCOMPRESSED);
            }
        }
    }
    properties
}

/// Whether a dictionary is likely to pay, judging by the first cells.
fn repeats_itself(values: &Values) -> bool {
    fn few_distinct<T: Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> bool {
        items.take(ROWS_TO_COMPRESS).collect::<rustc_hash::FxHashSet<T>>().len() < ROWS_TO_COMPRESS / 2
    }
    match values {
        Values::Number(values) => few_distinct(values.iter().map(|value| value.to_bits())),
        Values::Integer(values) => few_distinct(values.iter()),
        Values::Text(values) => few_distinct(values.iter()),
        Values::Category { .. } => true,
        Values::Boolean(_) => false,
    }
}

/// The same memory as an Arrow array.
fn array(values: &Values) -> Result<ArrayRef> {
    fn known<T: Copy>(items: &[T], is_known: impl Fn(T) -> bool) -> Option<NullBuffer> {
        let known = NullBuffer::new(BooleanBuffer::collect_bool(items.len(), |row| is_known(items[row])));
        (known.null_count() > 0).then_some(known)
    }
    Ok(match values {
        Values::Number(values) => Arc::new(Float64Array::new(values.clone(), known(values, |value| !value.is_nan()))),
        Values::Integer(values) => Arc::new(values.clone()),
        Values::Boolean(values) => Arc::new(values.clone()),
        Values::Text(values) => Arc::new(values.clone()),
        Values::Category { codes, levels } => {
            let keys = UInt32Array::new(codes.clone(), known(codes, |code| code != MISSING));
            Arc::new(DictionaryArray::try_new(keys, Arc::new(LargeStringArray::from_iter_values(levels.iter())))?)
        }
    })
}
