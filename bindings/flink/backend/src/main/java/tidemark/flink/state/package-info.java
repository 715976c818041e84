/** Flink's kinds of keyed state and its timers, over tables; and what is known of each state. */
package tidemark.flink.state;
