package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.v2.ListState;
import org.apache.flink.api.common.state.v2.ListStateDescriptor;
import org.apache.flink.api.common.state.v2.MapState;
import org.apache.flink.api.common.state.v2.MapStateDescriptor;
import org.apache.flink.api.common.state.v2.ValueState;
import org.apache.flink.api.common.state.v2.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.util.Collector;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("every-release")
class StateV2Test {
  private static final class Sums extends KeyedProcessFunction<Long, Long, String> {
    private static final long serialVersionUID = 1L;

    private transient ValueState<Long> sum;
    private transient ListState<Long> all;
    private transient MapState<Long, Long> squares;

    @Override
    public void open(OpenContext context) {
      sum = getRuntimeContext().getState(new ValueStateDescriptor<>("sum", Types.LONG));
      all = getRuntimeContext().getListState(new ListStateDescriptor<>("all", Types.LONG));
      squares =
          getRuntimeContext()
              .getMapState(new MapStateDescriptor<>("squares", Types.LONG, Types.LONG));
    }

    @Override
    public void processElement(Long number, Context context, Collector<String> out) {
      all.add(number);
      squares.put(number, number * number);
      sum.asyncValue().thenAccept(old -> sum.update(old == null ? number : old + number));
      context.timerService().registerEventTimeTimer(Long.MAX_VALUE - 1);
    }

    @Override
    public void onTimer(long time, OnTimerContext context, Collector<String> out) {
      long listed = 0;
      for (long number : all.get()) {
        listed += number;
      }
      out.collect(sum.value() + " " + listed + " " + squares.get(context.getCurrentKey() + 2));
    }
  }

  @Test
  void worksThroughFlinksAdaptor(@TempDir Path folder) throws Exception {
    List<String> sums =
        LocalCluster.environment(folder, 2, Map.of())
            .fromSequence(1, 100)
            .keyBy(number -> number % 2)
            .enableAsyncState()
            .process(new Sums())
            .executeAndCollect(10);
    assertThat(sums).containsExactlyInAnyOrder("2550 2550 4", "2500 2500 9");
  }
}
