package tidemark;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library that the jar carries. */
public final class NativeLibrary {
  private static final String FILE = "libtidemark_jni.so";
  private static boolean isLoaded;

  private NativeLibrary() {}

  /**
   * Comes before any other use of this package. The library passes through {@code scratch}, which
   * must allow programs to run, and leaves nothing there.
   */
  public static synchronized void load(Path scratch) throws IOException {
    if (!isLoaded) {
      load(scratch, System.getProperty("os.name"), System.getProperty("os.arch"));
      isLoaded = true;
    }
  }

  static void load(Path scratch, String system, String processor) throws IOException {
    String platform = system.toLowerCase(Locale.ROOT) + "-" + processor;
    try (InputStream library =
        NativeLibrary.class.getResourceAsStream("native/" + platform + "/" + FILE)) {
      if (library == null) {
        throw new IOException(
            "This Tidemark jar has no native library for "
                + system
                + " on "
                + processor
                + ". Tidemark runs on Linux; build the jar on a machine with that processor.");
      }
      // A path loads in only one class loader, so each gets its own.
      Path folder = Files.createTempDirectory(Files.createDirectories(scratch), "tidemark-library");
      Path file = folder.resolve(FILE).toAbsolutePath();
      try {
        Files.copy(library, file);
        System.load(file.toString());
      } catch (UnsatisfiedLinkError error) {
        throw new IOException(
            "Tidemark's native library does not load: "
                + error.getMessage()
                + ". It needs glibc 2.28 or later, and "
                + scratch
                + " must not be mounted noexec.",
            error);
      } finally {
        Files.deleteIfExists(file);
        Files.delete(folder);
      }
    }
  }
}
