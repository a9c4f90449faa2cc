//! Any flat Parquet file as a table.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, new_empty_array};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{HINTS, Hint, convert};
use crate::base::Diagnostic;
use crate::table::marks::free_name;
use crate::table::{Column, HELD_OUT, ROW, Table, columns_per_job, guard, limits};

type Hints = FxHashMap<String, Hint<'static>>;

/// Reads a file of ours or of any other program. `_held_out` and `_row` become marks, and dates become text with the
/// role `Aside`.
pub fn read(bytes: Bytes) -> Result<Table, Diagnostic> {
    let footer = footer(&bytes)?;
    decode(&bytes, footer, &|_| true)
}

/// As [`read`], for a file that a user brought: it may not expand without limit, and columns that are not `wanted`
/// are not decoded. Also returns the names of all its columns.
pub fn read_foreign(bytes: Bytes, wanted: &dyn Fn(&str) -> bool) -> Result<(Table, Vec<String>), Diagnostic> {
    let footer = footer(&bytes)?;
    let names: Vec<String> = footer.schema().fields().iter().map(|field| field.name().clone()).collect();
    let groups = footer.metadata().row_groups();
    let cells = (rows(footer.metadata()) as u64).saturating_mul(names.len() as u64);
    let unpacked = groups.iter().fold(0, |sum: u64, group| sum.saturating_add(group.total_byte_size() as u64));
    limits::check_expansion(bytes.len() as u64, unpacked.max(cells.saturating_mul(8)))?;
    Ok((decode(&bytes, footer, wanted)?, names))
}

fn footer(bytes: &Bytes) -> Result<ArrowReaderMetadata, Diagnostic> {
    let footer = guard::decode("Parquet", || ArrowReaderMetadata::load(bytes, ArrowReaderOptions::new()))?;
    limits::check_shape(rows(footer.metadata()), footer.schema().fields().len())?;
    if rows(footer.metadata()) as i64 != footer.metadata().file_metadata().num_rows() {
        return Err(Diagnostic::failure("not a readable Parquet file: its counts of rows disagree"));
    }
    for chunk in footer.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        let codec = chunk.compression();
        if !matches!(codec, Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::ZSTD(_)) {
            let codec = codec.to_string();
            let codec = codec.split('(').next().unwrap_or_default();
            return Err(Diagnostic::failure(format!("the Parquet file is compressed with {codec}"))
                .help("save it with snappy or zstd compression, or none"));
        }
    }
    Ok(footer)
}

fn rows(metadata: &ParquetMetaData) -> usize {
    metadata.row_groups().iter().fold(0, |sum, group| sum.saturating_add(group.num_rows() as usize))
}

fn footer_entry<'a>(metadata: &'a ParquetMetaData, key: &str) -> Option<&'a str> {
    metadata.file_metadata().key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

fn decode(bytes: &Bytes, footer: ArrowReaderMetadata, wanted: &dyn Fn(&str) -> bool) -> Result<Table, Diagnostic> {
    let hints: Vec<Hint> =
        footer_entry(footer.metadata(), HINTS).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let hints: Hints = hints.into_iter().map(|hint| (hint.name.to_string(), hint)).collect();
    let footer = with_decoding_types(footer, &hints)?;
    let fields = footer.schema().fields();
    // pandas saves the index of a table that was filtered or sorted under this name.
    let is_data = |name: &str| hints.contains_key(name) || !name.starts_with("__index_level_");
    let chosen: Vec<usize> =
        (0..fields.len()).filter(|&at| wanted(fields[at].name()) && is_data(fields[at].name())).collect();
    chosen.iter().try_for_each(|&at| convert::check(&fields[at]))?;

    let rows = rows(footer.metadata());
    // Each job's reader takes time in proportion to all the columns, so a wide file gets few jobs.
    let per_job = columns_per_job(rows).max(chosen.len() / 256);
    let jobs = chosen.par_chunks(per_job).map(|chosen| {
        let hint = |at: usize| hints.get(fields[at].name());
        let is_factor = |at: usize| rows > 0 && matches!(fields[at].data_type(), DataType::Dictionary(..));
        let own_levels = |at: usize| hint(at).and_then(|hint| hint.levels.as_deref()).filter(|_| is_factor(at));
        let (own, others): (Vec<usize>, Vec<usize>) = chosen.iter().partition(|&&at| own_levels(at).is_some());
        // A batch across row groups would have its strings spelled out and hashed again.
        let group_rows = footer.metadata().row_groups().first().map_or(0, |group| group.num_rows() as usize);
        let mut own = guard::decode("Parquet", || batches(bytes, &footer, &own, group_rows.max(1024)))?.into_iter();
        let mut others = guard::decode("Parquet", || whole(bytes, &footer, &others, rows))?.into_iter();
        let column = |&at: &usize| {
            let (name, role) = (fields[at].name(), hint(at).and_then(|hint| hint.role));
            if let Some(levels) = own_levels(at) {
                let values = convert::category(&own.next().unwrap_or_default(), levels);
                return Ok(Column { name: name.clone(), role, values });
            }
            let levels = match hint(at).and_then(|hint| hint.levels.as_deref()) {
                None if is_factor(at) => {
                    Some(guard::decode("Parquet", || first_dictionary(bytes, &footer, at))?.into())
                }
                hinted => hinted.map(Cow::from),
            };
            let array = others.next().unwrap_or_else(|| new_empty_array(fields[at].data_type()));
            convert::column(name, array, role, levels.as_deref())
        };
        chosen.iter().map(column).collect::<Result<Vec<Column>, Diagnostic>>()
    });
    let columns = jobs.collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
    let table = Table { rows, ..Table::default() }.with_columns(columns.into_iter().flatten().collect())?;
    let mark = |name| free_name(name, |name| hints.contains_key(name));
    table.with_marks_from(&mark(HELD_OUT), &mark(ROW))
}

