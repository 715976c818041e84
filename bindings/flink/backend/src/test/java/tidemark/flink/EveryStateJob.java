package tidemark.flink;

import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.eventtime.WatermarkGenerator;
import org.apache.flink.api.common.eventtime.WatermarkOutput;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.AggregatingState;
import org.apache.flink.api.common.state.AggregatingStateDescriptor;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ReducingState;
import org.apache.flink.api.common.state.ReducingStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.functions.windowing.ProcessWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.EventTimeSessionWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/**
 * A job with every kind of state, whose result depends on all of it. Event n has the time n. The
 * test steers it through static fields, as the cluster is in its own process.
 */
final class EveryStateJob {
  static final long EVENTS = 50_000;
  static final Map<String, Long> RESULT = new ConcurrentHashMap<>();
  static final AtomicBoolean FAILS_AFTER_A_CHECKPOINT = new AtomicBoolean();
  static volatile long crawlsFrom; // Events from here on come slowly.
  static volatile long reached;
  static volatile long checkpointed; // An event that a completed checkpoint has come after.

  private static final long END = Long.MAX_VALUE - 1;
  private static final long IN_A_CENTURY =
      System.currentTimeMillis() + Duration.ofDays(36_500).toMillis();

  private EveryStateJob() {}

  static void build(StreamExecutionEnvironment environment) {
    environment.setMaxParallelism(200);
    KeyedStream<Long, String> events =
        environment
            .fromSource(
                new DataGeneratorSource<>(EveryStateJob::pace, EVENTS, Types.LONG),
                timesOfEvents(),
                "events")
            .setParallelism(1)
            .uid("events")
            .keyBy(EveryStateJob::keyOf);
    events.process(new AllKinds()).uid("kinds").sinkTo(new DiscardingSink<>());
    var sessions = events.window(EventTimeSessionWindows.withGap(Duration.ofMillis(400)));
    sessions
        .process(new SessionDigest())
        .uid("lists")
        .union(
            sessions.reduce(Long::sum).uid("sums"), sessions.aggregate(new Sum()).uid("aggregates"))
        .keyBy(digest -> Math.floorMod(digest, 7))
        .process(new Total())
        .uid("total")
        .sinkTo(new DiscardingSink<>());
  }

  private static long pace(long event) throws InterruptedException {
    reached = event;
    if (event >= crawlsFrom) {
      Thread.sleep(5);
    }
    return event;
  }

  private static String keyOf(long event) {
    return "user " + ((event * event * 0x9E3779B97F4A7C15L) >>> 40) % 300;
  }

  private static WatermarkStrategy<Long> timesOfEvents() {
    return WatermarkStrategy.<Long>forGenerator(context -> new AfterEachEvent())
        .withTimestampAssigner((event, time) -> event);
  }

  private static final class AfterEachEvent implements WatermarkGenerator<Long> {
    @Override
    public void onEvent(Long event, long time, WatermarkOutput output) {
      output.emitWatermark(new Watermark(time));
    }

    @Override
    public void onPeriodicEmit(WatermarkOutput output) {}
  }

  private static final class AllKinds extends KeyedProcessFunction<String, Long, Long>
      implements CheckpointListener {
    private static final long serialVersionUID = 1L;

    private transient ValueState<Long> digest;
    private transient ListState<String> recent;
    private transient MapState<Long, Long> counts;
    private transient ReducingState<Long> highest;
    private transient AggregatingState<Long, Long> sum;
    private transient long atLastCompletion;

    @Override
    public void open(OpenContext context) {
      RuntimeContext runtime = getRuntimeContext();
      var list = new ListStateDescriptor<>("recent", Types.STRING);
      var map = new MapStateDescriptor<>("counts", Types.LONG, Types.LONG);
      list.enableTimeToLive(
          StateTtlConfig.newBuilder(Duration.ofDays(1)).cleanupFullSnapshot().build());
      map.enableTimeToLive(list.getTtlConfig());
      digest = runtime.getState(new ValueStateDescriptor<>("digest", Types.LONG));
      recent = runtime.getListState(list);
      counts = runtime.getMapState(map);
      highest =
          runtime.getReducingState(new ReducingStateDescriptor<>("highest", Long::max, Types.LONG));
      sum =
          runtime.getAggregatingState(
              new AggregatingStateDescriptor<>("sum", new Sum(), Types.LONG));
    }

    @Override
    public void processElement(Long event, Context context, Collector<Long> out) throws Exception {
      if (checkpointed >= crawlsFrom && FAILS_AFTER_A_CHECKPOINT.getAndSet(false)) {
        throw new IllegalStateException("a failure on purpose");
      }
      recent.add(event + ",");
      Long count = counts.get(event % 10);
      counts.put(event % 10, count == null ? 1 : count + 1);
      highest.add(event % 1013);
      sum.add(event);
      context.timerService().registerEventTimeTimer(event + 2000);
      context.timerService().deleteEventTimeTimer(event / 2 * 2 + 1000);
      context.timerService().registerEventTimeTimer(END);
      context.timerService().registerProcessingTimeTimer(IN_A_CENTURY);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Long> out) throws Exception {
      Map<Long, Long> sorted = new TreeMap<>();
      counts.entries().forEach(entry -> sorted.put(entry.getKey(), entry.getValue()));
      String all =
          time
              + " "
              + digest.value()
              + String.join("", recent.get())
              + sorted
              + highest.get()
              + " "
              + sum.get();
      digest.update((long) all.hashCode());
      if (time % 5 == 0) {
        recent.clear();
        counts.remove(time / 5 % 10);
      }
      if (time % 37 == 0) {
        counts.clear();
      }
      if (time == END) {
        RESULT.put(context.getCurrentKey(), digest.value());
      }
    }

    @Override
    public void notifyCheckpointComplete(long id) {
      checkpointed = Math.max(checkpointed, atLastCompletion);
      atLastCompletion = reached;
    }
  }

  private static final class Sum implements AggregateFunction<Long, Long, Long> {
    private static final long serialVersionUID = 1L;

    @Override
    public Long createAccumulator() {
      return 0L;
    }

    @Override
    public Long add(Long event, Long sum) {
      return sum + event * event;
    }

    @Override
    public Long getResult(Long sum) {
      return sum;
    }

    @Override
    public Long merge(Long first, Long second) {
      return first + second;
    }
  }

  private static final class SessionDigest
      extends ProcessWindowFunction<Long, Long, String, TimeWindow> {
    private static final long serialVersionUID = 1L;

    @Override
    public void process(
        String key,
        ProcessWindowFunction<Long, Long, String, TimeWindow>.Context context,
        Iterable<Long> events,
        Collector<Long> out) {
      long digest = context.window().getStart();
      for (long event : events) {
        digest = 31 * digest + event;
      }
      out.collect(digest);
    }
  }

  private static final class Total extends KeyedProcessFunction<Integer, Long, Long> {
    private static final long serialVersionUID = 1L;

    private transient ReducingState<Long> total;

    @Override
    public void open(OpenContext context) {
      total =
          getRuntimeContext()
              .getReducingState(new ReducingStateDescriptor<>("total", Long::sum, Types.LONG));
    }

    @Override
    public void processElement(Long digest, Context context, Collector<Long> out) throws Exception {
      total.add(digest);
      context.timerService().registerEventTimeTimer(END);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<Long> out) throws Exception {
      RESULT.put("sessions " + context.getCurrentKey(), total.get());
    }
  }
}
