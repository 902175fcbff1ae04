import static java.time.Duration.ofMillis;

import java.time.Duration;
import java.util.HexFormat;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.*;
import org.apache.kafka.streams.kstream.internals.SessionWindow;
import org.apache.kafka.streams.kstream.internals.suppress.FinalResultsSuppressionBuilder;
import org.apache.kafka.streams.processor.StateStore;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * The topologies of windows_test.cc. The numbers are: the size or gap, the advance, the grace, and
 * which of count, reduce and aggregate to use.
 */
public final class Windowing {
  private enum Emit { UPDATE, CLOSE, SUPPRESS }

  // With its default retention Kafka Streams forgets windows that it has yet to emit or to read.
  private static final Duration LONG = Duration.ofDays(1);

  public static void tumblingUpdate(StreamsBuilder b, long[] n) { timed(b, n, n[0], Emit.UPDATE); }
  public static void tumblingClose(StreamsBuilder b, long[] n) { timed(b, n, n[0], Emit.CLOSE); }
  public static void tumblingSuppress(StreamsBuilder b, long[] n) { timed(b, n, n[0], Emit.SUPPRESS); }
  public static void hoppingUpdate(StreamsBuilder b, long[] n) { timed(b, n, advance(n), Emit.UPDATE); }
  public static void hoppingClose(StreamsBuilder b, long[] n) { timed(b, n, advance(n), Emit.CLOSE); }
  public static void hoppingSuppress(StreamsBuilder b, long[] n) { timed(b, n, advance(n), Emit.SUPPRESS); }
  public static void slidingUpdate(StreamsBuilder b, long[] n) { sliding(b, n, Emit.UPDATE); }
  public static void slidingClose(StreamsBuilder b, long[] n) { sliding(b, n, Emit.CLOSE); }
  public static void slidingSuppress(StreamsBuilder b, long[] n) { sliding(b, n, Emit.SUPPRESS); }
  public static void sessionUpdate(StreamsBuilder b, long[] n) { sessions(b, n, Emit.UPDATE); }
  public static void sessionClose(StreamsBuilder b, long[] n) { sessions(b, n, Emit.CLOSE); }
  public static void sessionSuppress(StreamsBuilder b, long[] n) { sessions(b, n, Emit.SUPPRESS); }

  public static void hoppingCogroup(StreamsBuilder b, long[] n) {
    write(cogroup(b).windowedBy(timeWindows(n, advance(n))).aggregate(() -> "", kept(LONG)));
  }

  public static void slidingCogroup(StreamsBuilder b, long[] n) {
    write(cogroup(b).windowedBy(slidingWindows(n)).aggregate(() -> "", kept(LONG)));
  }

  public static void sessionCogroup(StreamsBuilder b, long[] n) {
    write(cogroup(b).windowedBy(sessionWindows(n)).aggregate(() -> "", (key, x, y) -> x + y, kept(whileOpen(n))));
  }

  public static void timeLimit(StreamsBuilder b, long[] n) {
    limited(b, n).toStream().to("out");
  }

  public static void timeLimitJoined(StreamsBuilder b, long[] n) {
    KTable<String, String> limited = limited(b, n);
    b.<String, String>stream("right").leftJoin(limited, (x, y) -> x + "/" + (y == null ? "-" : y)).to("out");
  }

  public static void sessionTimeLimit(StreamsBuilder b, long[] n) {
    write(grouped(b, n).windowedBy(sessionWindows(n))
        .aggregate(() -> "", Windowing::add, (key, x, y) -> x + y, kept(whileOpen(n)))
        .suppress(Suppressed.untilTimeLimit(ofMillis(n[1]), Suppressed.BufferConfig.unbounded())));
  }

  /** Each value as a key in a window, as the two serdes write it. */
  public static void keyBytes(StreamsBuilder b, long[] n) {
    b.<String, String>stream("left")
        .filter((key, value) -> key != null && value != null)
        .mapValues((key, value) -> {
          var windowed = new Windowed<>(value, new SessionWindow(n[0], n[0] + n[1]));
          return HexFormat.of().formatHex(new SessionWindowedSerializer<>(new StringSerializer()).serialize("", windowed))
              + " " + HexFormat.of().formatHex(new TimeWindowedSerializer<>(new StringSerializer()).serialize("", windowed));
        })
        .to("out");
  }

  private static KTable<String, String> limited(StreamsBuilder b, long[] n) {
    return b.table("left", Materialized.<String, String, KeyValueStore<Bytes, byte[]>>as("rows"))
        .suppress(Suppressed.untilTimeLimit(ofMillis(n[0]), Suppressed.BufferConfig.unbounded()));
  }

