package tidemark.nexmark;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Holds all runs of a query over the same events to one result, whatever their settings. */
final class Referee {
  private final Map<String, Digest> digests = new HashMap<>();
  private final Map<String, String> firstRuns = new HashMap<>();
  private final List<String> faults = new ArrayList<>();

  void check(String query, long events, String run, Digest digest) {
    String work = query + " over " + events + " events";
    digests.putIfAbsent(work, digest);
    firstRuns.putIfAbsent(work, run);
    Digest first = digests.get(work);
    if (!digest.sameResultAs(first)) {
      fault(work + ": " + run + " gave " + digest + ", but " + firstRuns.get(work) + " " + first);
    } else if (digest.rows() <= 0) {
      fault(work + ": " + run + " left no rows to compare; raise --scale");
    }
  }

  void fault(String what) {
    faults.add(what);
  }

  List<String> faults() {
    return List.copyOf(faults);
  }
}
