package tidemark.flink.checkpoint;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputViewStreamWrapper;
import org.apache.flink.runtime.state.KeyedBackendSerializationProxy;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import tidemark.flink.state.StoredState;

/**
 * What a checkpoint has beside its files. It begins as that of Flink's own backends does, which is
 * all that Flink's tools read.
 *
 * <pre>
 * KeyedBackendSerializationProxy | int format
 * for each state of the proxy: UTF table | long last checkpoint at which it was registered
 * int size | the commit's manifest | int CRC-32C of all before it
 * </pre>
 */
final class Metadata<K> {
  private static final int FORMAT = 1;

  final KeyedBackendSerializationProxy<K> proxy;
  final List<String> tables = new ArrayList<>();
  final List<Long> lastRegistered = new ArrayList<>();
  byte[] manifest;

  /** As the states are now. The manifest follows when its commit is done. */
  Metadata(TypeSerializer<K> keys, Collection<StoredState> states, long checkpoint) {
    List<StateMetaInfoSnapshot> snapshots = new ArrayList<>();
    for (StoredState state : states) {
      snapshots.add(state.schema().snapshot());
      tables.add(state.table().name());
      lastRegistered.add(
          state.lastRegistered() == StoredState.REGISTERED ? checkpoint : state.lastRegistered());
    }
    proxy = new KeyedBackendSerializationProxy<>(keys, snapshots, false);
  }

  Metadata(byte[] bytes, ClassLoader userCode) throws IOException {
    int covered = bytes.length - Integer.BYTES;
    CRC32C checksum = new CRC32C();
    checksum.update(bytes, 0, Math.max(covered, 0));
    if (covered < 0 || ByteBuffer.wrap(bytes).getInt(covered) != (int) checksum.getValue()) {
      throw new IOException(
          "The checkpoint's metadata is damaged. Restore from an earlier checkpoint or a savepoint.");
    }
    DataInputDeserializer in = new DataInputDeserializer(bytes);
    proxy = new KeyedBackendSerializationProxy<>(userCode);
    proxy.read(in);
    int format = in.readInt();
    if (format > FORMAT) {
      throw new IOException(
          "The checkpoint has Tidemark's format "
              + format
              + ", and this jar reads up to "
              + FORMAT
              + ". Use a newer one.");
    }
    for (int i = 0; i < proxy.getStateMetaInfoSnapshots().size(); i++) {
      tables.add(in.readUTF());
      lastRegistered.add(in.readLong());
    }
    manifest = new byte[in.readInt()];
    in.readFully(manifest);
  }

  void write(OutputStream stream) throws IOException {
    CheckedOutputStream checked = new CheckedOutputStream(stream, new CRC32C());
    DataOutputViewStreamWrapper out = new DataOutputViewStreamWrapper(checked);
    proxy.write(out);
    out.writeInt(FORMAT);
    for (int i = 0; i < tables.size(); i++) {
      out.writeUTF(tables.get(i));
      out.writeLong(lastRegistered.get(i));
    }
    out.writeInt(manifest.length);
    out.write(manifest);
    out.writeInt((int) checked.getChecksum().getValue());
  }
}
