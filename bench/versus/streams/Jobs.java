import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.Consumer;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.WindowedSerdes;

/** The twins of the files in ../jobs, which say what each does. */
final class Jobs {
  static final Serde<byte[]> BYTES = Serdes.ByteArray();
  static final Serde<Long> LONG = Serdes.Long();
  static final Serde<String> TEXT = Serdes.String();

  record Wiring(StreamsBuilder builder, String prefix, String output) {
    <K, V> KStream<K, V> stream(String topic, Serde<K> keys, Serde<V> values) {
      return builder.stream(prefix + "." + topic, Consumed.with(keys, values));
    }

    <K, V> KTable<K, V> table(String topic, Serde<K> keys, Serde<V> values) {
      return builder.table(prefix + "." + topic, Consumed.with(keys, values));
    }
  }

  static Consumer<Wiring> named(String job) {
    return switch (job) {
      case "pass_through" -> Jobs::passThrough;
      case "count", "count_large" -> Jobs::count;
      case "window" -> Jobs::window;
      case "stream_join" -> Jobs::streamJoin;
      case "foreign_key_join" -> Jobs::foreignKeyJoin;
      case "assemble" -> Assembly::wire;
      case "nexmark_1" -> Nexmark::currencyConversion;
      case "nexmark_3" -> Nexmark::localItems;
      case "nexmark_5" -> Nexmark::hotItems;
      case "nexmark_7" -> Nexmark::highestBid;
      case "nexmark_8" -> Nexmark::newSellers;
      default -> throw new IllegalArgumentException("there is no job " + job);
    };
  }

  private static void passThrough(Wiring wiring) {
    wiring.stream("records", BYTES, BYTES).to(wiring.output(), Produced.with(BYTES, BYTES));
  }

  private static void count(Wiring wiring) {
    wiring.stream("visits", TEXT, BYTES).groupByKey().count().toStream().to(wiring.output());
  }

  record Payment(long id, String merchant, long cents, String currency, String status) {}

  record Total(long payments, long cents) {}

  private static void window(Wiring wiring) {
    Serde<Payment> payments = Json.serde(Payment.class);
    Serde<Total> totals = Json.serde(Total.class);
    wiring.stream("payments", TEXT, payments)
        .groupBy((id, payment) -> payment.merchant(), Grouped.with(TEXT, payments))
        .windowedBy(TimeWindows.ofSizeAndGrace(Duration.ofMinutes(5), Duration.ofHours(24)))
        .aggregate(
            () -> new Total(0, 0),
            (merchant, paid, total) -> new Total(total.payments() + 1, total.cents() + paid.cents()),
            Materialized.with(TEXT, totals))
        .toStream()
        .to(wiring.output(), Produced.with(new WindowedSerdes.SessionWindowedSerde<>(TEXT), totals));
  }

  private static byte[] pair(byte[] left, byte[] right) {
    ByteBuffer both = ByteBuffer.allocate(left.length + right.length + 3);
    return both.put((byte) '[').put(left).put((byte) ',').put(right).put((byte) ']').array();
  }

  private static void streamJoin(Wiring wiring) {
    JoinWindows soon =
        JoinWindows.ofTimeDifferenceAndGrace(Duration.ofSeconds(5), Duration.ofMinutes(1))
            .before(Duration.ZERO);
    wiring.stream("orders", TEXT, BYTES)
        .join(
            wiring.stream("shipments", TEXT, BYTES),
            Jobs::pair,
            soon,
            StreamJoined.with(TEXT, BYTES, BYTES))
        .to(wiring.output(), Produced.with(TEXT, BYTES));
  }

  record Invoice(String customer) {}

  private static void foreignKeyJoin(Wiring wiring) {
    Deserializer<Invoice> invoices = Json.serde(Invoice.class).deserializer();
    wiring.table("invoices", TEXT, BYTES)
        .join(
            wiring.table("customers", TEXT, BYTES),
            (byte[] invoice) -> invoices.deserialize("", invoice).customer(),
            Jobs::pair)
        .toStream()
        .to(wiring.output(), Produced.with(TEXT, BYTES));
  }
}
