package tidemark.nexmark;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.LongStream;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;

/** Times the engines on a query: a warm-up each, pairs of the first two, and the others once. */
final class Race {
  private static final int CHECKPOINTS = 4;

  private final Cluster cluster;
  private final Options options;
  private final Referee referee;
  private final Part part;

  Race(Cluster cluster, Options options, Referee referee, Part part) {
    this.cluster = cluster;
    this.options = options;
    this.referee = referee;
    this.part = part;
  }

  Comparison compare(Query query) throws Exception {
    List<Engine> engines = options.engines(part);
    Comparison warmUp = new Comparison(query, options.scaled(query.events));
    for (Engine engine : engines) {
      run(engine, warmUp, "warm-up");
    }
    Comparison timed = new Comparison(query, options.events(query));
    List<Engine> pair = new ArrayList<>(engines.subList(0, Math.min(2, engines.size())));
    for (int i = 1; i <= options.pairs(part); i++) {
      for (Engine engine : pair) {
        run(engine, timed, "pair " + i);
      }
      Collections.reverse(pair);
    }
    for (Engine engine : engines.subList(pair.size(), engines.size())) {
      run(engine, timed, "once");
    }
    return timed;
  }

  private void run(Engine engine, Comparison into, String round) throws Exception {
    Query query = into.query;
    Map<String, String> settings = engine.settings(query.heapTimers.contains(engine));
    settings.putAll(query.settings());
    settings.putAll(part.settings());
    settings.putAll(options.overrides);
    long[] stops =
        LongStream.rangeClosed(1, CHECKPOINTS)
            .map(i -> into.events * i / (CHECKPOINTS + 1))
            .toArray();
    try (Job job = new Job(cluster, engine, query.toString(), settings, into.events, stops)) {
      job.deploy();
      long bytes =
          job.feed().stream().mapToLong(CompletedCheckpointStats::getCheckpointedSize).sum();
      Track track = job.finish();

      String timers = query.hasTimers() ? engine.timers(settings) : "none";
      Comparison.Runs runs = into.engines.computeIfAbsent(engine, e -> new Comparison.Runs(timers));
      runs.seconds.add(track.seconds());
      runs.checkpointBytes.add(bytes);
      into.digest = track.digest();
      String run = engine + " (" + part + ", " + round + ")";
      referee.check(query.toString(), into.events, run, track.digest());
      System.err.printf(
          Locale.ROOT, "%s on %s: %.2f s, %s%n", query, run, track.seconds(), track.digest());
    }
  }
}
