//! The HTML report, and figures as SVG.

use std::process::Command;

use crate::support::{Outcome, Project, files_below, repository};

const HOSTILE: [&str; 3] = ["<script>alert(1)</script>", "=1+1", "50%_a&b"];

/// A feature study in which columns, classes and labels all have hostile names.
fn hostile_study(read_options: &str, results: &str) -> Project {
    let project = Project::new(&format!(
        "description: '{0}'
stages:
  data: {{run: read, with: {{path: data.csv, target: class{read_options}}}}}
  folds: {{run: split, from: data, with: {{folds: 3}}}}
  picks: {{run: select, from: folds, matrix: {{how: {{'{0}': {{search: ranker}}, '{1}': {{search: greedy}}}}}}}}
  scores: {{run: classify, from: {{data: folds, columns: picks}}, matrix: {{classifier: [c45, majority]}}}}
  test: {{run: friedman, from: scores, over: how, with: {{blocks: classifier, maximize: accuracy}}}}
  front: {{run: pareto, from: scores, over: [how, classifier], with: {{maximize: accuracy, minimize: size}}}}
  common: {{run: frequency, from: picks, over: [how, fold]}}
results: [{results}]",
        HOSTILE[0], HOSTILE[2]
    ));
    let row = |n: usize| {
        format!("{},{},{},secret{},{}\n", n % 3 * 9 + n % 2, n % 3 * 5 + n % 4, n % 3, n % 2, HOSTILE[n % 3])
    };
    project.write("data.csv", format!("{},note,class\n{}", HOSTILE.join(","), (0..60).map(row).collect::<String>()));
    project
}

const FIGURES: [(&str, &str); 5] = [
    ("scores", "Accuracy"),
    ("scores.confusion", "Confusion matrices"),
    ("test", "Critical-difference diagram"),
    ("front", "Pareto plot"),
    ("common", "Column frequencies"),
];

fn report(project: &Project, workflow: &str) -> String {
    project.labbook(&["report", workflow, "--out", "report.html"]).succeeds();
    project.read("report.html")
}

#[test]
fn the_report_opens_with_findings_and_keeps_users_text_as_text() {
    let project = hostile_study("", "common, scores, test, front");
    assert!(report(&project, "study.yaml").contains("The lock does not record these results"));
    project.run();
    let page = report(&project, "study.yaml");
    assert_eq!(page, report(&project, "study.yaml"));
    let parts = ["findings", "workflow", "figures", "tables", "provenance"]
        .map(|id| page.find(&format!("id=\"{id}\"")).unwrap());
    assert!(parts.is_sorted() && page.contains("labbook verify study.yaml") && !page.contains("does not record"));
    assert!(
        page.contains("no pair can be told apart")
            && page.contains("Accuracy")
            && page.contains("c45 1.000 and majority")
    );

    let is_text = |markup: &str| {
        !markup.contains("<script>alert") && !markup.contains("a&b") && markup.contains("&lt;script&gt;alert")
    };
    assert!(is_text(&page) && page.contains("50%_a&amp;b"));
    for (output, title) in FIGURES {
        let svg = project.labbook(&["show", "study.yaml", output, "--format", "svg"]).succeeds().stdout;
        assert!(
            svg.starts_with("<svg xmlns") && svg.contains(&format!("<title>{title}</title>")) && page.contains(title),
            "{output}"
        );
        assert!(is_text(&svg) && !svg.contains("NaN"), "{output}");
    }
    project.labbook(&["show", "study.yaml", "data", "--format", "svg"]).exits(2, &["has no figure", "`friedman`"]);
}

#[test]
fn of_private_data_the_report_holds_only_the_results() {
    let public = report(&hostile_study("", "scores"), "study.yaml");
    let private = report(&hostile_study(", private: true", "scores"), "study.yaml");
    for derived in ["=1+1", "Confusion matrices", "Column frequencies", "60 rows"] {
        assert!(public.contains(derived) && !private.contains(derived), "{derived}");
    }
    assert!(private.contains("<title>Accuracy</title>") && !private.contains("secret"));
}

#[test]
fn a_scripts_picture_is_shown_as_an_image() {
    let project = Project::new(
        "stages: {plot: {run: command, with: {outputs: [plot.svg], argv: [sh, -c, 'printf \"<svg/>\" > $LABBOOK_OUT/plot.svg']}}}",
    );
    project.labbook(&["report", "study.yaml"]).exits(1, &["has not been computed"]);
    project.run();
    assert!(report(&project, "study.yaml").contains(r#"src="data:image/svg+xml;base64,PHN2Zy8+""#));
}

#[test]
fn the_report_replaces_only_a_report() {
    let project = hostile_study("", "scores");
    project.write("study.html", "<p>my page").labbook(&["report", "study.yaml"]).exits(2, &["not a labbook report"]);
    assert_eq!(project.read("study.html"), "<p>my page");
}

/// Loads a page, sorts a table by a numeric column, and prints what went wrong, then the column.
const BROWSE: &str = r#"
import shutil, sys
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"]).new_page()
    page.on("console", lambda message: print("console:", message.text))
    page.on("pageerror", lambda error: print("error:", error))
    page.on("request", lambda request: request.url == sys.argv[1] or print("request:", request.url))
    page.on("dialog", lambda dialog: (print("dialog:", dialog.message), dialog.dismiss()))
    page.goto(sys.argv[1])
    heading = page.locator(".sortable:has(tbody tr + tr) th.number").first
    heading.click()
    heading.click()
    values = heading.evaluate("h => [...h.closest('table').tBodies[0].rows].map(row => row.cells[h.cellIndex].textContent)")
    values = [float(value) for value in values if value]
    overflow = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    print("sorted" if len(values) > 1 and values == sorted(values, reverse=True) and not overflow else (values, overflow))
"#;

#[test]
#[ignore = "needs Chromium and Playwright"]
fn reports_load_in_a_browser_without_errors_or_requests() {
    let project = hostile_study("", "common, scores");
    for file in files_below(&repository("workflows/data")) {
        project.copy(&format!("data/{}", file.file_name().unwrap().display()), file);
    }
    let studies = [
        ("study.yaml", &["Pareto plot"][..]),
        ("feature-study.yaml", &FIGURES.map(|(_, title)| title)),
        ("nps-study.yaml", &["NPS by client", "Dendrogram and pools", "Advice"]),
    ];
    for (workflow, figures) in studies {
        if workflow != "study.yaml" {
            project.copy(workflow, repository("workflows").join(workflow));
        }
        let page = report(&project, workflow);
        figures.iter().for_each(|title| assert!(page.contains(&format!("<title>{title}</title>")), "{title}"));
        let address = format!("file://{}", project.path("report.html").display());
        assert_eq!(Outcome::of(Command::new("python3").args(["-c", BROWSE, &address])).succeeds().stdout, "sorted\n");
    }
}
