import java.util.Arrays;
import libsvm.svm;
import libsvm.svm_model;
import libsvm.svm_node;
import libsvm.svm_parameter;
import libsvm.svm_problem;
import weka.classifiers.AbstractClassifier;
import weka.core.Instance;
import weka.core.Instances;
import weka.core.Utils;

/**
 * libsvm as a WEKA classifier, with labbook's defaults, in place of the LibSVM add-on that WEKA's jar lacks. It takes
 * only complete tables of numeric and two-valued columns, and skips WEKA's filters, so it does less than the add-on.
 */
final class Svm extends AbstractClassifier {
    private double[] low;
    private double[] range;
    private svm_model model;

    @Override
    public void buildClassifier(Instances data) {
        int width = data.numAttributes() - 1;
        low = new double[width];
        range = new double[width];
        for (int column = 0; column < width; column++) {
            double[] values = data.attributeToDoubleArray(column);
            low[column] = values[Utils.minIndex(values)];
            range[column] = values[Utils.maxIndex(values)] - low[column];
        }
        var problem = new svm_problem();
        problem.l = data.size();
        problem.x = data.stream().map(this::scaled).toArray(svm_node[][]::new);
        problem.y = data.attributeToDoubleArray(width);
        var settings = new svm_parameter();
        settings.svm_type = svm_parameter.C_SVC;
        settings.kernel_type = svm_parameter.RBF;
        settings.gamma = 1.0 / Math.max(width, 1);
        settings.C = 1;
        settings.eps = 0.001;
        settings.shrinking = 1;
        settings.cache_size = 40;
        svm.svm_set_print_string_function(text -> {});
        model = svm.svm_train(problem, settings);
    }

    @Override
    public double classifyInstance(Instance row) {
        return svm.svm_predict(model, scaled(row));
    }

    private svm_node[] scaled(Instance row) {
        var nodes = new svm_node[low.length];
        Arrays.setAll(nodes, column -> {
            var node = new svm_node();
            node.index = column + 1;
            node.value = range[column] > 0 ? (row.value(column) - low[column]) / range[column] : 0;
            return node;
        });
        return nodes;
    }
}
