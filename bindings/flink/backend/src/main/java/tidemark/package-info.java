/**
 * A thin Java API over a local Tidemark store. It knows nothing of Flink, and the C++ headers give
 * each call's contract.
 *
 * <p>All handles are thread-safe, and may be closed at any time and more than once. Closing one
 * closes those that were made from it, but a store outlives its runtime's handle. A call on a
 * closed handle, like any failure of the store, throws {@link tidemark.TidemarkException}.
 */
package tidemark;
