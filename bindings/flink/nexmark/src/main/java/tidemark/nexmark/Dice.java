package tidemark.nexmark;

/** SplitMix64: random numbers that depend on the seed alone, on every JVM. */
final class Dice {
  private long state;

  Dice(long seed) {
    state = mix(seed);
  }

  /** A bijection in which each bit of the input affects every bit of the output. */
  static long mix(long x) {
    x = (x ^ (x >>> 30)) * 0xbf58476d1ce4e5b9L;
    x = (x ^ (x >>> 27)) * 0x94d049bb133111ebL;
    return x ^ (x >>> 31);
  }

  int below(int bound) {
    return (int) (((next() >>> 32) * bound) >>> 32);
  }

  /** Both ends are included. */
  int between(int least, int most) {
    return least + below(most - least + 1);
  }

  double fraction() {
    return (next() >>> 11) * 0x1p-53;
  }

  <T> T pick(T[] choices) {
    return choices[below(choices.length)];
  }

  private long next() {
    state += 0x9e3779b97f4a7c15L;
    return mix(state);
  }
}
