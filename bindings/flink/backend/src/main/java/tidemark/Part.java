package tidemark;

import java.nio.file.Path;
import java.util.List;

/**
 * Some vnodes of a commit that was given as files, which lie under {@code folder} by their names.
 */
public final class Part {
  final byte[] manifest;
  final Path folder;
  final Vnodes vnodes;

  public Part(byte[] manifest, Path folder, Vnodes vnodes) {
    this.manifest = manifest.clone();
    this.folder = folder;
    this.vnodes = vnodes;
  }

  /** The names of those that {@link Store#assemble} takes. */
  public List<String> files() {
    return Native.texts(Native.partFiles(manifest, vnodes.begin, vnodes.end));
  }
}
