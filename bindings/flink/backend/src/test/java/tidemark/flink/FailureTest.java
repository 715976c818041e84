package tidemark.flink;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.IncrementalLocalKeyedStateHandle;
import org.apache.flink.runtime.state.StateBackend;
import org.apache.flink.runtime.state.StateBackendLoader;
import org.apache.flink.runtime.state.filesystem.FsCheckpointStreamFactory;
import org.apache.flink.runtime.state.memory.MemCheckpointStreamFactory;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.InstantiationUtil;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tidemark.flink.Coordinator.Checkpoint;

/** Each failure names its cause and the way out, and leaves no folder, thread or memory behind. */
class FailureTest {
  private static final ValueStateDescriptor<byte[]> VALUES =
      new ValueStateDescriptor<>("values", BytePrimitiveArraySerializer.INSTANCE);

  @TempDir Path folder;
  private TaskSlot slot;
  private Coordinator coordinator;
  private long threadsBefore;

  @BeforeEach
  void open() throws IOException {
    slot = new TaskSlot(folder);
    coordinator = new Coordinator(folder.resolve("checkpoints"));
    threadsBefore = threads();
  }

  @AfterEach
  void nothingIsLeft() throws Exception {
    slot.disposeAll();
    assertThat(slot.environment.getMemoryManager().verifyEmpty()).isTrue();
    try (Stream<Path> left = Files.list(slot.working)) {
      assertThat(left).noneMatch(path -> path.getFileName().toString().startsWith("tidemark"));
    }
    // A thread that has been joined is listed for a moment longer.
    for (int i = 0; i < 100 && threads() > threadsBefore; i++) {
      Thread.sleep(10);
    }
    assertThat(threads()).isLessThanOrEqualTo(threadsBefore);
    slot.close();
  }

  private static long threads() throws IOException {
    try (Stream<Path> all = Files.list(Path.of("/proc/self/task"))) {
      return all.filter(FailureTest::isOurs).count();
    }
  }

  private static boolean isOurs(Path thread) {
    try {
      return Files.readString(thread.resolve("comm")).startsWith("tidemark");
    } catch (IOException gone) {
      return false;
    }
  }

  private static AbstractKeyedStateBackend<String> fill(
      AbstractKeyedStateBackend<String> backend, int rows) throws Exception {
    byte[] noise = new byte[1000];
    for (int key = 0; key < rows; key++) {
      new Random(key).nextBytes(noise);
      backend.setCurrentKey("k" + key);
      TaskSlot.state(backend, VALUES).update(noise);
    }
    return backend;
  }

  private static void damage(Path file) throws IOException {
    try (RandomAccessFile bytes = new RandomAccessFile(file.toFile(), "rw")) {
      bytes.seek(20);
      int old = bytes.read();
      bytes.seek(20);
      bytes.write(old ^ 1);
    }
  }

  private static void damageSsts(Path folder) throws IOException {
    for (Path file : TaskSlot.filesIn(folder)) {
      if (file.toString().endsWith(".sst")) {
        damage(file);
      }
    }
  }

  private static StateBackend named(String type) throws Exception {
    Configuration config =
        Configuration.fromMap(
            Map.of("state.backend.type", type, "execution.checkpointing.incremental", "true"));
    return StateBackendLoader.loadStateBackendFromConfig(
        config, FailureTest.class.getClassLoader(), null);
  }

  @ParameterizedTest
  @CsvSource({"rocksdb,RocksDB", "hashmap,heap"})
  void checkpointOfAnotherBackendPointsToCanonicalSavepoints(String type, String name)
      throws Exception {
    Checkpoint foreign =
        coordinator.begin(fill(slot.open(named(type), slot.rangeOf(0, 1), List.of()), 10)).upload();
    slot.disposeAll();
    assertThatThrownBy(() -> slot.open(foreign.handle()))
        .hasMessageContainingAll(name, "canonical savepoint");
  }

