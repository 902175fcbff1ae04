import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KGroupedStream;
import org.apache.kafka.streams.kstream.KGroupedTable;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The topologies of aggregates_test.cc. */
public final class Aggregates {
  public static void ofStreams(StreamsBuilder builder, long[] numbers) {
    KGroupedStream<String, String> left = builder.<String, String>stream("left").groupByKey();
    show("count", left.count(Aggregates.<Long>plain("counts").withValueSerde(Serdes.Long())));
    show("reduce", left.reduce((total, value) -> total + "+" + value, plain("reduced")));
    show("aggregate", left.aggregate(
        () -> "0", (key, value, total) -> orNull(total + key + value, numbers[0]), plain("totals")));
  }

  public static void intoVersions(StreamsBuilder builder, long[] numbers) {
    show("reduce", builder.<String, String>stream("left")
        .groupByKey()
        .reduce((total, value) -> total + "+" + value, versioned("reduced", numbers[0])));
  }

  public static void cogroup(StreamsBuilder builder, long[] numbers) {
    show("cogroup", builder.<String, String>stream("left").groupByKey()
        .<String>cogroup((key, value, total) -> total + "<" + value)
        .cogroup(builder.<String, String>stream("right").groupByKey(), (key, value, total) -> total + ">" + key + value)
        .cogroup(builder.<String, String>stream("third").groupByKey(), (key, value, total) -> total + "#" + value.length())
        .aggregate(() -> "0", plain("totals")));
  }

  public static void ofTable(StreamsBuilder builder, long[] numbers) {
    regroup(builder.table("left", plain("rows")));
  }

  public static void ofVersionedTable(StreamsBuilder builder, long[] numbers) {
    regroup(builder.table("left", versioned("rows", numbers[0])));
  }

  public static void rowSteps(StreamsBuilder builder, long[] numbers) {
    steps("plain", builder.<String, String>stream("left").toTable(plain("rows")));
    steps("versioned", builder.table("right", versioned("versions", numbers[0])));
  }

  private static void steps(String tag, KTable<String, String> rows) {
    show(tag, rows);
    show(tag + "-derived", rows
        .filter((key, value) -> !value.startsWith("c"))
        .mapValues((key, value) -> key + value));
  }

  private static void regroup(KTable<String, String> rows) {
    KGroupedTable<String, String> groups = rows.groupBy(
        (key, value) -> KeyValue.pair(value.startsWith("c") ? null : value.substring(0, 1), value),
        Grouped.as("groups"));
    show("count", groups.count(Aggregates.<Long>plain("counts").withValueSerde(Serdes.Long())));
    show("reduce", groups.reduce(
        (total, value) -> total + "+" + value, (total, value) -> total + "-" + value, plain("reduced")));
    show("aggregate", groups.aggregate(
        () -> "0", (key, value, total) -> total + "+" + key + value, (key, value, total) -> total + "-" + value,
        plain("totals")));
  }

  private static String orNull(String total, long longest) {
    return total.length() > longest ? null : total;
  }

  private static <V> void show(String tag, KTable<String, V> table) {
    table.toStream().map((key, value) -> KeyValue.pair(tag + ":" + key, value == null ? null : value.toString())).to("out");
  }

  private static <V> Materialized<String, V, KeyValueStore<Bytes, byte[]>> plain(String name) {
    return Materialized.as(Stores.inMemoryKeyValueStore(name));
  }

  private static Materialized<String, String, KeyValueStore<Bytes, byte[]>> versioned(String name, long history) {
    return Materialized.as(Stores.persistentVersionedKeyValueStore(name, Duration.ofMillis(history)));
  }
}
