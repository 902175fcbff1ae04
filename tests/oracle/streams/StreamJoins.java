import static java.time.Duration.ofMillis;

import java.util.List;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowBytesStoreSupplier;
import org.apache.kafka.streams.state.WindowStore;

/** The topologies of stream_joins_test.cc. The numbers are: before, after and grace. */
public final class StreamJoins {
  public static void inner(StreamsBuilder b, long[] n) {
    left(b).join(b.stream("right"), StreamJoins::pair, window(n), stores(n)).to("out");
  }

  public static void left(StreamsBuilder b, long[] n) {
    left(b).leftJoin(b.stream("right"), StreamJoins::pair, window(n), stores(n)).to("out");
  }

  public static void outer(StreamsBuilder b, long[] n) {
    left(b).outerJoin(b.stream("right"), StreamJoins::pair, window(n), stores(n)).to("out");
  }

  /** Each record reaches the join three times in one call. */
  public static void outerOfCopies(StreamsBuilder b, long[] n) {
    KStream<String, String> copies =
        left(b).filter((key, value) -> value != null).flatMapValues(value -> List.of(value, value + "'", value + "''"));
    copies.outerJoin(b.stream("right"), StreamJoins::pair, window(n), stores(n)).to("out");
  }

  private static KStream<String, String> left(StreamsBuilder b) {
    return b.stream("left");
  }

  private static String pair(String left, String right) {
    return (left == null ? "-" : left) + "/" + (right == null ? "-" : right);
  }

  private static JoinWindows window(long[] n) {
    return JoinWindows.ofTimeDifferenceAndGrace(ofMillis(n[0]), ofMillis(Math.max(0, n[2]))).after(ofMillis(n[1]));
  }

  /**
   * The default stores, unless before or after is zero. Kafka Streams then forgets one side a
   * millisecond too soon, and misses partners on the boundary, so that side is kept for one more.
   */
  private static StreamJoined<String, String, String> stores(long[] n) {
    if (n[0] > 0 && n[1] > 0) return StreamJoined.as("join");
    return StreamJoined.with(store("left", n, n[0] == 0 ? 1 : 0), store("right", n, n[1] == 0 ? 1 : 0));
  }

  private static WindowBytesStoreSupplier store(String name, long[] n, long extra) {
    long size = n[0] + n[1];
    long usual = size + Math.max(0, n[2]);
    WindowBytesStoreSupplier real = Stores.persistentWindowStore(name, ofMillis(usual + extra), ofMillis(size), true);
    return new WindowBytesStoreSupplier() {
      public String name() { return name; }
      public WindowStore<Bytes, byte[]> get() { return real.get(); }
      public String metricsScope() { return real.metricsScope(); }
      public long segmentIntervalMs() { return real.segmentIntervalMs(); }
      public long windowSize() { return size; }
      public boolean retainDuplicates() { return true; }
      public long retentionPeriod() { return usual; }
    };
  }
}
