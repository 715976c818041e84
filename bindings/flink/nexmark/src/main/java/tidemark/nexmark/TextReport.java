package tidemark.nexmark;

import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;

/** Prints the results as Markdown tables. */
final class TextReport {
  private TextReport() {}

  static void print(Part part, List<Comparison> comparisons) {
    Comparison first = comparisons.get(0);
    List<String> header = new ArrayList<>(List.of("query", "million events"));
    first.engines.keySet().forEach(engine -> header.add(engine + ", s"));
    if (first.hasPeer()) {
      header.addAll(List.of("ratio", "range"));
    }
    header.addAll(List.of("timers", "rows", "digest"));
    List<List<String>> rows = new ArrayList<>();
    comparisons.forEach(comparison -> rows.add(row(comparison)));
    table(part, header, rows);
    if (first.hasPeer()) {
      System.out.println(format("%ngeometric mean: %.2f", Comparison.geometricMean(comparisons)));
    }
  }

  static void print(List<Recovery.Step> steps) {
    List<List<String>> rows = new ArrayList<>();
    for (Recovery.Step step : steps) {
      rows.add(
          List.of(
              step.engine.toString(),
              step.name,
              format("%.2f", step.seconds),
              format("%.1f", step.bytes / 1e6)));
    }
    table(Part.RECOVERY, List.of("engine", "step", "s", "MB"), rows);
  }

  private static List<String> row(Comparison comparison) {
    List<String> row = new ArrayList<>();
    row.add(comparison.query.toString());
    row.add(format("%.3f", comparison.events / 1e6));
    List<String> timers = new ArrayList<>();
    for (Comparison.Runs runs : comparison.engines.values()) {
      row.add(format("%.2f", runs.medianSeconds()));
      timers.add(runs.timers);
    }
    if (comparison.hasPeer()) {
      DoubleSummaryStatistics ratios = comparison.ratios().summaryStatistics();
      row.add(format("%.2f", comparison.ratio()));
      row.add(format("%.2f-%.2f", ratios.getMin(), ratios.getMax()));
    }
    row.add(comparison.query.hasTimers() ? String.join(", ", timers) : "none");
    row.add(Long.toString(comparison.digest.rows()));
    row.add(comparison.digest.hex());
    return row;
  }

  private static void table(Part part, List<String> header, List<List<String>> rows) {
    int[] widths = header.stream().mapToInt(String::length).toArray();
    List<String> rule = new ArrayList<>();
    for (int i = 0; i < widths.length; i++) {
      for (List<String> row : rows) {
        widths[i] = Math.max(widths[i], row.get(i).length());
      }
      rule.add("-".repeat(widths[i]));
    }
    System.out.println(format("%n## %s%n", part));
    line(header, widths);
    line(rule, widths);
    rows.forEach(row -> line(row, widths));
  }

  private static void line(List<String> cells, int[] widths) {
    StringBuilder line = new StringBuilder("|");
    for (int i = 0; i < widths.length; i++) {
      String cell = cells.get(i);
      line.append(" ".repeat(1 + widths[i] - cell.length())).append(cell).append(" |");
    }
    System.out.println(line);
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static String format(String format, Object... arguments) {
    return String.format(Locale.ROOT, format, arguments);
  }
}
