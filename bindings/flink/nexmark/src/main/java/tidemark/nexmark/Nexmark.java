package tidemark.nexmark;

import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/** The benchmark. Exits with 1 if a job fails or a result is wrong, and with 2 for bad flags. */
public final class Nexmark {
  private final Options options;
  private final Referee referee = new Referee();
  private final JsonReport json;

  private Nexmark(Options options) {
    this.options = options;
    json = new JsonReport(options);
  }

  // Exits explicitly, since a failed job can leave threads behind.
  @SuppressWarnings("CatchAndPrintStackTrace")
  public static void main(String[] arguments) {
    int status = 1;
    try {
      Options options = Options.parse(arguments);
      if (options.help) {
        CommandLine.usage(options, System.out);
      }
      status = options.help || new Nexmark(options).run() ? 0 : 1;
    } catch (ParameterException e) {
      System.err.println("nexmark: " + e.getMessage() + "\n--help lists the flags.");
      status = 2;
    } catch (Exception e) {
      e.printStackTrace();
    }
    System.exit(status);
  }

  private boolean run() throws Exception {
    for (Part part : options.parts()) {
      if (part == Part.RECOVERY) {
        recover();
      } else if (options.queries(part).isEmpty()) {
        System.err.println("nexmark: none of the queries is in the part " + part);
      } else {
        race(part);
      }
      // After each part, so that a late failure does not cost hours of results.
      if (options.json != null) {
        json.write(options.json, referee.faults());
      }
    }
    referee.faults().forEach(fault -> System.err.println("nexmark: FAILED: " + fault));
    return referee.faults().isEmpty();
  }

  private void race(Part part) throws Exception {
    List<Comparison> comparisons = new ArrayList<>();
    try (Cluster cluster = new Cluster(Cluster.PARALLELISM)) {
      Race race = new Race(cluster, options, referee, part);
      for (Query query : options.queries(part)) {
        comparisons.add(race.compare(query));
      }
    }
    TextReport.print(part, comparisons);
    json.add(part, comparisons);
  }

  private void recover() throws Exception {
    List<Recovery.Step> steps = new ArrayList<>();
    for (Engine engine : options.engines(Part.RECOVERY)) {
      System.err.println("recovery on " + engine);
      steps.addAll(new Recovery(engine, options, referee).measure());
    }
    TextReport.print(steps);
    json.add(steps);
  }
}
