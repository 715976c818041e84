package tidemark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tidemark.Store.Durability;
import tidemark.Writer.Write;

/** The Java API by itself. Above all, no use of it crashes the JVM. */
class StoreTest {
  private static final Vnodes ALL = new Vnodes(0, 4);
  private static final byte[] ROW = "keyvalue".getBytes(UTF_8);

  @TempDir Path folder;
  private StoreRuntime runtime;
  private Store store;
  private Writer writer;

  @BeforeEach
  void open() throws IOException {
    NativeLibrary.load(folder);
    runtime = new StoreRuntime(16 << 20, 1);
    store = Store.open(folder.resolve("store"), runtime, Durability.DURABLE);
    store.createTable("t", new TableOptions(4, false, "", 0));
    writer = store.newWriter("t", ALL, 0);
  }

  @AfterEach
  void close() {
    store.close();
    runtime.close();
  }

  private static List<String> rowsOf(Reader reader) {
    List<String> texts = new ArrayList<>();
    Rows rows = reader.scan(1, ROW, 0, 0, null, Reader.ALL_ROWS, 1000);
    while (rows.next()) {
      texts.add(new String(rows.bytes(), rows.keyFrom(), rows.end() - rows.keyFrom(), UTF_8));
    }
    return texts;
  }

  @Test
  void logGivesEachLineOnce() throws IOException {
    store.close();
    Path ssts = Files.createDirectories(folder.resolve("store/sst"));
    Files.writeString(ssts.resolve("0123456789abcdef-000001.sst"), "of another store");
    store = Store.open(folder.resolve("store"), runtime, Durability.DURABLE);
    store.waitForIdle();
    assertThat(store.takeLog()).anyMatch(line -> line.contains("kept 1 file"));
    assertThat(store.takeLog()).isEmpty();
  }

  @Test
  void commitAsFilesMakesAnotherStore() throws Exception {
    writer.write(Write.PUT, 1, ROW, 0, 3, 5, 0);
    writer.seal(7);
    Commit commit = store.commitAsFiles(7);
    commit.await();
    Part part = new Part(commit.manifest(), folder.resolve("store"), new Vnodes(1, 2));
    assertThat(part.files()).hasSize(1).isEqualTo(commit.files());
    try (Cancellation cancellation = new Cancellation()) {
      Store.assemble(
          folder.resolve("other"), List.of(part), ALL, runtime, Durability.NONE, cancellation);
      cancellation.cancel();
      assertThatThrownBy(
              () ->
                  Store.assemble(
                      folder.resolve("third"),
                      List.of(part),
                      ALL,
                      runtime,
                      Durability.NONE,
                      cancellation))
          .hasMessageContaining("cancelled");
    }
    try (Store other = Store.open(folder.resolve("other"), runtime, Durability.NONE)) {
      assertThat(other.lastEpoch()).isEqualTo(7);
      assertThat(rowsOf(other.newSnapshot().read("t"))).containsExactly("keyvalue");
    }
  }

  @Test
  void valueThatDoesNotFitGivesItsSize() {
    writer.write(Write.PUT, 1, ROW, 0, 3, 5, 0);
    byte[] small = new byte[4];
    assertThat(writer.get(1, ROW, 0, 3, small)).isEqualTo(5);
    assertThat(small).containsOnly(0);
    assertThat(writer.get(1, ROW, 0, 2, small)).isEqualTo(-1);
  }