  @Test
  void rocksDbDoesNotTakeACheckpointForAnEmptyOne() throws Exception {
    Checkpoint own = coordinator.take(fill(slot.open(), 10));
    slot.disposeAll();
    assertThatThrownBy(() -> slot.open(named("rocksdb"), slot.rangeOf(0, 1), own.remote))
        .isInstanceOf(IOException.class);
  }

  @Test
  void tooLittleMemoryNamesTheSetting() throws Exception {
    try (TaskSlot small = new TaskSlot(folder.resolve("small"), 4 << 20)) {
      assertThatThrownBy(small::open)
          .hasMessageContainingAll("at least 10 mb", "4 mb", "taskmanager.memory.managed.size");
      StateBackend fixed =
          TaskSlot.tidemarkWith("state.backend.tidemark.memory.fixed-per-slot", "10m");
      assertThat(fixed.useManagedMemory()).isFalse();
      fill(small.open(fixed, small.rangeOf(0, 1), List.of()), 1);
      assertThat(small.metric("memory_budget_bytes")).isEqualTo(8 << 20);
    }
  }

  @Test
  void valueThatIsTooLargeNamesItsState() throws Exception {
    var state = TaskSlot.state(fill(slot.open(), 1), VALUES);
    assertThatThrownBy(() -> state.update(new byte[64 << 20]))
        .hasMessageContainingAll("values#", "64 MiB", "ListState");
    assertThat(state.value()).hasSize(1000);
  }

  @Test
  void settingsAreCheckedAndSurviveSerialization() throws Exception {
    assertThatThrownBy(() -> TaskSlot.tidemarkWith("state.backend.tidemark.thread.num", "0"))
        .hasMessageContaining("thread.num");
    Path file = Files.createFile(folder.resolve("file"));
    StateBackend copy =
        InstantiationUtil.clone(
            TaskSlot.tidemarkWith("state.backend.tidemark.localdir", file.toString()));
    assertThatThrownBy(() -> slot.open(copy, slot.rangeOf(0, 1), List.of()))
        .hasMessageContainingAll(file.toString(), "state.backend.tidemark.localdir");
  }

  @Test
  void damagedFileOfACheckpointIsNamedAtTheRestore() throws Exception {
    Checkpoint checkpoint = coordinator.take(fill(slot.open(), 100));
    slot.disposeAll();
    damageSsts(
        ((IncrementalLocalKeyedStateHandle) checkpoint.local.get(0))
            .getDirectoryStateHandle()
            .getDirectory());
    assertThatThrownBy(() -> slot.open(checkpoint.local.get(0)))
        .hasMessageContainingAll("damaged", ".sst");
    for (Path file : TaskSlot.filesIn(coordinator.folder)) {
      damage(file);
      assertThatThrownBy(() -> slot.open(checkpoint.handle()))
          .hasMessageContainingAll("damaged", "earlier");
      damage(file);
    }
    assertThat(slot.open(checkpoint.handle()).numKeyValueStateEntries()).isEqualTo(100);
  }

  @Test
  void damagedWorkingFileFailsReadsAndIsNeverUploaded() throws Exception {
    var backend =
        slot.open(
            coordinator
                .begin(List.of(fill(slot.open(), 100)), Coordinator.NATIVE)
                .upload()
                .handle());
    int files = TaskSlot.filesIn(coordinator.folder).size();
    damageSsts(slot.working);
    assertThatThrownBy(backend::numKeyValueStateEntries)
        .hasMessageContainingAll("DATA_LOSS", ".sst", "last checkpoint");
    assertThatThrownBy(() -> coordinator.take(backend))
        .hasMessageContainingAll("DATA_LOSS", ".sst");
    assertThat(TaskSlot.filesIn(coordinator.folder)).hasSize(files);
  }

  @Test
  void fullDiskFailsWritesAndCheckpoints() throws Exception {
    var backend = fill(slot.open(), 1);
    limitFiles("300000");
    try {
      assertThatThrownBy(() -> fill(backend, 200_000))
          .hasMessageContainingAll("RESOURCE_EXHAUSTED", "Make room", "localdir");
      assertThatThrownBy(() -> coordinator.take(backend)).hasMessageContaining("Make room");
      slot.disposeAll();
    } finally {
      limitFiles("unlimited");
    }
  }

