//! The `command` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::exchange::Format;
use super::program::{Program, Timeout, check_outputs, output_port};
use crate::base::Diagnostic;
use crate::stages::{Kind, Port, Ports};

/// Runs any program as a cached stage. The program finds `<input>.parquet` (or `.csv`), `params.json` and
/// `columns.json` in the folder `$LABBOOK_IN`, and writes each output to the folder `$LABBOOK_OUT`. Roles return by
/// column name; the columns `_row` and `_held_out` carry the marks of the rows.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Command {
    /// The program and its arguments. No shell reads them. It runs in the workflow's folder.
    argv: Vec<String>,
    /// Files and folders whose change must rerun it, beside the files that `argv` names.
    files: Vec<String>,
    /// What the program finds in `params.json`. A matrix axis that names no other parameter lands here.
    params: Map<String, Value>,
    /// What it writes: `name` for a table, or `name.extension` for a file such as a figure.
    outputs: Vec<String>,
    /// How the tables are handed over.
    format: Format,
    /// A column of the outputs that becomes their target.
    target: Option<String>,
    /// A program and its arguments that print the versions of the libraries. Another answer reruns the stage.
    probe: Vec<String>,
    /// How long one task may take: seconds, or a time such as `10m`.
    timeout: Option<Timeout>,
    /// False if its outputs differ from run to run, so that `verify` cannot check them.
    deterministic: bool,
    /// True if its outputs depend on the target, so that scoring on the same rows is refused as a leak.
    learns_from_target: bool,
}

impl Default for Command {
    fn default() -> Self {
        Self {
            argv: Vec::new(),
            files: Vec::new(),
            params: Map::new(),
            outputs: vec!["data".into()],
            format: Format::default(),
            target: None,
            probe: Vec::new(),
            timeout: None,
            deterministic: true,
            learns_from_target: false,
        }
    }
}

impl Command {
    pub fn kind() -> Kind {
        Kind {
            name: "command".into(),
            configure: Box::new(|parameters, project| {
                let mut program = parameters.parse::<Self>()?.program()?;
                let key = program.settle(project)?;
                Ok((Box::new(program), key))
            }),
            schema: Box::new(|| schemars::schema_for!(Self)),
            open_parameter: Some("params"),
            example: Box::new(|| Box::new(Self::default().program().unwrap_or_default())),
        }
    }

    fn program(self) -> Result<Program, Diagnostic> {
        let Self { argv, files, params, outputs, format, target, probe, timeout, deterministic, learns_from_target } =
            self;
        let outputs = outputs.iter().map(|name| output_port(name, "Or those that `outputs` names."));
        let inputs = [Port::new("data", "A table, or a file that another script made.").optional()];
        let ports = Ports { any_inputs: true, ..Ports::new(inputs, outputs.collect::<Result<Vec<_>, _>>()?) };
        check_outputs(&ports.outputs)?;
        let varies = !deterministic;
        Ok(Program {
            argv,
            files,
            params,
            ports,
            format,
            target,
            home: None,
            probe,
            timeout,
            varies,
            learns_from_target,
        })
    }
}
