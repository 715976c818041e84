package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.runtime.checkpoint.CheckpointType;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * After an upgrade, one task has migrated a state and another has not used it yet. Then the job is
 * scaled down to one. Switching a TTL on or off stands for any change of the values' format.
 */
class UnevenUpgradeTest {
  private static final StringSerializer TEXT = StringSerializer.INSTANCE;

  private static ListStateDescriptor<String> list(boolean hasTtl) {
    var list = new ListStateDescriptor<>("list", TEXT);
    if (hasTtl) {
      list.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofMillis(100)).build());
    }
    return list;
  }

  private static MapStateDescriptor<String, String> map(boolean hasTtl) {
    var map = new MapStateDescriptor<>("map", TEXT, TEXT);
    if (hasTtl) {
      map.enableTimeToLive(list(true).getTtlConfig());
    }
    return map;
  }

  private static List<AbstractKeyedStateBackend<String>> twoTasks(
      TaskSlot slot, List<KeyedStateHandle> handles) throws Exception {
    slot.disposeAll();
    return List.of(
        slot.open(TaskSlot.TIDEMARK, slot.rangeOf(0, 2), handles),
        slot.open(TaskSlot.TIDEMARK, slot.rangeOf(1, 2), handles));
  }

  @ParameterizedTest
  @CsvSource({
    "true,0,false",
    "true,1,false",
    "false,0,false",
    "false,1,false",
    "true,0,true",
    "true,1,true",
    "false,1,true"
  })
  void rowsOfBothFormatsAreRead(
      boolean gainsTtl, int upgraded, boolean isCanonical, @TempDir Path folder) throws Exception {
    try (TaskSlot slot = new TaskSlot(folder)) {
      Coordinator coordinator = new Coordinator(folder.resolve("checkpoints"));
      var tasks = twoTasks(slot, List.of());
      for (int i = 0; i < 50; i++) {
        var task =
            tasks.get(
                KeyGroupRangeAssignment.assignKeyToParallelOperator("k" + i, slot.keyGroups, 2));
        task.setCurrentKey("k" + i);
        TaskSlot.state(task, list(!gainsTtl)).addAll(List.of("a,", "b" + i));
        TaskSlot.state(task, map(!gainsTtl)).put("c".repeat(100 * i), "d" + i);
      }
      tasks = twoTasks(slot, coordinator.begin(tasks, CheckpointType.CHECKPOINT).complete().remote);
      TaskSlot.state(tasks.get(upgraded), list(gainsTtl));
      TaskSlot.state(tasks.get(upgraded), map(gainsTtl));
      var mixed =
          isCanonical
              ? coordinator.begin(tasks, Coordinator.CANONICAL).upload()
              : coordinator.begin(tasks, CheckpointType.CHECKPOINT).complete();
      slot.disposeAll();

      var whole = slot.open(TaskSlot.TIDEMARK, slot.rangeOf(0, 1), mixed.remote);
      slot.now += 99;
      for (int i = 0; i < 50; i++) {
        whole.setCurrentKey("k" + i);
        List<String> elements = new ArrayList<>();
        TaskSlot.state(whole, list(gainsTtl)).get().forEach(elements::add);
        assertThat(elements).containsExactly("a,", "b" + i);
        assertThat(TaskSlot.state(whole, map(gainsTtl)).get("c".repeat(100 * i)))
            .isEqualTo("d" + i);
      }
      slot.now += 1;
      coordinator.take(whole);
      assertThat(whole.numKeyValueStateEntries()).isEqualTo(gainsTtl ? 0 : 100);
    }
  }
}
