package tidemark.nexmark;

import static tidemark.nexmark.Engine.FORST;
import static tidemark.nexmark.Engine.ROCKSDB;

import java.util.EnumSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** The queries, each with its events in a quick run. The text of one is in the file of its name. */
@SuppressWarnings("ImmutableEnumChecker") // Set.of is immutable, which its type does not say.
enum Query {
  Q3(5_000_000),
  Q4(1_500_000),
  Q5(5_000_000, ROCKSDB, FORST),
  Q7(1_500_000, ROCKSDB, FORST),
  Q8(5_000_000, ROCKSDB, FORST),
  Q9(1_000_000),
  Q11(1_500_000, ROCKSDB, FORST),
  Q12(5_000_000, ROCKSDB, FORST),
  Q15(1_200_000),
  Q16(1_200_000),
  Q17(2_500_000),
  Q18(2_500_000),
  Q19(1_000_000),
  Q20(1_500_000);

  final long events;

  /** The engines that run this query faster with their timers on the heap. */
  final Set<Engine> heapTimers;

  Query(long events, Engine... heapTimers) {
    this.events = events;
    this.heapTimers = Set.of(heapTimers);
  }

  boolean isQuick() {
    return EnumSet.of(Q4, Q5, Q7, Q9, Q11, Q16, Q18, Q20).contains(this);
  }

  boolean hasTimers() {
    return EnumSet.of(Q5, Q7, Q8, Q11, Q12).contains(this);
  }

  /**
   * Whether state expires under a TTL of seconds, and the result stays the same. Keys of persons
   * and auctions fall idle for good within a second of event time; windows take no TTL.
   */
  boolean suitsTtl() {
    return EnumSet.of(Q3, Q4, Q9, Q17, Q18, Q19, Q20).contains(this);
  }

  Map<String, String> settings() {
    // Flink aggregates the windows of processing time, for which q12's stand, in one phase.
    return this == Q12 ? Map.of("table.optimizer.agg-phase-strategy", "ONE_PHASE") : Map.of();
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