/// Has strings decoded straight into the layout that the table keeps.
fn with_decoding_types(footer: ArrowReaderMetadata, hints: &Hints) -> Result<ArrowReaderMetadata, Diagnostic> {
    let dictionary = || DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
    let decoding_type = |field: &Field| match field.data_type() {
        DataType::Utf8 if hints.get(field.name()).is_some_and(|hint| hint.levels.is_some()) => Some(dictionary()),
        DataType::Utf8 | DataType::Utf8View => Some(DataType::LargeUtf8),
        DataType::Dictionary(_, values) if values.is_string() => Some(dictionary()),
        DataType::Dictionary(_, values) => Some((**values).clone()),
        _ => None,
    };
    let fields = footer.schema().fields();
    if fields.iter().all(|field| decoding_type(field).is_none()) {
        return Ok(footer);
    }
    let retyped = fields.iter().map(|field| match decoding_type(field) {
        Some(data_type) => Arc::new(field.as_ref().clone().with_data_type(data_type)),
        None => field.clone(),
    });
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(retyped.collect::<Vec<_>>())));
    guard::decode("Parquet", || ArrowReaderMetadata::try_new(footer.metadata().clone(), options))
}

/// The first `rows` of the `chosen` columns, each as one array; none if there are no rows.
fn whole(
    bytes: &Bytes,
    footer: &ArrowReaderMetadata,
    chosen: &[usize],
    rows: usize,
) -> Result<Vec<ArrayRef>, ParquetError> {
    if rows == 0 || chosen.is_empty() {
        return Ok(Vec::new());
    }
    let batch = reader(bytes, footer, chosen, rows)?.next();
    Ok(batch.ok_or_else(|| ParquetError::EOF("rows are missing".to_owned()))??.into_parts().1)
}

/// The `chosen` columns, each in pieces of so many `rows`.
fn batches(
    bytes: &Bytes,
    footer: &ArrowReaderMetadata,
    chosen: &[usize],
    rows: usize,
) -> Result<Vec<Vec<ArrayRef>>, ParquetError> {
    let mut columns = vec![Vec::new(); chosen.len()];
    if !chosen.is_empty() {
        for batch in reader(bytes, footer, chosen, rows)? {
            columns.iter_mut().zip(batch?.into_parts().1).for_each(|(pieces, piece)| pieces.push(piece));
        }
    }
    Ok(columns)
}

fn reader(
    bytes: &Bytes,
    footer: &ArrowReaderMetadata,
    chosen: &[usize],
    rows: usize,
) -> Result<ParquetRecordBatchReader, ParquetError> {
    ParquetRecordBatchReaderBuilder::new_with_metadata(bytes.clone(), footer.clone())
        .with_projection(ProjectionMask::roots(footer.parquet_schema(), chosen.iter().copied()))
        .with_batch_size(rows)
        .build()
}

/// The levels of a factor in their order, which the decoder forgets when it joins row groups.
fn first_dictionary(bytes: &Bytes, footer: &ArrowReaderMetadata, at: usize) -> Result<Vec<String>, ParquetError> {
    let first = whole(bytes, footer, &[at], 1)?;
    let levels = first[0].as_any_dictionary().values().as_string::<i32>().iter().flatten();
    Ok(levels.filter(|level| !level.is_empty()).map(str::to_owned).collect())
}
