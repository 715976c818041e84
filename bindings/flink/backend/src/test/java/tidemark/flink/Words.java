package tidemark.flink;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSchemaCompatibility;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** Writes a word as its place in a list, which changes from job to job. */
public final class Words extends TypeSerializer<String> {
  private static final long serialVersionUID = 1L;

  /** Stands for the classes of the job that is running. */
  static volatile String today;

  private final boolean isLikeAvro;
  private final String reads;
  private final String writes;

  private Words(boolean isLikeAvro, String reads, String writes) {
    this.isLikeAvro = isLikeAvro;
    this.reads = reads;
    this.writes = writes;
  }

  /**
   * It migrates; and once it is restored, it reads the old list but writes and describes today's.
   */
  static Words likeAvro() {
    return new Words(true, today, today);
  }

  /** It adapts itself to the old list. */
  static Words likeAnEnum() {
    return new Words(false, today, today);
  }

  private static List<String> listOf(String words) {
    return List.of(words.split(" ", -1));
  }

  @Override
  public void serialize(String word, DataOutputView out) throws IOException {
    out.writeByte(listOf(writes).indexOf(word));
  }

  @Override
  public String deserialize(DataInputView in) throws IOException {
    return listOf(reads).get(in.readByte());
  }

  @Override
  public String deserialize(String reuse, DataInputView in) throws IOException {
    return deserialize(in);
  }

  @Override
  public boolean isImmutableType() {
    return true;
  }

  @Override
  public Words duplicate() {
    return this;
  }

  @Override
  public String createInstance() {
    return "";
  }

  @Override
  public String copy(String word) {
    return word;
  }

  @Override
  public String copy(String word, String reuse) {
    return word;
  }

  @Override
  public void copy(DataInputView in, DataOutputView out) throws IOException {
    out.write(in, 1);
  }

  @Override
  public int getLength() {
    return 1;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Words && writes.equals(((Words) other).writes);
  }

  @Override
  public int hashCode() {
    return Objects.hash(writes);
  }

  @Override
  public Snapshot snapshotConfiguration() {
    Snapshot snapshot = new Snapshot();
    snapshot.isLikeAvro = isLikeAvro;
    snapshot.words = writes;
    return snapshot;
  }

  public static final class Snapshot implements TypeSerializerSnapshot<String> {
    private boolean isLikeAvro;
    private String words;

    @Override
    public int getCurrentVersion() {
      return 1;
    }

    @Override
    public void writeSnapshot(DataOutputView out) throws IOException {
      out.writeBoolean(isLikeAvro);
      out.writeUTF(words);
    }

    @Override
    public void readSnapshot(int version, DataInputView in, ClassLoader loader) throws IOException {
      isLikeAvro = in.readBoolean();
      words = in.readUTF();
    }

    @Override
    public Words restoreSerializer() {
      return new Words(isLikeAvro, words, isLikeAvro ? today : words);
    }

    @Override
    public TypeSerializerSchemaCompatibility<String> resolveSchemaCompatibility(
        TypeSerializerSnapshot<String> before) {
      String old = ((Snapshot) before).words;
      if (old.equals(words)) {
        return TypeSerializerSchemaCompatibility.compatibleAsIs();
      }
      List<String> all = new ArrayList<>(listOf(old));
      listOf(words).stream().filter(word -> !listOf(old).contains(word)).forEach(all::add);
      String adapted = String.join(" ", all);
      return isLikeAvro
          ? TypeSerializerSchemaCompatibility.compatibleAfterMigration()
          : TypeSerializerSchemaCompatibility.compatibleWithReconfiguredSerializer(
              new Words(false, adapted, adapted));
    }
  }
}
