package tidemark.flink.checkpoint;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Collection;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Copies files side by side, once. Closing it, from any thread, ends its streams and its threads.
 */
final class Transfers implements Closeable {
  private static final int BUFFER_BYTES = 64 << 10;

  private final CloseableRegistry streams = new CloseableRegistry();
  private final Queue<Thread> helpers = new ConcurrentLinkedQueue<>();
  private final int threads;

  Transfers(int threads) {
    this.threads = threads;
  }

  /** The stream is closed with this, unless the result is closed first. */
  Closeable guard(Closeable stream) throws IOException {
    streams.registerCloseable(stream);
    return () -> {
      if (streams.unregisterCloseable(stream)) {
        stream.close();
      }
    };
  }

  /** For a guarded stream that is to be finished. Throws if it has been closed. */
  void release(Closeable stream) throws IOException {
    if (!streams.unregisterCloseable(stream)) {
      throw new IOException("The transfer was cancelled.");
    }
  }

  void copy(InputStream in, OutputStream out) throws IOException {
    IOUtils.copyBytes(in, out, BUFFER_BYTES, false);
  }

  /** Throws the first failure. Either way, no thread of it is left and no work goes on. */
  <T> void forEach(Collection<T> files, ThrowingConsumer<T, Exception> transfer) throws Exception {
    Queue<T> left = new ConcurrentLinkedQueue<>(files);
    AtomicReference<Throwable> failure = new AtomicReference<>();
    Runnable work =
        () -> {
          try {
            for (T file = left.poll(); file != null; file = left.poll()) {
              if (streams.isClosed()) {
                throw new IOException("The transfer was cancelled.");
              }
              transfer.accept(file);
            }
          } catch (Throwable e) {
            fail(e, failure, left);
          }
        };

    try {
      while (helpers.size() + 1 < Math.min(threads, files.size())) {
        Thread helper = new Thread(work, "tidemark-transfer");
        helper.setDaemon(true);
        helpers.add(helper);
        helper.start();
      }
    } catch (OutOfMemoryError e) {
      fail(e, failure, left);
    }
    work.run();
    for (Thread helper : helpers) {
      while (helper.isAlive()) {
        try {
          helper.join();
        } catch (InterruptedException e) {
          fail(e, failure, left);
        }
      }
    }
    if (failure.get() != null) {
      ExceptionUtils.rethrowException(failure.get());
    }
  }

  private void fail(Throwable cause, AtomicReference<Throwable> failure, Queue<?> left) {
    failure.compareAndSet(null, cause);
    left.clear();
    close();
  }

  @Override
  public void close() {
    IOUtils.closeQuietly(streams);
    helpers.forEach(Thread::interrupt);
  }
}