  /** Past that size, a write fails as on a full disk. */
  private static void limitFiles(String bytes) throws Exception {
    Process prlimit =
        new ProcessBuilder(
                "prlimit", "--pid=" + ProcessHandle.current().pid(), "--fsize=" + bytes + ":")
            .start();
    assertThat(prlimit.waitFor()).isZero();
  }

  /** Calls {@code before} ahead of each new stream. */
  private void watchStorage(ThrowingRunnable<IOException> before) {
    var uri = new org.apache.flink.core.fs.Path(coordinator.folder.toUri());
    var files =
        new FsCheckpointStreamFactory(LocalFileSystem.getSharedInstance(), uri, uri, 0, 4096);
    coordinator.storage =
        new MemCheckpointStreamFactory(0) {
          @Override
          public CheckpointStateOutputStream createCheckpointStateOutputStream(
              CheckpointedStateScope scope) throws IOException {
            before.run();
            return files.createCheckpointStateOutputStream(scope);
          }
        };
  }

  @Test
  void uploadThatFailsAtAnyFileLeavesNone() throws Exception {
    var backend = fill(slot.open(), 10);
    for (int i = 0; i < 5; i++) {
      coordinator.begin(fill(backend, 10)).upload().discard();
    }
    for (int failing = 1; failing < 5; failing++) {
      AtomicInteger left = new AtomicInteger(failing);
      watchStorage(
          () -> {
            if (left.decrementAndGet() == 0) {
              throw new IOException("the storage is away");
            }
          });
      assertThatThrownBy(() -> coordinator.take(backend))
          .hasMessageContaining("the storage is away");
      assertThat(TaskSlot.filesIn(coordinator.folder)).isEmpty();
      assertThat(TaskSlot.filesIn(folder.resolve("local"))).isEmpty();
    }
  }

  @Test
  void taskThatIsCancelledAmidSnapshotsEndsAtOnce() throws Exception {
    var backend = fill(slot.open(), 3000);
    CountDownLatch hasBegun = new CountDownLatch(2);
    watchStorage(
        () -> {
          hasBegun.countDown();
          try {
            Thread.sleep(hasBegun.getCount() == 0 ? Long.MAX_VALUE : 0);
          } catch (InterruptedException e) {
            throw new IOException(e);
          }
        });
    var running = coordinator.begin(backend).futures.get(0);
    var waiting = coordinator.begin(backend).futures.get(0);
    var savepoint = backend.savepoint().getSnapshotResources();
    Thread uploader = new Thread(running);
    uploader.start();
    hasBegun.await();

    Thread canceller = new Thread(() -> IOUtils.closeQuietly(backend));
    canceller.start();
    canceller.join();
    backend.dispose();
    uploader.join();
    assertThat(running.isCancelled() && waiting.isCancelled()).isTrue();
    assertThat(TaskSlot.filesIn(coordinator.folder)).isEmpty();
    assertThatThrownBy(savepoint::createKVStateIterator).hasMessageContaining("closed");
    assertThat(slot.metric("write_puts_total")).as("a gauge outlives the store").isZero();
  }

  @Test
  void checkpointThatIsCancelledBeforeItStartsLetsItsFilesGo() throws Exception {
    var backend = fill(slot.open(), 100);
    coordinator.begin(backend).futures.get(0).cancel(false);
    for (int i = 0; i < 30; i++) {
      coordinator.begin(fill(backend, 100)).upload().discard();
    }
    Path store;
    try (Stream<Path> folders = Files.list(slot.working)) {
      store = folders.findAny().orElseThrow();
    }
    Supplier<String> names = () -> String.join(" ", store.resolve("sst").toFile().list());
    for (int i = 0; i < 1000 && names.get().contains("-000001.sst"); i++) {
      Thread.sleep(10);
    }
    assertThat(names.get()).contains(".sst").doesNotContain("-000001.sst");
  }
}
