/** The working store of one backend, and its rows as bytes. Nothing here knows a kind of state. */
package tidemark.flink.rows;
