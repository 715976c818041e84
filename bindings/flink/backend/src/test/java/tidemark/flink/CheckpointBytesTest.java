package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.StringSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.checkpoint.CheckpointType;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.StateSnapshotTransformer.StateSnapshotTransformFactory;
import org.apache.flink.runtime.state.ttl.TtlStateFactory.TtlSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tidemark.flink.Coordinator.Checkpoint;

/** What checkpoints upload and keep, and what a TTL frees. */
class CheckpointBytesTest {
  private static final int VALUE_BYTES = 1000;

  @TempDir Path folder;
  private TaskSlot slot;
  private Coordinator coordinator;
  private AbstractKeyedStateBackend<String> backend;
  private ValueStateDescriptor<byte[]> values = withTtl(null);

  @BeforeEach
  void open() throws Exception {
    slot = new TaskSlot(folder, 128 << 20);
    coordinator = new Coordinator(folder.resolve("checkpoints"));
    backend = slot.open();
  }

  @AfterEach
  void nothingIsLeft() throws Exception {
    slot.close();
    coordinator.discardAll();
    assertThat(TaskSlot.filesIn(coordinator.folder)).isEmpty();
  }

  private static ValueStateDescriptor<byte[]> withTtl(StateTtlConfig.Builder ttl) {
    var descriptor = new ValueStateDescriptor<>("values", BytePrimitiveArraySerializer.INSTANCE);
    if (ttl != null) {
      descriptor.enableTimeToLive(ttl.build());
    }
    return descriptor;
  }

  private static StateTtlConfig.Builder ttl(long millis) {
    return StateTtlConfig.newBuilder(Duration.ofMillis(millis));
  }

  private void write(int first, int count) throws Exception {
    Random random = new Random(first);
    for (int key = first; key < first + count; key++) {
      byte[] noise = new byte[VALUE_BYTES];
      random.nextBytes(noise);
      backend.setCurrentKey("k" + key);
      TaskSlot.state(backend, values).update(noise);
    }
  }

  private boolean has(int key) throws Exception {
    backend.setCurrentKey("k" + key);
    return TaskSlot.state(backend, values).value() != null;
  }

  private void restore(Checkpoint checkpoint) throws Exception {
    slot.disposeAll();
    backend = slot.open(checkpoint.handle());
  }

  @Test
  void smallChangeUploadsLittleAlsoAfterARestore() throws Exception {
    write(0, 5000);
    assertThat(coordinator.take(backend).uploadedBytes()).isGreaterThan(5000L * VALUE_BYTES);
    write(0, 5);
    Checkpoint second = coordinator.take(backend);
    assertThat(second.uploadedBytes()).isLessThan(10L * VALUE_BYTES);
    assertThat(second.bytes()).isGreaterThan(5000L * VALUE_BYTES);
    restore(second);
    write(10, 5);
    assertThat(coordinator.take(backend).uploadedBytes()).isLessThan(10L * VALUE_BYTES);
  }

  @Test
  void rescalingWritesAndUploadsNoRow() throws Exception {
    write(0, 5000);
    Checkpoint checkpoint = coordinator.take(backend);
    for (int tasks : new int[] {3, 1}) {
      slot.disposeAll();
      List<AbstractKeyedStateBackend<String>> backends = new ArrayList<>();
      for (int i = 0; i < tasks; i++) {
        backends.add(slot.open(TaskSlot.TIDEMARK, slot.rangeOf(i, tasks), checkpoint.remote));
        assertThat(slot.metric("write_puts_total") + slot.metric("storage_bytes_written_total"))
            .isZero();
      }
      checkpoint = coordinator.begin(backends, CheckpointType.CHECKPOINT).complete().confirm();
      assertThat(checkpoint.uploadedBytes()).isLessThan(10_000);
      assertThat(backends.stream().mapToInt(task -> task.numKeyValueStateEntries()).sum())
          .isEqualTo(5000);
    }
  }

  @Test
  void fileThatALaterCheckpointUploadedAgainIsNotReused() throws Exception {
    write(0, 100);
    Checkpoint first = coordinator.begin(backend).complete();
    Checkpoint second = coordinator.begin(backend).upload();
    first.confirm();
    Checkpoint third = coordinator.begin(backend).upload();
    second.complete();
    third.complete().confirm();
    assertThat(third.uploadedBytes()).isGreaterThan(100L * VALUE_BYTES);
    assertThat(coordinator.take(backend).uploadedBytes()).isLessThan(VALUE_BYTES);
  }

  @Test
  void afterANoClaimRestoreNothingOfTheOldCheckpointIsNeeded() throws Exception {
    write(0, 100);
    restore(coordinator.take(backend));
    coordinator.discardAll();
    coordinator.begin(List.of(backend), CheckpointType.FULL_CHECKPOINT).complete();
    restore(coordinator.take(backend));
    assertThat(has(99)).isTrue();
  }

