//! Random edits to random workflows and their data: the incremental result is the one from scratch, and `status`
//! never calls fresh what then changes.

use labbook::methods::random::JavaRandom;

use super::published;
use crate::support::Project;

/// Each stage's alternatives. `@` stands for the nearest stage above that is present and passes the data on.
const PREPARING: [&[&str]; 4] = [
    &["{run: filter, from: @, with: {drop: [c]}}", "{run: filter, from: @, with: {where: {kind: [u, v]}}}"],
    &[
        "{run: split, from: @, with: {folds: 2}}",
        "{run: split, from: @, with: {folds: 3}}",
        "{run: split, from: @, with: {folds: 2, repeats: 2}}",
    ],
    &[
        "{run: impute, from: @}",
        "{run: impute, from: @, with: {numeric: median}}",
        "{run: impute, from: @, matrix: {numeric: [mean, median]}}",
    ],
    &["{run: filter, from: @}", "{run: discretize, from: @, with: {method: width, bins: 3}}"],
];
const EVALUATORS: [&str; 4] = ["[cfs]", "[cfs, consistency]", "[consistency, cfs]", "[wrapper, cfs]"];
const CLASSIFIERS: [&str; 4] = ["[c45]", "[majority, c45]", "[{c45: {min_leaf: 5}}, c45]", "[{forest: {trees: 3}}]"];
const SUMMARIES: [&str; 3] = [
    "{run: pareto, from: SCORES, over: [evaluator, classifier], with: {maximize: accuracy}}",
    "{run: collect, from: SCORES, with: {columns: [accuracy], average: [classifier]}}",
    "{run: collect, from: {a: SCORES, b: SCORES}, with: {columns: [rmse], spread: input}}",
];

/// A workflow and its data, as the numbers that choose among the alternatives.
#[derive(Clone)]
struct Design {
    genes: [usize; 12],
    cells: Vec<usize>,
}

impl Design {
    fn write(&self, project: &Project) {
        let [.., evaluators, classifiers, summary, seed, name, results, crlf, file] = self.genes;
        let (scores, file) = (["scores", "metrics"][name % 2], ["a.csv", "b.csv"][file % 2]);
        let mut text =
            format!("seed: {}\nstages:\n  data: {{run: read, with: {{path: {file}, target: class}}}}\n", seed % 2);
        let mut above = "data".to_owned();
        for (number, (options, gene)) in PREPARING.iter().zip(self.genes).enumerate() {
            if let Some(stage) = options.get(gene % (options.len() + 1)) {
                text += &format!("  step{number}: {}\n", stage.replace('@', &above));
                above = format!("step{number}");
            }
        }
        text += &format!(
            "  picks: {{run: select, from: {above}, matrix: {{evaluator: {}}}}}
  {scores}: {{run: classify, from: {{data: {above}, columns: picks}}, with: {{in_sample: true, folds: 3}}, matrix: {{classifier: {}}}}}
  summary: {}\n{}",
            EVALUATORS[evaluators % 4],
            CLASSIFIERS[classifiers % 4],
            SUMMARIES[summary % 3].replace("SCORES", scores),
            ["", "results: [summary, picks]\n", "results: [SCORES.predictions, data]\n"][results % 3].replace("SCORES", scores),
        );
        let mut csv = "a,b,c,kind,class\n".to_owned();
        for row in self.cells.chunks(5) {
            let (gap, class) = (["", "1", "2", "5"][row[1] % 4], ["no", "yes"][(row[0] % 10 + row[4] % 4) / 7]);
            csv += &format!("{},{gap},{},{},{class}\n", row[0] % 10, row[2] % 7, ["u", "v", "u", "w"][row[3] % 4]);
        }
        let line_end = ["\n", "\r\n"][crlf % 2];
        project.write("study.yaml", text.replace('\n', line_end)).write(file, csv.replace('\n', line_end));
    }
}

fn edit_at_random(seed: u64, edits: usize) {
    let mut random = JavaRandom::new(seed);
    let mut history = vec![Design {
        genes: [(); 12].map(|()| random.below(12)),
        cells: (0..200).map(|_| random.below(140)).collect(),
    }];
    let project = Project::empty();
    let mut before = Vec::new();
    for _ in 0..edits {
        let mut design = history[history.len() - 1].clone();
        match random.below(6) {
            0 => design = history[random.below(history.len())].clone(),
            1 => design.cells[random.below(200)] = random.below(140),
            _ => design.genes[random.below(12)] = random.below(12),
        }
        design.write(&project);
        history.push(design.clone());

        let status = project.labbook(&["status", "study.yaml", "--json"]).succeeds().json();
        let is_up_to_date = project.labbook(&["status", "study.yaml", "--check"]).code == Some(0);
        let ran = project.run();
        let scratch = Project::empty();
        design.write(&scratch);
        scratch.run();
        let (after, workflow) = (published(&project), project.read("study.yaml"));
        assert_eq!(after, published(&scratch), "{workflow}");
        assert_eq!(is_up_to_date, after == before, "{workflow}");
        for stage in ran.keys() {
            assert_ne!(status["stages"][stage]["state"].as_str().unwrap(), "cached", "{stage} in {workflow}");
        }
        before = after;
    }
}

#[test]
fn incremental_equals_from_scratch() {
    (0..3).for_each(|seed| edit_at_random(seed, 10));
}

#[test]
#[ignore = "takes minutes"]
fn long_incremental_equals_from_scratch() {
    (3..43).for_each(|seed| edit_at_random(seed, 25));
}