  @Test
  void badArgumentsAreExceptions() throws Exception {
    assertThatThrownBy(() -> writer.get(1, ROW, 6, 3, ROW))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> writer.get(1, ROW, 0, -1, ROW))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> writer.get(65537, ROW, 0, 1, ROW))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> writer.get(1, ROW, 0, 1, null))
        .isInstanceOf(NullPointerException.class);
    assertThatThrownBy(() -> writer.write(Write.PUT, 1, ROW, 0, 3, Integer.MAX_VALUE, 0))
        .isInstanceOf(IndexOutOfBoundsException.class);
    assertThatThrownBy(() -> writer.write(Write.PUT, 4, ROW, 0, 3, 5, 0))
        .hasMessageContainingAll("INVALID_ARGUMENT", "vnode");
    assertThatThrownBy(() -> store.newWriter("\uD83C\uDF0A", ALL, 0))
        .hasMessageContainingAll("NOT_FOUND", "\uD83C\uDF0A");
    assertThatThrownBy(() -> store.dropTable(null)).isInstanceOf(NullPointerException.class);
    assertThatThrownBy(() -> new Part(ROW, folder, ALL).files()).hasMessageContaining("DATA_LOSS");
    assertThatThrownBy(() -> new StoreRuntime(1, 1)).hasMessageContaining("too small");
    Commit refused = store.commitAsFiles(1);
    assertThatThrownBy(refused::await).hasMessageContaining("FAILED_PRECONDITION");
    assertThatThrownBy(refused::manifest).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(refused::files).isInstanceOf(TidemarkException.class);
  }

  @Test
  void handlesMayBeClosedInAnyOrderWhileOthersUseThem() throws Exception {
    ExecutorService threads = Executors.newCachedThreadPool();
    for (int round = 0; round < 40; round++) {
      StoreRuntime own = new StoreRuntime(16 << 20, 1);
      Store used = Store.open(folder.resolve("store-" + round), own, Durability.NONE);
      used.createTable("t", new TableOptions(4, false, "", 0));
      Writer rows = used.newWriter("t", ALL, 0);
      rows.write(Write.PUT, 1, ROW, 0, 3, 5, 0);
      rows.seal(1);
      Commit commit = used.commitAsFiles(1);
      Snapshot snapshot = used.newSnapshot();
      Reader reader = snapshot.read("t");
      List<Runnable> uses =
          List.of(
              () -> rows.write(Write.PUT, 1, ROW, 0, 3, 5, 0),
              () -> rowsOf(rows),
              () -> rowsOf(reader),
              () -> snapshot.read("t").close(),
              () -> used.metrics(),
              () -> commit.files());
      List<CompletableFuture<Void>> users = new ArrayList<>();
      uses.forEach(
          use -> users.add(CompletableFuture.runAsync(() -> useUntilClosed(use), threads)));
      List<Handle> handles =
          new ArrayList<>(List.of(own, used, rows, commit, snapshot, reader, used));
      Collections.shuffle(handles, new Random(round));
      Thread.sleep(round % 4);
      handles.forEach(handle -> users.add(CompletableFuture.runAsync(handle::close, threads)));
      users.forEach(CompletableFuture::join);
      uses.forEach(use -> assertThatThrownBy(use::run).hasMessageContaining("is closed"));
    }
    threads.shutdown();
  }

  private static void useUntilClosed(Runnable use) {
    while (true) {
      try {
        use.run();
      } catch (TidemarkException e) {
        if (e.getMessage().endsWith("is closed")) {
          return;
        }
      }
    }
  }

  @Test
  void libraryLoadsInASecondClassLoaderAndLeavesNoFile() throws Exception {
    URL classes = Store.class.getProtectionDomain().getCodeSource().getLocation();
    Path scratch = folder.resolve("scratch");
    try (URLClassLoader loader = new URLClassLoader(new URL[] {classes}, null)) {
      loader
          .loadClass(NativeLibrary.class.getName())
          .getMethod("load", Path.class)
          .invoke(null, scratch);
      var type = loader.loadClass(StoreRuntime.class.getName());
      ((AutoCloseable) type.getConstructor(long.class, int.class).newInstance(16 << 20, 1)).close();
    }
    assertThat(scratch).isEmptyDirectory();
  }

  @Test
  void otherPlatformsAreRefusedByName() {
    assertThatThrownBy(() -> NativeLibrary.load(folder, "Mac OS X", "aarch64"))
        .hasMessageContainingAll("Mac OS X", "aarch64", "Linux");
  }
}
