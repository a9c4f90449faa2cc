//! An archive's description as a Workflow Run RO-Crate: <https://w3id.org/ro/wfrun/workflow/0.5>.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Contents, MANIFEST, METADATA, Member, Purpose};
use crate::workflow::Workflow;

const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
const WORKFLOW_CRATE: &str = "https://w3id.org/workflowhub/workflow-ro-crate/1.0";
const PROFILES: [(&str, &str, &str); 3] = [
    ("https://w3id.org/ro/wfrun/process/0.5", "Process Run Crate", "0.5"),
    ("https://w3id.org/ro/wfrun/workflow/0.5", "Workflow Run Crate", "0.5"),
    (WORKFLOW_CRATE, "Workflow RO-Crate", "1.0"),
];

pub fn describe(workflow: &Workflow, contents: &Contents) -> Value {
    let links = |purposes: &[Purpose]| -> Vec<Value> {
        purposes.iter().flat_map(|&purpose| contents.with_purpose(purpose)).map(|member| link(&id(member))).collect()
    };
    let main = links(&[Purpose::Workflow]).pop();
    let parts: Vec<Value> = contents.members.iter().map(|member| link(&id(member))).chain([link(MANIFEST)]).collect();
    let mut graph = vec![
        json!({
            "@id": METADATA,
            "@type": "CreativeWork",
            "about": link("./"),
            "conformsTo": [link("https://w3id.org/ro/crate/1.1"), link(WORKFLOW_CRATE)],
        }),
        json!({
            "@id": "./",
            "@type": "Dataset",
            "name": workflow.name,
            "description": workflow.description.as_deref().unwrap_or("A labbook study"),
            "datePublished": date(),
            "license": "notspecified",
            "conformsTo": PROFILES.map(|(profile, ..)| link(profile)),
            "mainEntity": main,
            "mentions": link("#run"),
            "hasPart": parts,
        }),
        json!({
            "@id": "#run",
            "@type": "CreateAction",
            "name": format!("The run of {} that its lock records", workflow.name),
            "actionStatus": link("http://schema.org/CompletedActionStatus"),
            "instrument": main,
            "object": links(&[Purpose::Data, Purpose::Script]),
            "result": links(&[Purpose::Result, Purpose::Lock]),
        }),
        json!({"@id": "#labbook", "@type": "ComputerLanguage", "name": "labbook", "version": env!("CARGO_PKG_VERSION")}),
        json!({"@id": MANIFEST, "@type": "File", "name": MANIFEST, "encodingFormat": "application/json"}),
    ];
    graph.extend(
        PROFILES
            .map(|(id, name, version)| json!({"@id": id, "@type": "CreativeWork", "name": name, "version": version})),
    );
    graph.extend(contents.members.iter().map(|member| {
        let mut file =
            json!({"@id": id(member), "@type": "File", "name": member.name, "contentSize": member.bytes.to_string()});
        if member.purpose == Purpose::Workflow {
            file["@type"] = json!(["File", "SoftwareSourceCode", "ComputationalWorkflow"]);
            file["programmingLanguage"] = link("#labbook");
        }
        file
    }));
    let context = ["https://w3id.org/ro/crate/1.1/context", "https://w3id.org/ro/terms/workflow-run/context"];
    json!({"@context": context, "@graph": graph})
}

fn id(member: &Member) -> String {
    utf8_percent_encode(&member.name, IN_PATH).to_string()
}

fn link(id: &str) -> Value {
    json!({"@id": id})
}

/// A crate must have a date, and the clock's would make every archive different.
fn date() -> String {
    let given = std::env::var("SOURCE_DATE_EPOCH").ok().and_then(|seconds| seconds.parse().ok());
    let given = given.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    given.map_or_else(|| "1980-01-01".into(), |time| time.to_string())
}
