package tidemark.nexmark;

import static java.util.stream.Collectors.toList;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.TypeConversionException;

/** The command line, and what it selects. */
@Command(
    name = "./dev nexmark",
    description = "Times Flink's state backends on Nexmark, and fails if their results differ.",
    footer = "%nNEXMARK_JVM_OPTIONS holds more options for the JVM, such as a profiler's.",
    sortOptions = false,
    sortSynopsis = false,
    separator = " ",
    usageHelpWidth = 100)
final class Options {
  private static final int FULL_FACTOR = 5;
  private static final long MIN_EVENTS = 1000;

  @Option(
      names = "--quick",
      description = "Eight queries on Tidemark and tuned RocksDB, at a fifth of the events.")
  boolean quick;

  @Option(names = "--json", paramLabel = "FILE", description = "Also write the results here.")
  Path json;

  @Option(
      names = "--queries",
      paramLabel = "QUERY",
      split = ",",
      description = "Of ${COMPLETION-CANDIDATES}.")
  private List<Query> queries;

  @Option(
      names = "--engines",
      paramLabel = "ENGINE",
      split = ",",
      description = {
        "Of ${COMPLETION-CANDIDATES}.",
        "The first two run in pairs, and the ratio is the second's time over the first's."
      })
  private List<Engine> engines;

  @Option(
      names = "--parts",
      paramLabel = "PART",
      split = ",",
      description = "Of ${COMPLETION-CANDIDATES}.")
  private List<Part> parts;

  @Option(
      names = "--pairs",
      paramLabel = "N",
      description = "Timed pairs for each query: 3, or 1 with mini-batch and TTL.")
  private Integer pairs;

  @Option(names = "--scale", paramLabel = "F", description = "Multiply the events by this.")
  double scale = 1;

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Override a Flink setting in every job.")
  Map<String, String> overrides = new LinkedHashMap<>();

  @Option(names = "--help", usageHelp = true, description = "Show this text.")
  boolean help;

  /** Throws a ParameterException that says what is wrong. */
  static Options parse(String... arguments) {
    Options options = new Options();
    CommandLine line = new CommandLine(options).setSeparator("=");
    line.registerConverter(Query.class, name -> named(name, Query.values()));
    line.registerConverter(Engine.class, name -> named(name, Engine.values()));
    line.registerConverter(Part.class, name -> named(name, Part.values()));
    line.parseArgs(arguments);
    require(line, options.pairs == null || options.pairs > 0, "--pairs must be at least 1");
    require(
        line, options.scale > 0 && options.scale <= 1000, "--scale must be above 0, up to 1000");
    require(
        line,
        options.engines == null || Set.copyOf(options.engines).size() == options.engines.size(),
        "--engines names an engine twice");
    require(
        line,
        options.json == null || canWrite(options.json.toAbsolutePath()),
        "--json cannot write " + options.json + "; name a file in a folder that exists");
    return options;
  }

  List<Part> parts() {
    return parts != null ? parts : quick ? List.of(Part.QUERIES) : List.of(Part.values());
  }

  List<Query> queries(Part part) {
    return (queries != null ? queries : List.of(Query.values()))
        .stream()
            .filter(query -> queries != null || !quick || query.isQuick())
            .filter(query -> part != Part.TTL || query.suitsTtl())
            .collect(toList());
  }

  List<Engine> engines(Part part) {
    if (engines != null) {
      return engines;
    }
    boolean all = !quick && (part == Part.QUERIES || part == Part.RECOVERY);
    return all ? List.of(Engine.values()) : List.of(Engine.TIDEMARK, Engine.ROCKSDB);
  }

  int pairs(Part part) {
    return pairs != null ? pairs : part == Part.QUERIES ? 3 : 1;
  }

  long events(Query query) {
    return scaled(quick ? query.events : FULL_FACTOR * query.events);
  }

  long scaled(long events) {
    return Math.max(MIN_EVENTS, Math.round(events * scale));
  }

  private static <T> T named(String name, T[] choices) {
    for (T choice : choices) {
      if (choice.toString().equals(name)) {
        return choice;
      }
    }
    throw new TypeConversionException("'" + name + "' is not one of " + Arrays.toString(choices));
  }

  private static boolean canWrite(Path file) {
    return Files.exists(file)
        ? !Files.isDirectory(file) && Files.isWritable(file)
        : Files.isDirectory(file.getParent()) && Files.isWritable(file.getParent());
  }

  private static void require(CommandLine line, boolean condition, String message) {
    if (!condition) {
      throw new ParameterException(line, message);
    }
  }
}
