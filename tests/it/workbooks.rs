//! Excel workbooks.

use std::io::{Cursor, Write};

use labbook::table::read::Options;

use crate::reading::{read, read_with, refuses, spell};

/// A workbook of named sheets, each given as the XML inside its `worksheet`. Style 1 is a date.
fn workbook(sheets: &[(&str, String)]) -> Vec<u8> {
    const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let numbered = || (1..).zip(sheets);
    let listed: String = numbered().map(|(n, (name, _))| format!(r#"<sheet name="{name}" r:id="r{n}"/>"#)).collect();
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{OFFICE}/{kind}" Target="{target}"/>"#)
    };
    let links: String =
        numbered().map(|(n, _)| link(&format!("r{n}"), "worksheet", &format!("worksheets/{n}.xml"))).collect();
    let styles = r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#;
    let mut parts = vec![
        (
            "_rels/.rels".to_owned(),
            format!("<Relationships>{}</Relationships>", link("r", "officeDocument", "xl/workbook.xml")),
        ),
        ("xl/workbook.xml".to_owned(), format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{listed}</sheets></workbook>"#)),
        ("xl/_rels/workbook.xml.rels".to_owned(), format!("<Relationships>{links}</Relationships>")),
        ("xl/styles.xml".to_owned(), styles.to_owned()),
    ];
    parts.extend(
        numbered().map(|(n, (_, xml))| (format!("xl/worksheets/{n}.xml"), format!("<worksheet>{xml}</worksheet>"))),
    );
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(xml.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Rows from B2 on, with cells between `|`. `@` marks a date's serial number and `=` a formula without a value.
fn sheet(rows: &[&str]) -> String {
    let row = |(cells, row): (&&str, usize)| {
        let cell = |(text, column): (&str, char)| match text.split_at_checked(1) {
            None => String::new(),
            Some(("@", serial)) => format!(r#"<c r="{column}{row}" s="1"><v>{serial}</v></c>"#),
            Some(("=", formula)) => format!(r#"<c r="{column}{row}"><f>{formula}</f><v/></c>"#),
            _ if text.parse::<f64>().is_ok() && text != "007" => format!(r#"<c r="{column}{row}"><v>{text}</v></c>"#),
            _ => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        };
        format!(r#"<row r="{row}">{}</row>"#, cells.split('|').zip('B'..).map(cell).collect::<String>())
    };
    format!("<sheetData>{}</sheetData>", rows.iter().zip(2..).map(row).collect::<String>())
}

#[test]
fn a_sheet_gives_the_table_that_its_csv_does() {
    let rows = ["Survey", "", "id|site|when|x", "007|a, b|@45322|1.125", "8||@45323.5|2,5", "9|c||NA"];
    let data = sheet(&rows) + r#"<mergeCells><mergeCell ref="C5:C6"/></mergeCells>"#;
    let file = workbook(&[("Cover", sheet(&["Results of 2024"])), ("Data", data), ("More", sheet(&["y|z", "1|2"]))]);
    let (table, notes) = read_with(&file, &Options::default()).unwrap();
    let csv = "id,site,when,x\n007,\"a, b\",2024-01-31,1.125\n8,\"a, b\",2024-02-01 12:00,2.5\n9,c,,\n";
    assert_eq!(table.digest(), read(csv).digest(), "{table:?}");
    assert!(notes.contains("read the sheet `Data`"), "{notes}");

    let named = |sheet: &str| read_with(&file, &Options { sheet: Some(sheet.into()), ..Options::default() });
    assert_eq!(spell(&named("More").unwrap().0, "z"), "integer: 2");
    assert_eq!(spell(&named("3").unwrap().0, "z"), "integer: 2");
    assert!(named("Date").unwrap_err().to_string().contains("did you mean `Data`"));
}

#[test]
fn a_bad_sheet_is_refused_by_row() {
    let file = |rows: &[&str]| workbook(&[("Data", sheet(rows))]);
    refuses(file(&["x|note", "1|two\nlines", "", "2|a", "n.d.|b"]), &["row 6, column `x`: `n.d.` is not a number"]);
    refuses(file(&["x|y", "1|=B3*2"]), &["sheet `Data`", "row 3, column 3 has a formula but no value"]);
    refuses(file(&[]), &["the sheet is empty"]);

    let corners: String =
        (1..=10_000).map(|n| format!(r#"<row><c r="A{n}"><v>1</v></c><c r="XFD{n}"><v>1</v></c></row>"#)).collect();
    refuses(workbook(&[("Data", format!("<sheetData>{corners}</sheetData>"))]), &["expands", "limit"]);
}
