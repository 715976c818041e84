package tidemark.nexmark;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.table.data.RowData;
import org.junit.jupiter.api.Test;

class EventReaderTest {
  private final Output output = new Output();

  @Test
  void readersHoldAtEachStopUntilItsBarrier() {
    Track track = Track.open(2, 1001, new long[] {250, 600});
    List<EventReader> readers = List.of(new EventReader(0, 2), new EventReader(1, 2));
    readers.forEach(this::drain);
    assertThat(output.events).isEmpty();

    track.start();
    for (long stop : new long[] {250, 600, 1001}) {
      readers.forEach(reader -> assertThat(drain(reader)).isEqualTo(InputStatus.NOTHING_AVAILABLE));
      assertThat(output.events)
          .containsExactlyInAnyOrderElementsOf(
              LongStream.range(0, stop).mapToObj(Generator::event).collect(Collectors.toList()));
      assertThat(track.slowest()).isGreaterThanOrEqualTo(stop);
      readers.forEach(reader -> reader.snapshotState(stop));
    }

    track.allowEnd();
    readers.forEach(reader -> assertThat(drain(reader)).isEqualTo(InputStatus.END_OF_INPUT));
  }

  @Test
  void readerWaitsForTheSlowest() {
    Track.open(2, 1_000_000, new long[0]).start();
    drain(new EventReader(0, 2));
    assertThat(output.events).hasSize(25_000);
  }

  private InputStatus drain(EventReader reader) {
    InputStatus status;
    do {
      status = reader.pollNext(output);
    } while (status == InputStatus.MORE_AVAILABLE);
    return status;
  }

  private static final class Output implements ReaderOutput<RowData> {
    final List<RowData> events = new ArrayList<>();

    @Override
    public void collect(RowData event) {
      events.add(event);
    }

    @Override
    public void collect(RowData event, long timestamp) {
      events.add(event);
    }

    @Override
    public void emitWatermark(Watermark watermark) {}

    @Override
    public void markIdle() {}

    @Override
    public void markActive() {}

    @Override
    public SourceOutput<RowData> createOutputForSplit(String split) {
      return this;
    }

    @Override
    public void releaseOutputForSplit(String split) {}
  }
}
