package tidemark;

import static java.nio.charset.StandardCharsets.UTF_8;

/** A status other than OK. */
public final class TidemarkException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** In the order of their numbers in the C API. */
  public enum Code {
    OK,
    CANCELLED,
    UNKNOWN,
    INVALID_ARGUMENT,
    DEADLINE_EXCEEDED,
    NOT_FOUND,
    ALREADY_EXISTS,
    PERMISSION_DENIED,
    RESOURCE_EXHAUSTED,
    FAILED_PRECONDITION,
    ABORTED,
    OUT_OF_RANGE,
    UNIMPLEMENTED,
    INTERNAL,
    UNAVAILABLE,
    DATA_LOSS,
  }

  private final Code code;

  TidemarkException(Code code, String message) {
    super(code + ": " + message);
    this.code = code;
  }

  /** For the native methods. */
  TidemarkException(int code, byte[] message) {
    this(Code.values()[code], new String(message, UTF_8));
  }

  public Code code() {
    return code;
  }
}
