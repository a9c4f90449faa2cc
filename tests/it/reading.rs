//! Files as people save them: each gives the right table, or an error that names the place and the cause.

use std::io::Write;

use labbook::base::Diagnostic;
use labbook::methods::random::JavaRandom;
use labbook::table::read::{self, DateOrder, Decimal, Missing, Notes, Options, Type};
use labbook::table::{self, Cell, Column, Format, Role, Table, Values};

use crate::tables::written;

pub fn read_with(bytes: impl AsRef<[u8]>, options: &Options) -> Result<(Table, String), Diagnostic> {
    let (bytes, mut notes) = (bytes.as_ref(), Notes::default());
    let table = read::read(&|| Ok(Box::new(bytes)), options, &mut notes)?;
    Ok((table, notes.lines().collect::<Vec<_>>().join("\n")))
}

#[track_caller]
pub fn read(bytes: impl AsRef<[u8]>) -> Table {
    read::read_bytes(bytes.as_ref()).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn refuses(bytes: impl AsRef<[u8]>, phrases: &[&str]) {
    let error = read::read_bytes(bytes.as_ref()).expect_err("the file was read").to_string();
    for phrase in phrases {
        assert!(error.contains(phrase), "no {phrase:?} in:\n{error}");
    }
}

/// "type: cell|cell|...", with `~` for a missing cell.
#[track_caller]
pub fn spell(table: &Table, name: &str) -> String {
    let values = &table.column(name).unwrap().values;
    let sort = match values {
        Values::Number(_) => "number",
        Values::Integer(_) => "integer",
        Values::Boolean(_) => "boolean",
        Values::Category { .. } => "category",
        Values::Text(_) => "text",
    };
    let cells = values.cells().map(|cell| if cell == Cell::Missing { "~".to_owned() } else { cell.to_string() });
    format!("{sort}: {}", cells.collect::<Vec<_>>().join("|"))
}

/// A file whose column `x` has these fields.
fn column(fields: &str) -> String {
    fields.split('|').fold("x,k\n".to_owned(), |text, field| text + field + ",a\n")
}

const CLEAN: &str = "id,name,when,amount,count,flag,class
007,\"Müller, Jörg\",2024-01-31,1234.5,12,true,yes
008,\"two\nlines\",2024-02-03,-0.125,1500,false,no
009,\"say \"\"hé\"\"\",2023-12-25,,3,true,yes
010,,2024-03-04,17,-4,false,no
";

#[test]
fn each_column_gets_its_type() {
    let table = read(CLEAN);
    let expected = [
        "category: 007|008|009|010",
        "category: Müller, Jörg|two\nlines|say \"hé\"|~",
        "text: 2024-01-31|2024-02-03|2023-12-25|2024-03-04",
        "number: 1234.5|-0.125|~|17",
        "integer: 12|1500|3|-4",
        "boolean: true|false|true|false",
        "category: yes|no|yes|no",
    ];
    assert_eq!(table.names().map(|name| spell(&table, name)).collect::<Vec<_>>(), expected);
    assert_eq!(table.column("when").unwrap().role, Some(Role::Aside));
    assert_eq!(
        read::summary(&table),
        "4 rows, 7 columns (2 numeric, 3 categorical, 1 boolean, 1 text), 2 missing cells in 2 columns"
    );
}

#[test]
fn other_ways_to_save_a_file_give_the_same_table() {
    let separated = |separator| CLEAN.replace(',', separator).replace(&format!("r{separator} J"), "r, J");
    let dated = |dates: [&str; 4]| {
        let pairs = ["2024-01-31", "2024-02-03", "2023-12-25", "2024-03-04"].into_iter().zip(dates);
        pairs.fold(CLEAN.to_owned(), |text, (iso, other)| text.replace(iso, other))
    };
    let texts = [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        format!("\u{FEFF}{CLEAN}"),
        separated("\t"),
        separated("|"),
        separated(" , "),
        separated(";").replace('.', ","),
        separated(";").replace('.', ",").replace("1234", "1.234").replace("1500", "1.500"),
        format!("sep=;\n{}", separated(";")),
        format!("Survey,,,,,,\n,,,,,,\n{CLEAN},,,,,,\n\n"),
        format!("# exported today\n# by, someone\n{CLEAN}"),
        format!("Person,,,Values,,,\n{CLEAN}"),
        format!("{CLEAN}Total,,,1251.375,1511,,\n"),
        format!("{CLEAN},,,,,,\nSource: our files,,,,,,\n\n* as reported,,,,,,\n"),
        CLEAN.replace("yes\n", "yes,\n  \n").replace("class", "class,"),
        CLEAN.replace("1234.5", "\"$1,234.50\"").replace("-0.125", "($0.125)").replace(",17,", ",$17,"),
        CLEAN.replace(",12,", ",1.2E+01,").replace(",3,", ",\"3.0\",").replace("-4", "−４"),
        CLEAN.replace(",,3", ",NA,3").replace("true", "TRUE"),
        CLEAN.replace(",,", ",?,"),
        CLEAN.replace("ü", "u\u{308}").replace(", J", ",\u{A0}J").replace("yes\n", " yes \n"),
        dated(["31/01/2024", "03/02/2024", "25/12/2023", "04/03/2024"]),
        dated(["1/31/24", "2/3/24", "12/25/23", "3/4/24 12:00 AM"]),
        dated(["31.01.2024", "3 Feb 2024", "\"December 25, 2023\"", "2024-03-04T01:00:00+01:00"]),
    ];
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{FEFF}{CLEAN}").encode_utf16().flat_map(order).collect();
    let windows = encoding_rs::WINDOWS_1252.encode(CLEAN).0.into_owned();
    let encoded = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), gzip(&windows), windows];
    for file in texts.into_iter().map(String::into_bytes).chain(encoded) {
        let table = read(&file);
        let shown = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        assert_eq!(table.digest(), read(CLEAN).digest(), "{}\n{}", shown(&file), shown(&written(&table, Format::Csv)));
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn cells_are_read_as_they_were_meant() {
    let cases = [
        ("1|NA|n/a|?|null|-|.|#N/A|NaN|2", "integer: 1|~|~|~|~|~|~|~|~|2"),
        ("NA|DE|None", "category: NA|DE|None"),
        ("None|None", "category: None|None"),
        ("5%|12.5%", "number: 0.05|0.125"),
        ("\"1,234\"|950", "integer: 1234|950"),
        ("\"1,5\"|2", "number: 1.5|2"),
        ("39.1 mm|40 mm", "number: 39.1|40"),
        ("36 months|60 months", "category: 36 months|60 months"),
        ("inf|sup", "category: inf|sup"),
        ("inf|-inf|1", "number: inf|-inf|1"),
        ("9007199254740993|1", "integer: 9007199254740993|1"),
        ("12345678901234567890|1", "category: 12345678901234567890|1"),
        ("1|007|12", "category: 1|007|12"),
        ("0|1|2|3+|0|3+|1|3+", "category: 0|1|2|3+|0|3+|1|3+"),
        ("5\" nail|\"Bob\" Smith", "category: 5\" nail|\"Bob\" Smith"),
        ("01/02/2024|03/04/2024", "text: 01/02/2024|03/04/2024"),
        ("10.0.0.1|192.168.100.200", "category: 10.0.0.1|192.168.100.200"),
    ];
    for (fields, expected) in cases {
        assert_eq!(spell(&read(column(fields)), "x"), expected);
    }
}

#[test]
fn a_marker_that_may_be_a_category_is_never_lost_silently() {
    let (table, notes) = read_with("country,age\nNA,1\nDE,\n", &Options::default()).unwrap();
    assert_eq!(spell(&table, "country"), "category: NA|DE");
    assert!(notes.contains("`country`: `NA` is kept as a category"), "{notes}");

    let both = "country,age\nNA,1\nDE,NA\n";
    let (table, notes) = read_with(both, &Options::default()).unwrap();
    assert_eq!(spell(&table, "country"), "category: ~|DE");
    assert!(notes.contains("`country`: `NA` is read as missing"), "{notes}");
    let none = Options { missing: Some(Missing::Everywhere(Vec::new())), ..Options::default() };
    assert_eq!(spell(&read_with(both, &none).unwrap().0, "country"), "category: NA|DE");

    let from_r = read("\"\",\"country\",\"age\"\n\"1\",\"NA\",NA\n\"2\",NA,3\n");
    assert_eq!(spell(&from_r, "country"), "category: NA|~");
    assert_eq!(from_r.columns()[0].role, Some(Role::Aside));
}

#[test]
fn a_class_in_two_spellings_is_not_two_classes() {
    let mut options = Options { target: Some("x".into()), ..Options::default() };
    let error = read_with(column("yes|no|Yes."), &options).unwrap_err().to_string();
    assert!(error.contains("line 4, column `x`: `Yes.` is nearly the class `yes`"), "{error}");
    options.types.insert("x".into(), Type::Category);
    assert!(read_with(column("yes|no|Yes."), &options).unwrap().1.contains("kept apart"));
}

#[test]
fn bad_files_are_refused_by_place_and_cause() {
    refuses("a,b\n1,\"x\ny\"\n\n2,x\nten,x\n", &["line 6, column `a`: `ten` is not a number", "missing: [\"ten\"]"]);
    refuses(column("1.5|2.25|\"3,5\""), &["line 4", "`3,5`", "decimal"]);
    refuses(column("$1|€2"), &["line 3", "another unit"]);
    refuses("a;b\n1.234;x\n5;y\n", &["line 2", "`1.234` is ambiguous", "decimal: comma"]);
    refuses("a,b,a\n1,2,3\n", &["line 1", "duplicate", "columns 1 and 3", "`a`"]);
    refuses("a,b,c\n1,2,3\n4,5\n", &["line 3", "2 cells", "3 columns"]);
    refuses("a,b\n1,2,3\n4,5,6\n", &["line 2", "3 cells", "2 columns"]);
    refuses("a,b\n1,x\n2,\"y\n3,z\n", &["line 3", "never closed"]);
    refuses("a,b\n1,\"x\n2,\"y\n", &["line 2", "a later row"]);
    refuses("5.1,3.5,setosa\n4.9,3,setosa\n", &["line 1 looks like data", "header: 0"]);
    refuses("", &["empty"]);
    refuses("a\0,\0b\0\n\0", &["encoding: utf-16le"]);
    refuses(&gzip(CLEAN.as_bytes())[..100], &["gzip", "cut short"]);
    refuses("PK\x03\x04 and no more", &["not a readable Excel file"]);
    refuses("PAR1\x15 and no more", &["not a readable Parquet file"]);
}

#[test]
fn headers_that_look_odd_are_still_headers() {
    for (text, names) in [
        ("country,2019,2020\nDE,1,2\n", "country|2019|2020"),
        ("0,1,class\n5.5,2,a\n", "0|1|class"),
        ("#id,x\n1,2\n", "#id|x"),
        ("a,,c\n1,2,3\n", "a|column_2|c"),
        ("a,,c\nx,y,z\nx,y,z\n", "a|column_2|c"),
        ("full name\nAnn Lee\nBo Wu\n", "full name"),
        ("x y\n1 2\n3  4\n", "x|y"),
        ("Exported,today\n\na,b,c\n1,2,3\n4,5,6\n", "a|b|c"),
        ("a,b\n", "a|b"),
    ] {
        assert_eq!(read(text).names().collect::<Vec<_>>().join("|"), names, "{text}");
    }
}

#[test]
fn options_decide_what_the_file_does_not() {
    let typed = |fields: &str, wanted: Type| {
        let options = Options { types: [("x".to_owned(), wanted)].into(), ..Options::default() };
        read_with(column(fields), &options).map(|(table, _)| table).map_err(|error| error.to_string())
    };
    let levels = |table: Table| table.columns()[0].values.as_categories().1.join("|");
    assert_eq!(levels(typed("10|9|10", Type::Category).unwrap()), "9|10");
    assert_eq!(
        levels(typed("hi|lo", Type::Levels(vec!["lo".into(), "mid".into(), "hi".into()])).unwrap()),
        "lo|mid|hi"
    );
    assert_eq!(spell(&typed("007|8", Type::Number).unwrap(), "x"), "integer: 7|8");
    assert_eq!(spell(&typed("1970-01-03 12:00|", Type::Number).unwrap(), "x"), "number: 2.5|~");
    assert_eq!(spell(&typed("Yes|n|0", Type::Boolean).unwrap(), "x"), "boolean: true|false|false");
    assert_eq!(spell(&typed("1.50|2", Type::Text).unwrap(), "x"), "text: 1.50|2");
    assert!(typed("1|1.5", Type::Integer).unwrap_err().contains("line 3, column `x`: `1.5` is not a whole number"));
    assert!(typed("01/02/2024", Type::Date).unwrap_err().contains("dates: day_first"));

    let options = Options {
        header: Some(0),
        decimal: Some(Decimal::Comma),
        dates: Some(DateOrder::MonthFirst),
        ignore: vec!["column_4".into()],
        missing: Some(Missing::ByColumn([("column_1".into(), vec!["-999".into(), "lost".into()])].into())),
        ..Options::default()
    };
    let table = read_with("1.234;01/02/2024;-999;1\n-999,0;;1;x\nlost;;2;3\n", &options).unwrap().0;
    let columns: Vec<String> = table.names().map(|name| spell(&table, name)).collect();
    assert_eq!(columns, ["integer: 1234|~|~", "text: 2024-01-02|~|~", "integer: -999|1|2"]);
}

#[test]
fn what_we_write_as_csv_reads_back() {
    let texts = [
        "=1+1",
        "'=1+1",
        "''@x",
        "'tis",
        "+",
        "-5",
        "-a",
        " padded ",
        "<script>",
        "50%_a&b",
        "a,\"b\"\n",
        "a;b",
        "NA",
        "None",
        "?",
        "NULL",
        "12",
        "true",
        "#1",
        "u\u{308}",
        "\t=cmd",
    ];
    let mut random = JavaRandom::new(1);
    for _ in 0..500 {
        let (rows, mut names) = (2 + random.below(6), texts.to_vec());

        random.shuffle(&mut names);
        let columns = names.iter().take(1 + random.below(3)).map(|name| match random.below(2) {
            0 => Column::numbers(*name, (0..rows).map(|_| [f64::NAN, -random.unit(), 1e300][random.below(3)])),
            _ => {
                Column::texts(*name, (0..rows).map(|row| if row == 1 { "x" } else { texts[random.below(texts.len())] }))
            }
        });
        let table = Table::new(columns.collect()).unwrap();
        let json = |table: &Table| String::from_utf8(written(table, Format::Json)).unwrap();
        let text = String::from_utf8(written(&table, Format::Csv)).unwrap();
        let back = read::read_bytes(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_eq!(json(&back), json(&table), "{text}");

        let mut plain = Vec::new();
        table::write_plain_csv(&table, &mut plain).unwrap();
        let like: Vec<&Column> = table.columns().iter().collect();
        assert_eq!(json(&read::read_plain_csv(&plain, &like).unwrap()), json(&table), "{text}");
    }
}

#[test]
fn a_file_of_many_blocks_reads_as_a_small_one_does() {
    // The bare quotes make blocks end inside quoted cells, and the last rows change two columns' types.
    const ROWS: usize = 110_000;
    let notes = ["5\" nail", "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\nm\nn\no,p"];
    let mut text = "n,note,code,id\r\n".to_owned();
    for row in 0..ROWS {
        let note = if row % 1000 == 0 { notes[0].to_owned() } else { format!("\"{}\"", notes[1]) };
        text += &format!("{row}.5,{note},{},r{row}\r\n", if row + 1 == ROWS { "007" } else { "7" });
    }
    let table = read(&text);
    assert_eq!(table.rows(), ROWS);
    for row in 0..ROWS {
        let cells: Vec<Cell> = table.columns().iter().map(|column| column.cell(row)).collect();
        let (note, code) = (notes[usize::from(row % 1000 > 0)], if row + 1 == ROWS { "007" } else { "7" });
        assert_eq!(
            cells,
            [Cell::Number(row as f64 + 0.5), Cell::Text(note), Cell::Text(code), Cell::Text(&format!("r{row}"))]
        );
    }
    assert_eq!(table.columns()[3].role, Some(Role::Aside));
    refuses(text.clone() + "oops,x,7,r\n", &[&format!("line {}, column `n`", text.lines().count() + 1)]);
}

#[test]
fn garbled_files_never_panic() {
    let seeds = [CLEAN, crate::arff::EVERYTHING];
    let pieces =
        [",", ";", "\"", "'", "\n", "\r", " ", "{", "}", "\\", "%", "é", "0", "-", ".", "?", "/", ":", "@data"];
    let mut random = JavaRandom::new(1);
    for round in 0..2000 {
        let mut text = seeds[round % 2].to_owned();
        for _ in 0..1 + random.below(4) {
            let start = text.floor_char_boundary(random.below(text.len()));
            let longest = if random.below(10) == 0 { 400 } else { 3 };
            let end = text.floor_char_boundary(start + random.below(longest));
            text.replace_range(start..end, pieces[random.below(pieces.len())]);
        }
        if let Ok(table) = read::read_bytes(text.as_bytes()) {
            assert_eq!(table::parquet::read(written(&table, Format::Parquet).into()).unwrap().digest(), table.digest());
        }
    }
}
