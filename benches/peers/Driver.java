import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import weka.attributeSelection.BestFirst;
import weka.attributeSelection.CfsSubsetEval;
import weka.attributeSelection.InfoGainAttributeEval;
import weka.attributeSelection.Ranker;
import weka.attributeSelection.WrapperSubsetEval;
import weka.classifiers.Classifier;
import weka.classifiers.trees.J48;
import weka.classifiers.trees.RandomForest;
import weka.core.Attribute;
import weka.core.DenseInstance;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Version;

/**
 * Drives WEKA through its public API. Each input line is a request, with tabs between its words, and is answered by a
 * line of JSON. Times are this thread's alone, so compiling and collecting garbage cost WEKA nothing.
 */
public final class Driver {
    private static final Set<String> WARM = new HashSet<>();

    public static void main(String[] arguments) throws Exception {
        // WEKA warns at each fit of a forest on no columns.
        System.setErr(new PrintStream(OutputStream.nullOutputStream()));
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> System.out.println(error));
        var requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null; ) {
            String[] words = line.split("\t", -1);
            System.out.println(switch (words[0]) {
                case "version" -> '"' + Version.VERSION + '"';
                case "export" -> export(read(words[1]));
                case "best_first" -> bestFirst(words[1], words[2]);
                case "sample" -> sample(read(words[1]), words[2], words[3], Double.parseDouble(words[4]),
                        Arrays.copyOfRange(words, 5, words.length));
                case "cfs" -> cfs(words[1]);
                case "info_gain" -> infoGain(words[1]);
                default -> throw new IllegalArgumentException(words[0]);
            });
        }
    }

    private static String bestFirst(String path, String learner) throws Exception {
        warm(read(path), learner);
        double start = seconds();
        Instances data = read(path);
        Wrapper wrapper = new Wrapper(data, learner, "accuracy");
        int[] selected = new BestFirst().search(wrapper, data);
        return object("seconds", seconds() - start, "subsets", wrapper.subsets.size(),
                "selected", names(data, selected), "merit", wrapper.evaluateSubset(bits(Arrays.stream(selected))));
    }

    /** The merit of the first subset, and the mean time of as many others as fit in the budget. */
    private static String sample(Instances data, String learner, String metric, double budget, String[] subsets)
            throws Exception {
        warm(data, learner);
        Wrapper wrapper = new Wrapper(data, learner, metric);
        double merit = wrapper.evaluateSubset(bits(data, subsets[0]));
        double start = seconds();
        int count = 0;
        while (count + 1 < subsets.length && seconds() - start < budget) {
            wrapper.evaluateSubset(bits(data, subsets[++count]));
        }
        return object("merit", merit, "seconds", (seconds() - start) / count);
    }

    private static String cfs(String path) throws Exception {
        double start = seconds();
        Instances data = read(path);
        var evaluator = new CfsSubsetEval();
        evaluator.buildEvaluator(data);
        int[] selected = evaluator.postProcess(new BestFirst().search(evaluator, data));
        return object("seconds", seconds() - start, "selected", names(data, selected));
    }

    private static String infoGain(String path) throws Exception {
        double start = seconds();
        Instances data = read(path);
        var evaluator = new InfoGainAttributeEval();
        evaluator.buildEvaluator(data);
        int[] ranked = new Ranker().search(evaluator, data);
        double taken = seconds() - start;
        var scores = new ArrayList<Double>();
        for (int column : ranked) {
            scores.add(evaluator.evaluateAttribute(column));
        }
        return object("seconds", taken, "ranked", names(data, ranked), "scores", scores);
    }

    /** The table as numbers, and the rows of each fold in the five repetitions that a wrapper may make. */
    private static String export(Instances data) {
        var numbered = new Instances("rows", new ArrayList<>(List.of(new Attribute("row"),
                (Attribute) data.classAttribute().copy())), data.size());
        numbered.setClassIndex(1);
        for (Instance row : data) {
            numbered.add(new DenseInstance(1, new double[] {numbered.size(), row.classValue()}));
        }
        var random = new Random(1);
        var folds = new ArrayList<String>();
        for (int repetition = 0; repetition < 5; repetition++) {
            var dealt = new Instances(numbered);
            dealt.randomize(random);
            dealt.stratify(5);
            for (int fold = 0; fold < 5; fold++) {
                folds.add(object("train", Arrays.toString(dealt.trainCV(5, fold, random).attributeToDoubleArray(0)),
                        "test", Arrays.toString(dealt.testCV(5, fold).attributeToDoubleArray(0))));
            }
        }
        int[] predictors = IntStream.range(0, data.classIndex()).toArray();
        return object("names", names(data, predictors), "folds", folds,
                "levels", Arrays.stream(predictors).mapToObj(column -> data.attribute(column).numValues()).toList(),
                "rows", data.stream().map(row -> Arrays.toString(row.toDoubleArray())).toList());
    }

    /** Lets the compiler see a learner before it is timed for the first time. */
    private static void warm(Instances data, String learner) throws Exception {
        if (WARM.add(learner)) {
            Wrapper wrapper = new Wrapper(data, learner, "accuracy");
            var random = new Random(1);
            for (double start = seconds(); seconds() - start < 2; ) {
                wrapper.evaluateSubset(bits(random.ints(4, 0, data.classIndex())));
            }
        }
    }

    private static final class Wrapper extends WrapperSubsetEval {
        final Set<Object> subsets = new HashSet<>();

        Wrapper(Instances data, String learner, String metric) throws Exception {
            setOptions(new String[] {"-E", metric.equals("accuracy") ? "acc" : metric});
            setClassifier(classifier(learner));
            buildEvaluator(data);
        }

        @Override
        public double evaluateSubset(BitSet subset) throws Exception {
            subsets.add(subset.clone());
            return super.evaluateSubset(subset);
        }
    }

    private static Classifier classifier(String learner) {
        var forest = new RandomForest();
        forest.setNumIterations(10);
        return switch (learner) {
            case "c45" -> new J48();
            case "forest" -> forest;
            case "svm" -> new Svm();
            default -> throw new IllegalArgumentException(learner);
        };
    }

    private static Instances read(String path) throws IOException {
        try (var file = new BufferedReader(new FileReader(path))) {
            var data = new Instances(file);
            data.setClassIndex(data.numAttributes() - 1);
            return data;
        }
    }

    private static BitSet bits(Instances data, String names) {
        return bits(Arrays.stream(names.split(",")).filter(name -> !name.isEmpty())
                .mapToInt(name -> data.attribute(name).index()));
    }

    private static BitSet bits(IntStream columns) {
        return columns.collect(BitSet::new, BitSet::set, BitSet::or);
    }

    private static List<String> names(Instances data, int[] columns) {
        return Arrays.stream(columns).mapToObj(column -> '"' + data.attribute(column).name() + '"').toList();
    }

    private static String object(Object... keysAndValues) {
        var members = new ArrayList<String>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            members.add("\"" + keysAndValues[i] + "\": " + keysAndValues[i + 1]);
        }
        return "{" + String.join(", ", members) + "}";
    }

    private static double seconds() {
        return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() / 1e9;
    }
}
