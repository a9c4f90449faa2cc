//! Adds a kind of stage and runs a workflow that uses it: `cargo run --example own_kind`.

use labbook::{Column, Diagnostic, Kind, Outputs, Port, Ports, Stage, Study, Task};

/// Multiplies one column by a factor.
#[derive(Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Scale {
    /// The column to multiply.
    column: String,
    factor: f64,
}

impl Stage for Scale {
    fn ports(&self) -> Ports {
        Ports::new([Port::new("data", "Any table.")], [Port::new("data", "The table, with the column multiplied.")])
    }

    fn run(&self, task: &Task) -> Result<Outputs, Diagnostic> {
        let table = task.table("data")?;
        let numbers = table.column(&self.column)?.values.as_numbers();
        let numbers = numbers.ok_or_else(|| Diagnostic::usage("the column is not numeric").about(&self.column))?;
        let scaled = Column::numbers(&self.column, numbers.iter().map(|number| number * self.factor));
        let columns = table.columns().iter().map(|column| if column.name == self.column { &scaled } else { column });
        Ok(Outputs::new().with("data", table.with_columns(columns.cloned().collect())?))
    }
}

const WORKFLOW: &str = "
stages:
  data:   {run: read, with: {path: lengths.csv}}
  scaled: {run: scale, from: data, with: {column: metres}, matrix: {factor: [100, 1000]}}
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("lengths.csv"), "metres\n1.5\n2\n")?;
    std::fs::write(folder.path().join("study.yaml"), WORKFLOW)?;
    let study = || Study::new(folder.path().join("study.yaml")).kind(Kind::of::<Scale>("scale"));

    let run = study().run()?;
    let scaled = run.table("scaled")?.column("metres")?.values.as_numbers();
    assert_eq!(scaled.as_deref(), Some(&[150.0, 200.0, 1500.0, 2000.0][..]));
    assert_eq!((run.counts().ran, study().run()?.counts().ran), (3, 0));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
