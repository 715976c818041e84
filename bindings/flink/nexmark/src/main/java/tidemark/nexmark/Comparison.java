package tidemark.nexmark;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The timed runs of one query. The first engine is the subject, and the second its peer. */
final class Comparison {
  /** The runs of one engine. */
  static final class Runs {
    final String timers;
    final List<Double> seconds = new ArrayList<>();
    final List<Long> checkpointBytes = new ArrayList<>();

    Runs(String timers) {
      this.timers = timers;
    }

    double medianSeconds() {
      return median(seconds.stream().mapToDouble(Double::doubleValue));
    }
  }

  final Query query;
  final long events;
  final Map<Engine, Runs> engines = new LinkedHashMap<>();
  Digest digest;

  Comparison(Query query, long events) {
    this.query = query;
    this.events = events;
  }

  boolean hasPeer() {
    return engines.size() > 1;
  }

  /** The peer's time over the subject's, for each pair. */
  DoubleStream ratios() {
    List<Runs> runs = List.copyOf(engines.values());
    List<Double> subject = runs.get(0).seconds;
    List<Double> peer = runs.get(1).seconds;
    return IntStream.range(0, subject.size()).mapToDouble(i -> peer.get(i) / subject.get(i));
  }

  double ratio() {
    return median(ratios());
  }

  static double geometricMean(List<Comparison> comparisons) {
    return Math.exp(
        comparisons.stream().mapToDouble(each -> Math.log(each.ratio())).average().orElseThrow());
  }

  private static double median(DoubleStream values) {
    double[] sorted = values.sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }
}
