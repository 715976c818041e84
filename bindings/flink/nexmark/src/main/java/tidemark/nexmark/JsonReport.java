package tidemark.nexmark;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.runtime.util.EnvironmentInformation;

/** Collects the results as JSON, with an array for each part. */
final class JsonReport {
  private static final Gson GSON = new GsonBuilder().setPrettyPrinting().create();

  private final JsonObject root = new JsonObject();
  private final JsonObject means = new JsonObject();

  JsonReport(Options options) {
    root.addProperty("flink", EnvironmentInformation.getVersion());
    root.addProperty("java", Runtime.version().toString());
    root.addProperty("cores", Runtime.getRuntime().availableProcessors());
    root.addProperty("quick", options.quick);
    root.addProperty("scale", options.scale);
    root.add("overrides", GSON.toJsonTree(options.overrides));
    root.add("geometric_means", means);
  }

  void add(Part part, List<Comparison> comparisons) {
    String key = part.toString().replace('-', '_');
    JsonArray array = new JsonArray();
    comparisons.forEach(comparison -> array.add(json(comparison)));
    root.add(key, array);
    if (comparisons.get(0).hasPeer()) {
      means.addProperty(key, Comparison.geometricMean(comparisons));
    }
  }

  void add(List<Recovery.Step> steps) {
    JsonArray array = new JsonArray();
    for (Recovery.Step step : steps) {
      JsonObject json = new JsonObject();
      json.addProperty("engine", step.engine.toString());
      json.addProperty("step", step.name);
      json.addProperty("seconds", step.seconds);
      json.addProperty("bytes", step.bytes);
      array.add(json);
    }
    root.add(Part.RECOVERY.toString(), array);
  }

  void write(Path file, List<String> faults) throws IOException {
    root.add("faults", GSON.toJsonTree(faults));
    Files.writeString(file, GSON.toJson(root) + "\n");
  }

  private static JsonObject json(Comparison comparison) {
    JsonObject json = new JsonObject();
    json.addProperty("name", comparison.query.toString());
    if (comparison.hasPeer()) {
      json.addProperty("ratio", comparison.ratio());
      json.add("ratios", GSON.toJsonTree(comparison.ratios().toArray()));
    }
    json.addProperty("events", comparison.events);
    json.addProperty("rows", comparison.digest.rows());
    json.addProperty("digest", comparison.digest.hex());
    JsonObject engines = new JsonObject();
    comparison.engines.forEach((engine, runs) -> engines.add(engine.toString(), json(runs)));
    json.add("engines", engines);
    return json;
  }

  private static JsonObject json(Comparison.Runs runs) {
    JsonObject json = new JsonObject();
    json.addProperty("timers", runs.timers);
    json.add("seconds", GSON.toJsonTree(runs.seconds));
    json.add("checkpoint_bytes", GSON.toJsonTree(runs.checkpointBytes));
    return json;
  }
}
