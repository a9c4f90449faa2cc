//! Arrow's many types as the five that a table has.

use std::cell::LazyCell;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, Float64Array, Int64Array, LargeStringArray};
use arrow_schema::{DataType, Field, TimeUnit};

use crate::base::Diagnostic;
use crate::methods::data::MISSING;
use crate::table::levels::Levels;
use crate::table::{Column, Role, Values, date};

/// Refuses a column of lists or structs before it is decoded.
pub fn check(field: &Field) -> Result<(), Diagnostic> {
    if field.data_type().is_nested() { Err(unsupported(field.name(), field.data_type())) } else { Ok(()) }
}

fn unsupported(name: &str, data_type: &DataType) -> Diagnostic {
    Diagnostic::failure(format!("column `{name}` has the type {data_type}, which a table cannot hold"))
        .help(format!("convert it to numbers or text, or leave it out with `ignore: [{name}]` in `read`"))
}

pub fn column(
    name: &str,
    array: ArrayRef,
    role: Option<Role>,
    declared: Option<&[String]>,
) -> Result<Column, Diagnostic> {
    let is_moment = array.data_type().is_temporal() && !matches!(array.data_type(), DataType::Duration(_));
    let role = role.or(is_moment.then_some(Role::Aside));
    Ok(Column { name: name.to_owned(), role, values: values(name, array, declared)? })
}

fn values(name: &str, array: ArrayRef, declared: Option<&[String]>) -> Result<Values, Diagnostic> {
    let out_of_range = || Diagnostic::failure(format!("column `{name}` holds a date outside the years -9999 to 9999"));
    let per_tick = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1_i128,
    };
    let moments = |per_tick: i128, spell: fn(jiff::civil::DateTime) -> String| {
        let text = |tick| date::from_unix_nanoseconds(i128::from(tick) * per_tick).map(spell).ok_or_else(out_of_range);
        ticks(&array).iter().map(|tick| tick.map(text).transpose()).collect::<Result<_, _>>().map(Values::Text)
    };
    Ok(match array.data_type() {
        DataType::Null => Values::Number(vec![f64::NAN; array.len()].into()),
        DataType::Boolean => Values::Boolean(array.as_boolean().clone()),
        DataType::Float64 => {
            let numbers = array.as_primitive::<Float64Type>().clone();
            drop(array);
            with_nan_for_null(numbers)
        }
        // Through its shortest text, so that 0.1 stays 0.1.
        DataType::Float32 => numbers::<Float32Type>(&array, |value| parse(zmij::Buffer::new().format(value))),
        DataType::Float16 => numbers::<Float16Type>(&array, |value| value.to_f64()),
        DataType::Int8 => integers::<Int8Type>(&array),
        DataType::Int16 => integers::<Int16Type>(&array),
        DataType::Int32 => integers::<Int32Type>(&array),
        DataType::Int64 => Values::Integer(array.as_primitive().clone()),
        DataType::UInt8 => integers::<UInt8Type>(&array),
        DataType::UInt16 => integers::<UInt16Type>(&array),
        DataType::UInt32 => integers::<UInt32Type>(&array),
        DataType::UInt64 => integers_or_text::<UInt64Type>(&array, |value| value.try_into().ok()),
        DataType::Decimal32(_, scale) => decimals::<Decimal32Type>(&array, *scale),
        DataType::Decimal64(_, scale) => decimals::<Decimal64Type>(&array, *scale),
        DataType::Decimal128(_, 0) => integers_or_text::<Decimal128Type>(&array, |value| value.try_into().ok()),
        DataType::Decimal128(_, scale) => decimals::<Decimal128Type>(&array, *scale),
        DataType::Decimal256(_, scale) => decimals::<Decimal256Type>(&array, *scale),
        DataType::Date32 => moments(86_400 * per_tick(&TimeUnit::Second), date::iso)?,
        DataType::Date64 => moments(per_tick(&TimeUnit::Millisecond), date::iso)?,
        DataType::Timestamp(unit, _) => moments(per_tick(unit), date::iso)?,
        DataType::Time32(unit) | DataType::Time64(unit) => moments(per_tick(unit), |at| at.time().to_string())?,
        DataType::Duration(unit) => {
            let per_second = (1_000_000_000 / per_tick(unit)) as f64;
            with_nan_for_null(ticks(&array).unary(|tick| tick as f64 / per_second))
        }
        DataType::LargeUtf8 => match declared {
            None => Values::Text(array.as_string().clone()),
            Some(declared) => Levels::new(declared).encode(array.as_string()),
        },
        DataType::Dictionary(..) => category(&[array], declared.unwrap_or_default()),
        other => return Err(unsupported(name, other)),
    })
}

