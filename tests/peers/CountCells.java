import weka.core.Instance;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** Prints what WEKA finds in each ARFF file: rows, columns, missing cells, and the sum of numbers and label positions. */
public class CountCells {
    public static void main(String[] paths) throws Exception {
        for (String path : paths) {
            Instances table = new DataSource(path).getDataSet();
            long missing = 0;
            double sum = 0;
            for (int column = 0; column < table.numAttributes(); column++) {
                boolean counts = !table.attribute(column).isString() && !table.attribute(column).isDate();
                for (Instance row : table) {
                    if (row.isMissing(column)) {
                        missing++;
                    } else if (counts) {
                        sum += row.value(column);
                    }
                }
            }
            long bits = Double.doubleToLongBits(sum);
            System.out.println(table.numInstances() + " " + table.numAttributes() + " " + missing + " " + bits);
        }
    }
}
