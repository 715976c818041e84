/** Checkpoints and savepoints: taking them, and restoring a backend from them. */
package tidemark.flink.checkpoint;