/// Pieces of a dictionary column as one category, with the `declared` levels first.
pub fn category(pieces: &[ArrayRef], declared: &[String]) -> Values {
    let mut levels = Levels::new(declared);
    let mut codes = Vec::with_capacity(pieces.iter().map(|piece| piece.len()).sum());
    for dictionary in pieces.iter().map(AsArray::as_dictionary::<Int32Type>) {
        // The decoder pads the dictionary with an empty text where cells are null.
        let used = LazyCell::new(|| dictionary.occupancy());
        let code = |(at, name): (usize, Option<&str>)| {
            name.filter(|name| !name.is_empty() || used.value(at)).map_or(MISSING, |name| levels.code(name))
        };
        let recoded: Vec<u32> = dictionary.values().as_string::<i32>().iter().enumerate().map(code).collect();
        codes.extend(dictionary.keys().iter().map(|key| key.map_or(MISSING, |key| recoded[key as usize])));
    }
    Values::Category { codes: codes.into(), levels: levels.finish() }
}

fn with_nan_for_null(array: Float64Array) -> Values {
    let (_, numbers, known) = array.into_parts();
    let Some(known) = known.filter(|known| known.null_count() > 0) else { return Values::Number(numbers) };
    let mut numbers = Vec::from(numbers);
    for row in (!known.inner()).set_indices() {
        numbers[row] = f64::NAN;
    }
    Values::Number(numbers.into())
}

fn parse(text: &str) -> f64 {
    fast_float2::parse(text).unwrap_or(f64::NAN)
}

fn numbers<T: ArrowPrimitiveType>(array: &ArrayRef, convert: impl Fn(T::Native) -> f64) -> Values {
    with_nan_for_null(array.as_primitive::<T>().unary(convert))
}

fn decimals<T: ArrowPrimitiveType<Native: std::fmt::Display>>(array: &ArrayRef, scale: i8) -> Values {
    numbers::<T>(array, |digits| parse(&format!("{digits}e{}", -i32::from(scale))))
}

fn integers<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &ArrayRef) -> Values {
    Values::Integer(array.as_primitive::<T>().unary(Into::into))
}

/// Whole numbers too large for an integer are identifiers, and keep every digit.
fn integers_or_text<T: ArrowPrimitiveType<Native: ToString>>(
    array: &ArrayRef,
    narrow: impl Fn(T::Native) -> Option<i64>,
) -> Values {
    let array = array.as_primitive::<T>();
    match array.try_unary(|value| narrow(value).ok_or(())) {
        Ok(integers) => Values::Integer(integers),
        Err(()) => Values::Text(array.iter().map(|value| value.map(|v| v.to_string())).collect::<LargeStringArray>()),
    }
}

/// The counts of days, seconds or their fractions that a temporal array stores.
fn ticks(array: &ArrayRef) -> Int64Array {
    let data = array.to_data();
    let (buffer, nulls) = (data.buffers()[0].clone(), array.nulls().cloned());
    if array.data_type().primitive_width() == Some(4) {
        let narrow = arrow_buffer::ScalarBuffer::<i32>::new(buffer, data.offset(), data.len());
        Int64Array::new(narrow.iter().map(|&tick| i64::from(tick)).collect(), nulls)
    } else {
        Int64Array::new(arrow_buffer::ScalarBuffer::new(buffer, data.offset(), data.len()), nulls)
    }
}
