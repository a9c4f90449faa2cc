//! Tables in memory: their digests, and the formats that they are written in.

use arrow_array::{BooleanArray, Int64Array};
use arrow_buffer::NullBuffer;
use labbook::methods::data::MISSING;
use labbook::methods::random::JavaRandom;
use labbook::table::{self, Cell, Column, Format, Role, Table, Values};

pub fn category(name: &str, levels: &[&str], codes: impl IntoIterator<Item = u32>) -> Column {
    let levels = levels.iter().map(|&level| level.to_owned()).collect();
    Column::new(name, Values::Category { codes: codes.into_iter().collect(), levels })
}

/// A column of each type with gaps, and held-out marks.
pub fn mixed(rows: usize) -> Table {
    let mut random = JavaRandom::new(rows as u64);
    let mut draw = |bound| (0..rows).map(|_| random.below(bound)).collect::<Vec<_>>().into_iter();
    let numbers = [f64::NAN, -0.0, 0.1, f64::INFINITY, 1e-300];
    let texts = [None, Some(""), Some("é\n\"")];
    let columns = vec![
        Column::numbers("few", draw(5).map(|at| numbers[at])),
        Column::numbers("many.x", draw(1 << 30).map(|n| n as f64 / 7.0)),
        Column::integers("_row", draw(4).map(|n| (n > 0).then_some(i64::MAX - n as i64))),
        Column::new("flag", Values::Boolean(draw(3).map(|n| (n > 0).then_some(n == 1)).collect())),
        Column::new("", Values::Text(draw(3).map(|at| texts[at]).collect())).with_role(Role::Aside),
        category("class", &["unused", "b", "", "a"], draw(4).map(|n| if n == 0 { MISSING } else { n as u32 }))
            .with_role(Role::Target),
        category("no levels", &[], vec![MISSING; rows]),
    ];
    Table::new(columns).unwrap().with_held_out(Some(draw(2).map(|n| n == 0).collect()))
}

pub fn written(table: &Table, format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    table::write(table, format, &mut bytes).unwrap();
    bytes
}

fn text(table: &Table, format: Format) -> String {
    String::from_utf8(written(table, format)).unwrap()
}

#[test]
fn parquet_keeps_the_digest() {
    let mut tables = vec![Table::default(), mixed(9).take(&[4, 2]), mixed(9).with_columns(Vec::new()).unwrap()];
    tables.extend([0, 1, 70, 3000].map(mixed));
    tables.push(
        mixed(9000).with_columns((0..1100).map(|n| category(&n.to_string(), &["a"], [0; 9000])).collect()).unwrap(),
    );
    for table in tables {
        let back = table::parquet::read(written(&table, Format::Parquet).into()).unwrap();
        assert_eq!(back.digest(), table.digest(), "{} rows", table.rows());
    }
}

#[test]
fn damaged_parquet_is_an_error_or_a_table() {
    let bytes = written(&mixed(600), Format::Parquet);
    let mut random = JavaRandom::new(1);
    for _ in 0..500 {
        assert!(table::parquet::read(bytes[..random.below(bytes.len())].to_vec().into()).is_err());
        let mut garbled = bytes.clone();
        garbled[random.below(bytes.len())] = random.below(256) as u8;
        if let Ok(table) = table::parquet::read(garbled.into()) {
            assert_eq!(table.rows(), 600);
            written(&table, Format::Csv);
        }
    }
}

#[test]
fn the_digest_ignores_what_cannot_be_seen() {
    let table = |nan: f64, hidden: i64, skip: usize| {
        let known = NullBuffer::from([vec![false; skip], vec![true, false]].concat());
        let integers = Int64Array::new([vec![0; skip], vec![1, hidden]].concat().into(), Some(known.clone()));
        let flags = BooleanArray::new([vec![true; skip], vec![false, hidden > 0]].concat().into(), Some(known));
        Table::new(vec![
            Column::numbers("x", [1.0, nan]),
            Column::new("n", Values::Integer(integers.slice(skip, 2))),
            Column::new("b", Values::Boolean(flags.slice(skip, 2))),
        ])
        .unwrap()
    };
    assert_eq!(table(f64::NAN, 0, 0).digest(), table(-f64::NAN, 5, 3).digest());
}

#[test]
fn the_digest_sees_everything_else() {
    let one = |column: Column| Table::new(vec![column]).unwrap();
    let plain = || category("x", &["a", "b"], [0, 1]);
    let tables = [
        one(plain()),
        one(plain().with_role(Role::Target)),
        one(plain()).with_held_out(Some([false, false].into_iter().collect())),
        one(plain()).with_held_out(Some([false, true].into_iter().collect())),
        one(plain()).with_row_numbers(Some(vec![0, 2].into())),
        one(category("y", &["a", "b"], [0, 1])),
        one(category("x", &["b", "a"], [1, 0])),
        one(category("x", &["a", "b", "c"], [0, 1])),
        one(Column::texts("x", ["a", "b"])),
        one(Column::texts("x", ["ab", ""])),
        one(Column::integers("x", [Some(0), None])),
        one(Column::integers("x", [0, 0])),
        one(Column::numbers("x", [0.0, 0.0])),
    ];
    let digests: std::collections::BTreeSet<_> = tables.iter().map(Table::digest).collect();
    assert_eq!(digests.len(), tables.len());
}

#[test]
fn the_digest_is_the_one_that_locks_hold() {
    assert_eq!(mixed(70).digest().short(), "ad027df5b409");
}

#[test]
fn numbers_are_written_in_their_shortest_exact_form() {
    let numbers = [1.0, -0.0, 0.1 + 0.2, 1e-5, 9.9e-6, 1e15, 9_999_999_999_999_998.0, 1e16, f64::NEG_INFINITY];
    assert_eq!(
        numbers.map(|number| Cell::Number(number).to_string()).join(" "),
        "1 -0 0.30000000000000004 0.00001 9.9e-6 1000000000000000 9999999999999998 1e16 -inf"
    );
}

#[test]
fn users_text_stays_text() {
    let table = Table::new(vec![
        Column::texts("=1+1", ["<script>", "50%_a&b", "[a]|\u{1b}b,\"c\""]),
        Column::numbers("x_y", [1.0, f64::NAN, -1.0 / 3.0]),
    ])
    .unwrap();
    let expected = [
        (Format::Csv, "'=1+1,x_y\n<script>,1\n50%_a&b,\n\"[a]|\u{1b}b,\"\"c\"\"\",-0.3333333333333333\n"),
        (Format::Table, "=1+1 x_y\n--------------- -------\n<script> 1.0000\n50%_a&b\n[a]|\\u{1b}b,\"c\" -0.3333\n"),
        (Format::Markdown, "| &lt;script&gt; | 1.0000 |\n| 50%\\_a&amp;b | |\n| \\[a\\]\\| b,\"c\" | -0.3333 |\n"),
        (Format::Latex, "\\textless{}script\\textgreater{} & 1.0000 \\\\\n50\\%\\_a\\&b & \\\\\n{[}a]\\textbar{} b"),
        (Format::Json, "{\"=1+1\":\"50%_a&b\",\"x_y\":null},\n"),
        (Format::Arff, "@data\n'<script>',1\n'50\\%_a&b',?\n"),
    ];
    for (format, expected) in expected {
        let squeezed = text(&table, format).split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        assert!(squeezed.contains(expected), "{format:?}:\n{squeezed}");
    }
}
