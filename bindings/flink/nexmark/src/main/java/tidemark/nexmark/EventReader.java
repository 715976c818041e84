package tidemark.nexmark;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static tidemark.nexmark.Generator.EVENTS_PER_MILLI;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.RowData;

/**
 * Emits one subtask's share of the events, as far as the track allows. The readers take the
 * milliseconds of event time in turn, so events with equal times keep their order.
 *
 * <p>A reader keeps no state: a restored job begins again at the first event.
 */
final class EventReader implements SourceReader<RowData, NumberSequenceSplit> {
  private static final Executor SOON =
      CompletableFuture.delayedExecutor(1, MILLISECONDS, Runnable::run);

  private final Track track = Track.current();
  private final int index;
  private final int readers;
  private long next;
  private long limit;
  private int barriers;

  EventReader(int index, int readers) {
    this.index = index;
    this.readers = readers;
    next = (long) index * EVENTS_PER_MILLI;
  }

  @Override
  public InputStatus pollNext(ReaderOutput<RowData> output) {
    if (next >= limit || next % EVENTS_PER_MILLI == 0) {
      limit = track.advance(index, next, barriers);
    }
    if (next >= limit) {
      boolean done = next >= track.events && track.mayEnd();
      return done ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
    }
    output.collect(Generator.event(next++));
    if (next % EVENTS_PER_MILLI == 0) {
      next += (readers - 1L) * EVENTS_PER_MILLI;
    }
    return InputStatus.MORE_AVAILABLE;
  }

  @Override
  public CompletableFuture<Void> isAvailable() {
    return CompletableFuture.runAsync(() -> {}, SOON);
  }

  @Override
  public List<NumberSequenceSplit> snapshotState(long checkpoint) {
    barriers++;
    return List.of();
  }

  @Override
  public void start() {}

  @Override
  public void addSplits(List<NumberSequenceSplit> splits) {}

  @Override
  public void notifyNoMoreSplits() {}

  @Override
  public void close() {}
}
