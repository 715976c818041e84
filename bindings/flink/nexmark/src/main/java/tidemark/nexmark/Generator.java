package tidemark.nexmark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Instant;
import java.util.Arrays;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;

/**
 * Nexmark's events, as rows of the table in schema.sql. Each is a pure function of its number.
 *
 * <p>A round of 50 events is a person, 3 auctions and 46 bids, of about 200, 500 and 100 bytes.
 * Text is sliced from a pool of random letters, so that a run's time goes to the query.
 */
final class Generator {
  static final int EVENTS_PER_MILLI = 100;

  private static final long START_MILLIS = Instant.parse("2025-01-01T00:00:00Z").toEpochMilli();
  private static final int ROUND = 50;
  private static final int AUCTIONS_PER_ROUND = 3;
  private static final int FIRST_ID = 1000;
  private static final int FIRST_CATEGORY = 10;
  private static final int CATEGORIES = 5;
  private static final int ACTIVE_PERSONS = 1000;
  private static final int OPEN_AUCTIONS = 100;
  private static final int MEAN_AUCTION_MILLIS =
      OPEN_AUCTIONS * ROUND / AUCTIONS_PER_ROUND / EVENTS_PER_MILLI;

  /** An event may name a person or an auction that is this many ids from being created. */
  private static final int LEAD = 10;

  /** A key stays hot until this many newer ones exist. */
  private static final int HOT_SPAN = 100;

  private static final byte[] LETTERS = letters(1 << 20);
  private static final StringData[] STATES = strings("AZ", "CA", "ID", "OR", "WA", "WY");
  private static final StringData[] CITIES =
      strings("Tucson", "Fresno", "San Diego", "Nampa", "Eugene", "Salem", "Tacoma", "Laramie");
  private static final StringData[] HOT_CHANNELS = strings("search", "social", "mobile", "mail");
  private static final StringData[] CHANNELS = strings(10_000, i -> "channel-" + i);
  private static final StringData[] URLS = strings(10_000, i -> "https://example.com/bid?c=" + i);

  private Generator() {}

  static RowData event(long number) {
    Dice dice = new Dice(number);
    long round = number / ROUND;
    long place = number % ROUND;
    long millis = START_MILLIS + number / EVENTS_PER_MILLI;
    GenericRowData event = new GenericRowData(4);
    if (place == 0) {
      event.setField(0, person(dice, round));
    } else if (place <= AUCTIONS_PER_ROUND) {
      event.setField(1, auction(dice, round, round * AUCTIONS_PER_ROUND + place - 1, millis));
    } else {
      event.setField(2, bid(dice, round, number));
    }
    event.setField(3, TimestampData.fromEpochMillis(millis));
    return event;
  }

  private static RowData person(Dice dice, long round) {
    return GenericRowData.of(
        FIRST_ID + round,
        text(dice, 8, 16),
        text(dice, 12, 18),
        text(dice, 19, 19),
        dice.pick(CITIES),
        dice.pick(STATES),
        text(dice, 104, 156));
  }

  private static RowData auction(Dice dice, long round, long index, long millis) {
    long seller = dice.below(4) > 0 ? hot(round) : recent(dice, round, ACTIVE_PERSONS);
    long initialBid = price(dice);
    return GenericRowData.of(
        FIRST_ID + index,
        text(dice, 3, 20),
        text(dice, 3, 100),
        initialBid,
        initialBid + price(dice),
        TimestampData.fromEpochMillis(millis + dice.between(1, 2 * MEAN_AUCTION_MILLIS)),
        seller,
        (long) FIRST_CATEGORY + dice.below(CATEGORIES),
        text(dice, 305, 457));
  }

  private static RowData bid(Dice dice, long round, long number) {
    long newest = (round + 1) * AUCTIONS_PER_ROUND - 1;
    long auction = dice.below(2) > 0 ? hot(newest) : recent(dice, newest, OPEN_AUCTIONS);
    // The hot bidder is not the hot seller.
    long bidder = dice.below(4) > 0 ? hot(round) + 1 : recent(dice, round, ACTIVE_PERSONS);
    boolean hotChannel = dice.below(2) > 0;
    int channel = dice.below(hotChannel ? HOT_CHANNELS.length : CHANNELS.length);
    return GenericRowData.of(
        number,
        auction,
        bidder,
        price(dice),
        hotChannel ? HOT_CHANNELS[channel] : CHANNELS[channel],
        URLS[channel],
        text(dice, 18, 28));
  }

  private static long hot(long newest) {
    return FIRST_ID + newest - newest % HOT_SPAN;
  }

  private static long recent(Dice dice, long newest, int span) {
    int existing = (int) Math.min(newest + 1, span);
    return FIRST_ID + newest + dice.between(1 - existing, LEAD);
  }

  /** In cents, from one dollar to a million, and even over the orders of magnitude. */
  private static long price(Dice dice) {
    return Math.round(100 * Math.pow(10, 6 * dice.fraction()));
  }

  private static StringData text(Dice dice, int least, int most) {
    int length = dice.between(least, most);
    return StringData.fromBytes(LETTERS, dice.below(LETTERS.length - length), length);
  }

  private static byte[] letters(int count) {
    Dice dice = new Dice(-1);
    byte[] letters = new byte[count];
    for (int i = 0; i < count; i++) {
      letters[i] = (byte) dice.between('a', 'z');
    }
    return letters;
  }

  private static StringData[] strings(int count, IntFunction<String> string) {
    return strings(IntStream.range(0, count).mapToObj(string).toArray(String[]::new));
  }

  // From bytes, since a StringData encodes a String lazily, and the readers share these.
  private static StringData[] strings(String... strings) {
    return Arrays.stream(strings)
        .map(string -> StringData.fromBytes(string.getBytes(UTF_8)))
        .toArray(StringData[]::new);
  }
}
