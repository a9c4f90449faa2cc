# Ranks the numeric predictors by the Kruskal-Wallis statistic.

given <- function(name) file.path(Sys.getenv("LABBOOK_IN"), name)
top <- jsonlite::fromJSON(given("params.json"))$top
columns <- jsonlite::fromJSON(given("columns.json"))$data
if (is.null(columns$target)) stop("the table has no target")

data <- read.csv(given("data.csv"), check.names = FALSE, na.strings = "", colClasses = "character", encoding = "UTF-8")
if ("_held_out" %in% names(data)) data <- data[!as.logical(data[["_held_out"]]), ]

statistic <- function(name) {
  rows <- na.omit(data.frame(value = as.numeric(data[[name]]), class = data[[columns$target]]))
  if (length(unique(rows$class)) < 2 || length(unique(rows$value)) < 2) return(0)
  kruskal.test(rows$value, factor(rows$class))$statistic
}
numeric <- as.character(columns$numeric)
# The last bits depend on the processor, and would otherwise reach the lock.
statistics <- round(vapply(numeric, statistic, 0, USE.NAMES = FALSE), 6)

ranking <- data.frame(column = numeric, statistic = statistics, selected = rank(-statistics, ties.method = "first") <= top)
write.csv(ranking, file.path(Sys.getenv("LABBOOK_OUT"), "columns.csv"), row.names = FALSE, fileEncoding = "UTF-8")
