/**
 * Tidemark as a keyed state backend of Apache Flink. Users name {@link
 * tidemark.flink.TidemarkStateBackendFactory} and the settings of {@link
 * tidemark.flink.TidemarkOptions}; the rest is no API.
 *
 * <p>Each package uses only those after it: this one, checkpoint, state, rows, release.
 */
package tidemark.flink;