  private static void timed(StreamsBuilder b, long[] n, long advance, Emit emit) {
    finish(aggregate(grouped(b, n).windowedBy(timeWindows(n, advance)), n, emit), emit, null);
  }

  private static void sliding(StreamsBuilder b, long[] n, Emit emit) {
    finish(aggregate(grouped(b, n).windowedBy(slidingWindows(n)), n, emit), emit, grace(n).plusMillis(1));
  }

  private static KTable<Windowed<String>, ?> aggregate(TimeWindowedKStream<String, String> windows, long[] n, Emit emit) {
    if (emit == Emit.CLOSE) windows = windows.emitStrategy(EmitStrategy.onWindowClose());
    if (n[3] == 0) return windows.count(counts(LONG));
    if (n[3] == 1) return windows.reduce((x, y) -> x + y, kept(LONG));
    return windows.aggregate(() -> "", Windowing::add, kept(LONG));
  }

  private static void sessions(StreamsBuilder b, long[] n, Emit emit) {
    SessionWindowedKStream<String, String> windows = grouped(b, n).windowedBy(sessionWindows(n));
    if (emit == Emit.CLOSE) windows = windows.emitStrategy(EmitStrategy.onWindowClose());
    Duration open = whileOpen(n);
    finish(
        n[3] == 0 ? windows.count(counts(open))
            : n[3] == 1 ? windows.reduce((x, y) -> x + y, kept(open))
            : windows.aggregate(() -> "", Windowing::add, (key, x, y) -> x + y, kept(open)),
        emit, open);
  }

  /**
   * A window that includes its end can still change in the millisecond in which untilWindowCloses
   * lets it go. For those, {@code wait} is one longer than Kafka Streams would make it.
   */
  private static void finish(KTable<Windowed<String>, ?> table, Emit emit, Duration wait) {
    if (emit == Emit.SUPPRESS) {
      var rule = new FinalResultsSuppressionBuilder<Windowed<String>>(null, Suppressed.BufferConfig.unbounded());
      table = wait == null
          ? table.suppress(Suppressed.untilWindowCloses(Suppressed.BufferConfig.unbounded()))
          : table.suppress(rule.buildFinalResultsSuppression(wait));
    }
    write(table);
  }

  private static void write(KTable<Windowed<String>, ?> table) {
    table.toStream()
        .map((key, value) -> KeyValue.pair(
            key.key() + "@" + key.window().start() + "-" + key.window().end(), value == null ? null : value.toString()))
        .to("out", Produced.with(Serdes.String(), Serdes.String()));
  }

  /** Weir shows a reduction no tombstones. */
  private static KGroupedStream<String, String> grouped(StreamsBuilder b, long[] n) {
    return b.<String, String>stream("left").filter((key, value) -> value != null || n[3] != 1).groupByKey();
  }

  private static CogroupedKStream<String, String> cogroup(StreamsBuilder b) {
    return b.<String, String>stream("left").filter((key, value) -> value != null).groupByKey()
        .<String>cogroup((key, value, all) -> all + "<" + value)
        .cogroup(b.<String, String>stream("right").filter((key, value) -> value != null).groupByKey(),
            (key, value, all) -> all + ">" + value);
  }

  private static String add(String key, String value, String all) {
    return all + "+" + (value == null ? "null" : value);
  }

  private static <S extends StateStore> Materialized<String, String, S> kept(Duration retention) {
    return Materialized.<String, String, S>with(Serdes.String(), Serdes.String()).withRetention(retention);
  }

  private static <S extends StateStore> Materialized<String, Long, S> counts(Duration retention) {
    return Materialized.<String, Long, S>with(Serdes.String(), Serdes.Long()).withRetention(retention);
  }

  /** The default, a millisecond less, hides a session that is still open from a record for it. */
  private static Duration whileOpen(long[] n) { return grace(n).plusMillis(n[0] + 1); }

  private static long advance(long[] n) { return Math.min(n[0], n[1]); }
  private static Duration grace(long[] n) { return ofMillis(Math.max(0, n[2])); }

  private static TimeWindows timeWindows(long[] n, long advance) {
    return TimeWindows.ofSizeAndGrace(ofMillis(n[0]), grace(n)).advanceBy(ofMillis(advance));
  }

  private static SlidingWindows slidingWindows(long[] n) {
    return SlidingWindows.ofTimeDifferenceAndGrace(ofMillis(n[0]), grace(n));
  }

  private static SessionWindows sessionWindows(long[] n) {
    return SessionWindows.ofInactivityGapAndGrace(ofMillis(n[0]), grace(n));
  }
}
