//! ARFF, read and written.

use labbook::table::{Format, Role};

use crate::reading::{read, refuses, spell};
use crate::tables::written;

pub const EVERYTHING: &str = r#"% a comment with a ' in it
@RELATION 'every thing'

@attribute 'the size' INTEGER [0,9] % a comment
@Attribute "weight"	real
@attribute note string
@attribute seen date "dd/MM/yyyy HH:mm"
@attribute made date
@attribute mark{'?', 'it\'s', "a,b\n", '50\%', A, a }
@attribute class
    { yes, no,
      unused }
@data
1,2.5,'two words',"31/01/2024 09:30",2024-02-01T00:00:00,'?',yes,
% another comment

2 -1e3 plain ? ? 'it\'s' no % and another
?,?,?,?,?,?,?,{1}
{0 4, 2 '\101\tb', 5 a, 6 no}
{1 ?, 5 "a,b\n"}
{}
"#;

#[test]
fn every_feature_is_read() {
    let table = read(EVERYTHING);
    let expected = [
        ("the size", "number: 1|2|~|4|0|0"),
        ("weight", "number: 2.5|-1000|~|0|~|0"),
        ("note", "text: two words|plain|~|A\tb||"),
        ("seen", "text: 2024-01-31T09:30:00|~|~|1970-01-01|1970-01-01|1970-01-01"),
        ("made", "text: 2024-02-01|~|~|1970-01-01|1970-01-01|1970-01-01"),
        ("mark", "category: ?|it's|~|a|a,b\n|?"),
        ("class", "category: yes|no|~|no|yes|yes"),
    ];
    for (name, cells) in expected {
        assert_eq!(spell(&table, name), cells);
    }
    assert_eq!(table.with_role(Role::Target).unwrap().name, "class");
    assert_eq!(table.classes().unwrap().1.join("|"), "yes|no|unused");
    assert_eq!(read(EVERYTHING.replace('\n', "\r\n")).digest(), table.digest());
    assert_eq!(read(written(&table, Format::Arff)).digest(), table.digest());
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let file =
        |rows: &str| format!("@relation r\n@attribute x numeric\n@attribute c {{yes,no}}\n@data\n1,yes\n{rows}\n");
    refuses(file("2,no,{3}"), &["line 6", "row weights"]);
    refuses(file("{0 2},{0.5}"), &["line 6", "row weights"]);
    refuses(file("2,Yes"), &["line 6", "`Yes` in column `c`", "did you mean `yes`"]);
    refuses(file("two,no"), &["line 6", "`two` in column `x` is not a number"]);
    refuses(file("2"), &["line 6", "1 value", "2 attributes"]);
    refuses(file("2,no,3"), &["line 6", "end after 2 values"]);
    refuses(file("{1 no, 0 2}"), &["line 6", "rise"]);
    refuses(file("2,'no"), &["line 6", "not closed"]);
    refuses("@relation r\n@attribute bag relational\n", &["line 2", "`bag` is a relational attribute"]);
    refuses("@relation r\n@attribute a {x,x}\n", &["line 2", "`x` twice"]);
    refuses("@relation r\n@attribute a real\n@attribute a real\n", &["line 3", "duplicate"]);
    refuses("@relation r\n@attribute a real\n", &["`@data`", "the end of the file"]);
}
