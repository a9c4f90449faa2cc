//! The shipped plugins and the guide, with real Python and R.

use crate::support::{Project, files_below, repository};

/// A project with the repository's plugins and the stage `data`, which reads one of its tables.
fn with_shipped_plugins(table: &str, target: &str, stage: &str) -> Project {
    let read = format!("{{run: read, with: {{path: data.csv, target: {target}}}}}");
    let project = Project::new(&format!("stages:\n  data: {read}\n  own: {stage}\n"));
    copy_folder(&project, "plugins");
    project.copy("data.csv", repository("workflows/data").join(table));
    project
}

fn copy_folder(project: &Project, folder: &str) {
    for file in files_below(&repository(folder)) {
        project.copy(file.strip_prefix(repository("")).unwrap().to_str().unwrap(), &file);
    }
}

fn numbers(project: &Project, output: &str, column: &str) -> Vec<f64> {
    project.show(output).iter().map(|row| row[column].as_f64().unwrap()).collect()
}

#[test]
#[ignore = "needs Python with scikit-learn, and R with jsonlite"]
fn the_workflow_with_own_code_gives_its_lock() {
    let project = Project::empty();
    ["plugins", "workflows"].into_iter().for_each(|folder| copy_folder(&project, folder));
    let lock = project.read("workflows/own-code.lock");
    project.labbook(&["run", "workflows/own-code.yaml"]).succeeds();
    assert_eq!(project.read("workflows/own-code.lock"), lock);
}

#[test]
#[ignore = "needs Python with scikit-learn"]
fn every_scikit_learn_model_copes_with_gaps_and_categories() {
    let models = ["logistic", "knn", "naive_bayes", "random_forest", "gradient_boosting"];
    let models = models.map(|model| format!("{{sklearn: {{model: {model}, trees: 10}}}}")).join(", ");
    let stage = format!("{{run: classify, from: data, with: {{folds: 2}}, matrix: {{classifier: [{models}]}}}}");
    let project = with_shipped_plugins("penguins.csv", "species", &stage);
    project.run();
    // The largest class has 44% of the rows.
    let accuracies = numbers(&project, "own", "accuracy");
    assert!(accuracies.len() == 5 && accuracies.iter().all(|&accuracy| accuracy > 0.6), "{accuracies:?}");
}

#[test]
#[ignore = "needs Python with pandas"]
fn pca_agrees_with_scikit_learn() {
    let project = with_shipped_plugins("iris.csv", "class", "{run: pca, from: data}");
    project.run();
    assert_eq!(numbers(&project, "own.variance", "share"), [0.72962, 0.22851]);
}

#[test]
#[ignore = "needs R with jsonlite"]
fn kruskal_agrees_with_scipy() {
    let project = with_shipped_plugins("iris.csv", "class", "{run: kruskal, from: data, with: {top: 2}}");
    project.run();
    assert_eq!(numbers(&project, "own", "statistic"), [96.937436, 63.571146, 130.411049, 131.18538]);
    let selected: Vec<bool> = project.show("own").iter().map(|row| row["selected"] == true).collect();
    assert_eq!(selected, [false, false, true, true]);
}

#[test]
#[ignore = "needs Python with pandas"]
fn the_guides_first_plugin_runs_as_written() {
    let (guide, project) = (std::fs::read_to_string(repository("docs/plugins.md")).unwrap(), Project::empty());
    let blocks = guide.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1);
    for (name, block) in ["plugins/logarithm/plugin.yaml", "plugins/logarithm/main.py", "study.yaml"].iter().zip(blocks)
    {
        project.write(name, block);
    }
    project.write("flowers.csv", "petal_length,class\n1,a\n10,a\n100,b\n1000,b\n").run();
    assert_eq!(numbers(&project, "logged", "log_petal_length"), [0.0, 1.0, 2.0, 3.0]);
}