  @Test
  void nativeSavepointSharesNothingAndIsNoBase() throws Exception {
    write(0, 100);
    coordinator.take(backend);
    Checkpoint savepoint =
        coordinator.begin(List.of(backend), Coordinator.NATIVE).upload().confirm();
    assertThat(coordinator.take(backend).uploadedBytes()).isLessThan(VALUE_BYTES);
    coordinator.discardAll();
    restore(savepoint);
    savepoint.discard();
    restore(coordinator.take(backend));
    assertThat(has(99)).isTrue();
  }

  @Test
  void jobThatTurnsIncrementalCheckpointsOffUploadsAllEachTime() throws Exception {
    backend =
        slot.open(
            TaskSlot.tidemarkWith("execution.checkpointing.incremental", "false"),
            slot.rangeOf(0, 1),
            List.of());
    write(0, 100);
    coordinator.take(backend);
    Checkpoint second = coordinator.take(backend);
    assertThat(second.uploadedBytes()).isGreaterThan(100L * VALUE_BYTES);
    restore(second);
    assertThat(has(99)).isTrue();
  }

  @Test
  void localRecoveryReadsNothingRemote() throws Exception {
    write(0, 100);
    Checkpoint checkpoint = coordinator.take(backend);
    slot.disposeAll();
    Path away = Files.move(coordinator.folder, folder.resolve("away"));
    backend = slot.open(checkpoint.local.get(0));
    Files.move(away, coordinator.folder);
    assertThat(has(99)).isTrue();
    assertThat(coordinator.take(backend).uploadedBytes()).isLessThan(VALUE_BYTES);
  }

  @Test
  void stateUnderATtlStopsGrowingAndGoesUnread() throws Exception {
    values = withTtl(ttl(3));
    long bytes = 0;
    for (int round = 0; round < 30; round++) {
      slot.now++;
      write(round * 1000, 1000);
      bytes = Math.max(bytes, coordinator.take(backend).bytes());
    }
    assertThat(bytes).isLessThan(8 * 1000L * VALUE_BYTES);
    assertThat(slot.metric("compaction_bytes_dropped_total"))
        .isGreaterThan(20 * 1000L * VALUE_BYTES);
    assertThat(has(26_999)).isFalse();
    assertThat(has(27_000)).isTrue();
  }

  @Test
  void stateUnderATtlStopsGrowingWithoutCheckpoints() throws Exception {
    values = withTtl(ttl(10));
    for (int round = 0; round < 150; round++) {
      slot.now++;
      write(round * 1000, 1000);
    }
    assertThat(slot.metric("storage_live_bytes")).isBetween(1L, 50 * 1000L * VALUE_BYTES);
  }

  @Test
  void nothingExpiresUntilTheJobHasGivenItsTtl() throws Exception {
    values = withTtl(ttl(10));
    write(0, 10);
    restore(coordinator.take(backend));
    slot.now += 100;
    restore(coordinator.take(backend));
    values = withTtl(ttl(1000));
    assertThat(has(0)).isTrue();
  }

  @Test
  void replayOfAChangelogDoesNotExpireByTheLastJobsTtl() throws Exception {
    values = withTtl(ttl(10));
    write(0, 10);
    restore(coordinator.take(backend));
    slot.now += 100;
    var replayed =
        new ValueStateDescriptor<>(
            "values", new TtlSerializer<>(LongSerializer.INSTANCE, values.getSerializer()));
    replayed.enableTimeToLive(values.getTtlConfig());
    backend.createOrUpdateInternalState(
        StringSerializer.INSTANCE, replayed, StateSnapshotTransformFactory.noTransform(), true);
    coordinator.take(backend);
    values = withTtl(ttl(1000));
    assertThat(has(0)).isTrue();
  }

  @Test
  void nothingIsFreedWhereTheJobForbidsIt() throws Exception {
    values = withTtl(ttl(10).disableCleanupInBackground().returnExpiredIfNotCleanedUp());
    write(0, 10);
    slot.now += 100;
    coordinator.take(backend);
    assertThat(has(0)).isTrue();
  }

  @Test
  void clockThatStepsBackHidesNoNewWrite() throws Exception {
    values = withTtl(ttl(10));
    write(0, 1);
    Checkpoint checkpoint = coordinator.take(backend);
    slot.now -= 500;
    write(1, 1);
    assertThat(has(1)).isTrue();
    restore(checkpoint);
    write(2, 1);
    restore(coordinator.take(backend));
    assertThat(has(2)).isTrue();
  }
}
