//! The fuzzer's targets, on sound input and on a seeded share of mutations.

#[path = "../../fuzz/src/targets.rs"]
mod targets;

use labbook::methods::random::JavaRandom;

use crate::support::{Project, repository};

#[test]
fn each_parser_takes_sound_input_and_survives_damage() {
    let project = Project::new("stages: {data: {run: read, with: {path: a.csv}}}");
    project.write("a.csv", "x,y\n1.5,a\n2,\"b,c\"\n").run();
    project.labbook(&["pack", "study.yaml"]).succeeds();
    let record = format!(r#"{{"outputs":[{{"port":"data","labels":["1",null],"digest":"{:064}"}}]}}"#, 0);
    let arff = "@relation r\n@attribute x numeric\n@attribute 'y z' {a,'b c'}\n@data\n1.5,a\n?,'b c'\n{0 2}\n";
    let read = |path| std::fs::read(path).unwrap();
    let samples = [
        arff.into(),
        read(project.path("a.csv")),
        read(repository("workflows/selection-bias.yaml")),
        read(project.path("study.lock")),
        record.into(),
        read(project.path("study.zip")),
    ];
    let mut random = JavaRandom::new(1);
    for ((name, target), sample) in targets::ALL.into_iter().zip(samples) {
        assert!(target(&sample), "{name}");
        let mut mutate = || {
            let mut bytes: Vec<u8> = sample.clone();
            let (at, from) = (random.below(bytes.len()), random.below(bytes.len()));
            match random.below(4) {
                0 => bytes.truncate(at),
                1 => bytes[at] = random.below(256) as u8,
                2 => bytes[at] = bytes[from],
                _ => drop(bytes.splice(at..at, sample[from..].iter().copied().take(9))),
            }
            bytes
        };
        assert!((0..300).filter(|_| !target(&mutate())).count() > 0, "{name} refused nothing");
    }
}
