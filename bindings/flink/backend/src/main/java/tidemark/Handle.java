package tidemark;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/** Owns a native object: it is freed once, after the calls that use it, and after its children. */
public abstract class Handle implements AutoCloseable {
  private final Handle parent;
  private final Set<Handle> children = ConcurrentHashMap.newKeySet();
  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  // Changed under both the write lock and the monitor, so a call may hold either. 0 once closed.
  private long pointer;

  /** The parent, if there is one, is in a call. */
  Handle(Handle parent, long pointer) {
    this.parent = parent;
    this.pointer = pointer;
  }

  final <T extends Handle> T newChild(LongFunction<T> make) {
    return call(
        own -> {
          T child = make.apply(own);
          children.add(child);
          return child;
        });
  }

  /** Beside other calls. */
  final <T> T call(LongFunction<T> method) {
    Lock shared = lock.readLock();
    shared.lock();
    try {
      return method.apply(pointer());
    } finally {
      shared.unlock();
    }
  }

  final void run(LongConsumer method) {
    call(
        own -> {
          method.accept(own);
          return null;
        });
  }

  /** For a synchronized method. */
  final long pointer() {
    if (pointer == 0) {
      throw new TidemarkException(
          TidemarkException.Code.FAILED_PRECONDITION,
          "this " + getClass().getSimpleName() + " is closed");
    }
    return pointer;
  }

  /** The last use of the object. It is freed even if this throws. */
  void finish(long own) {}

  @Override
  public final void close() {
    lock.writeLock().lock();
    try {
      long own;
      synchronized (this) {
        own = pointer;
        pointer = 0;
      }
      if (own == 0) {
        return;
      }
      try {
        List.copyOf(children).forEach(Handle::close);
        finish(own);
      } finally {
        Native.free(own);
        if (parent != null) {
          parent.children.remove(this);
        }
      }
    } finally {
      lock.writeLock().unlock();
    }
  }
}
