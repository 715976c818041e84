package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Jobs whose state is far larger than their memory, or whose keys are. Each fails once on its way.
 */
class LargeStateTest {
  private static final int MEMORY_MIB = 24;
  private static final int VALUE_BYTES = 2048;
  private static final int KEYS = 5 * (MEMORY_MIB << 20) / VALUE_BYTES;
  private static final AtomicBoolean HAS_FAILED = new AtomicBoolean();
  private static final Map<Long, Boolean> WAS_RIGHT = new ConcurrentHashMap<>();
  private static volatile int checkpoints;

  @TempDir Path folder;
  private StreamExecutionEnvironment environment;

  @BeforeEach
  void start() {
    HAS_FAILED.set(false);
    environment =
        LocalCluster.environment(
            folder, 2, Map.of("taskmanager.memory.managed.size", MEMORY_MIB + "m"));
  }

  private DataStream<Long> numbers(long count, long failsAt) {
    return environment
        .fromSource(
            new DataGeneratorSource<>(number -> number, count, Types.LONG),
            WatermarkStrategy.noWatermarks(),
            "numbers")
        .setParallelism(1)
        .map(new FailsOnce(failsAt))
        .setParallelism(1);
  }

  /** From some number on it crawls, until two more checkpoints are complete; and then it fails. */
  private static final class FailsOnce extends RichMapFunction<Long, Long>
      implements CheckpointListener {
    private static final long serialVersionUID = 1L;
    private final long from;

    FailsOnce(long from) {
      this.from = from;
    }

    @Override
    public Long map(Long number) throws InterruptedException {
      if (number < from) {
        checkpoints = 0;
      } else if (checkpoints >= 2 && !HAS_FAILED.getAndSet(true)) {
        throw new IllegalStateException("a failure on purpose");
      } else if (!HAS_FAILED.get()) {
        Thread.sleep(100);
      }
      return number;
    }

    @Override
    public synchronized void notifyCheckpointComplete(long id) {
      checkpoints = checkpoints + 1;
    }
  }

  /** Each of three rounds checks what the last wrote under every key. */
  private static final class Rounds extends RichMapFunction<Long, Long> {
    private static final long serialVersionUID = 1L;
    private transient ValueState<byte[]> value;

    @Override
    public void open(OpenContext context) {
      value = getRuntimeContext().getState(new ValueStateDescriptor<>("noise", byte[].class));
    }

    private static byte[] noise(long number) {
      byte[] bytes = new byte[VALUE_BYTES];
      new Random(number).nextBytes(bytes);
      return bytes;
    }

    @Override
    public Long map(Long number) throws Exception {
      WAS_RIGHT.merge(
          number,
          Arrays.equals(value.value(), number < KEYS ? null : noise(number - KEYS)),
          Boolean::logicalAnd);
      value.update(noise(number));
      return number;
    }
  }

  @Test
  void stateOfFiveTimesTheManagedMemory() throws Exception {
    numbers(3L * KEYS, 3L * KEYS / 2)
        .keyBy(number -> number % KEYS)
        .map(new Rounds())
        .sinkTo(new DiscardingSink<>());
    environment.execute();
    assertThat(HAS_FAILED).isTrue();
    assertThat(WAS_RIGHT).hasSize(3 * KEYS).doesNotContainValue(false);
  }

  /** The rows of a key differ only at their ends, and a later row takes back every fifth. */
  @Test
  void sqlJoinWithRowsOf100KiB() throws Exception {
    int count = 1200;
    DataStream<Row> changes =
        numbers(count, count / 4)
            .map(
                number -> {
                  long id = number % 5 == 4 ? number - 4 : number;
                  return Row.ofKind(
                      id == number ? RowKind.INSERT : RowKind.DELETE,
                      id % 100,
                      "x".repeat(100 << 10) + id);
                })
            .returns(Types.ROW_NAMED(new String[] {"k", "body"}, Types.LONG, Types.STRING))
            .setParallelism(1);
    StreamTableEnvironment tables = StreamTableEnvironment.create(environment);
    tables.createTemporaryView("t", tables.fromChangelogStream(changes));
    String pairs =
        "SELECT SUBSTRING(a.body, 102401), SUBSTRING(b.body, 102401) FROM t a JOIN t b ON a.k = b.k AND a.body < b.body";

    List<String> found = new ArrayList<>();
    tables
        .executeSql(pairs)
        .collect()
        .forEachRemaining(
            row -> {
              String pair = row.getField(0) + " " + row.getField(1);
              assertThat(row.getKind() == RowKind.INSERT ? found.add(pair) : found.remove(pair))
                  .isTrue();
            });
    List<String> expected = new ArrayList<>();
    for (int a = 0; a < count; a++) {
      for (int b = a % 100; b < count; b += 100) {
        if (a % 5 != 0 && a % 5 != 4 && Integer.toString(a).compareTo(Integer.toString(b)) < 0) {
          expected.add(a + " " + b);
        }
      }
    }
    assertThat(HAS_FAILED).isTrue();
    assertThat(found).containsExactlyInAnyOrderElementsOf(expected);
  }
}
