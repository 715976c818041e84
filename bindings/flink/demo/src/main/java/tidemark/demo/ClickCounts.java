package tidemark.demo;

import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;

/** Counts each user's clicks, and checks the counts. It knows nothing of its state backend. */
public final class ClickCounts {
  private static final int USERS = 50_000;
  private static final long CLICKS_EACH = 20;

  private ClickCounts() {}

  public static void main(String[] arguments) throws Exception {
    var clicks =
        new DataGeneratorSource<>(
            number -> "user-" + number % USERS,
            USERS * CLICKS_EACH,
            RateLimiterStrategy.perSecond(50_000),
            Types.STRING);
    var counts =
        StreamExecutionEnvironment.getExecutionEnvironment()
            .fromSource(clicks, WatermarkStrategy.noWatermarks(), "clicks")
            .keyBy(user -> user)
            .process(new CountUntilTheEnd())
            .executeAndCollect("click counts", 2 * USERS);
    long right = counts.stream().filter(count -> count == CLICKS_EACH).count();
    System.out.printf(
        "%d users, of whom %d have exactly their %d clicks%n", counts.size(), right, CLICKS_EACH);
    if (counts.size() != USERS || right != USERS) {
      throw new IllegalStateException("There should be " + USERS + " of each.");
    }
  }

  private static final class CountUntilTheEnd extends KeyedProcessFunction<String, String, Long> {
    private static final long serialVersionUID = 1L;

    private transient ValueState<Long> count;

    @Override
    public void open(OpenContext context) {
      count = getRuntimeContext().getState(new ValueStateDescriptor<>("count", Types.LONG));
    }

    @Override
    public void processElement(String user, Context context, Collector<Long> out) throws Exception {
      Long before = count.value();
      if (before == null) {
        context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
      }
      count.update(before == null ? 1 : before + 1);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Long> out) throws Exception {
      out.collect(count.value());
    }
  }
}
