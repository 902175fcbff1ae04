import java.time.Duration;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.GlobalKTable;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/** The topologies of table_joins_test.cc. */
public final class TableJoins {
  public static void streamTable(StreamsBuilder builder, long[] numbers) {
    lookUp(builder.stream("left"), builder.table("right", plain("right")));
  }

  public static void streamVersionedTable(StreamsBuilder builder, long[] numbers) {
    lookUp(builder.stream("left"), builder.table("right", versioned("right", numbers[0])));
  }

  public static void innerWithGrace(StreamsBuilder builder, long[] numbers) {
    KTable<String, String> right = builder.table("right", versioned("right", numbers[0] + numbers[1]));
    show("inner", builder.<String, String>stream("left").join(right, TableJoins::pair, grace(numbers[0])));
  }

  public static void leftWithGrace(StreamsBuilder builder, long[] numbers) {
    KTable<String, String> right = builder.table("right", versioned("right", numbers[0] + numbers[1]));
    KStream<String, String> left = builder.stream("left");
    // Its buffer throws at a null key, so those records go round it.
    show("left", left.filter((key, value) -> key != null).leftJoin(right, TableJoins::pair, grace(numbers[0])));
    show("left", left.filter((key, value) -> key == null).leftJoin(right, TableJoins::pair));
  }

  /** Each record reaches the join three times in one call, at three times. */
  public static void copiesWithGrace(StreamsBuilder builder, long[] numbers) {
    KTable<String, String> right = builder.table("right", versioned("right", numbers[0] + numbers[1]));
    show("left", builder.<String, String>stream("left")
        .filter((key, value) -> key != null && value != null)
        .processValues(Copies::new)
        .leftJoin(right, TableJoins::pair, grace(numbers[0])));
  }

  private static final class Copies extends ContextualFixedKeyProcessor<String, String, String> {
    @Override
    public void process(FixedKeyRecord<String, String> record) {
      for (long later : new long[] {9, 0, 4}) {
        context().forward(record.withValue(record.value() + "+" + later).withTimestamp(record.timestamp() + later));
      }
    }
  }

  public static void streamGlobal(StreamsBuilder builder, long[] numbers) {
    KStream<String, String> left = builder.stream("left");
    GlobalKTable<String, String> right = builder.globalTable("right", plain("right"));
    show("inner", left.join(right, (key, value) -> key, TableJoins::pair));
    show("left", left.leftJoin(right, (key, value) -> key, TableJoins::pair));
    show("inner-by", left.join(right, (key, value) -> foreignKey(value), TableJoins::pair));
    show("left-by", left.leftJoin(right, (key, value) -> foreignKey(value), TableJoins::pair));
  }

  public static void tableTable(StreamsBuilder builder, long[] numbers) {
    joinTables(builder.table("left", plain("left")), builder.table("right", plain("right")));
  }

  public static void versionedTables(StreamsBuilder builder, long[] numbers) {
    joinTables(builder.table("left", numbers[0] == 0 ? plain("left") : versioned("left", numbers[1])),
        builder.table("right", numbers[0] == 1 ? plain("right") : versioned("right", numbers[2])));
  }

  public static void joinsOfJoins(StreamsBuilder builder, long[] numbers) {
    KTable<String, String> all = builder.<String, String>table("left", plain("left"))
        .outerJoin(builder.<String, String>table("right", plain("right")), TableJoins::pair)
        .leftJoin(builder.<String, String>table("third", plain("third")), TableJoins::pair);
    show("joined", all.toStream());
    show("regrouped", all.groupBy((key, value) -> KeyValue.pair(key + key, value))
        .reduce((total, value) -> total + "+" + value, (total, value) -> total + "-" + value, plain("totals"))
        .toStream());
  }

  public static void foreignKey(StreamsBuilder builder, long[] numbers) {
    refer(builder.table("left", plain("left")), builder.table("right", plain("right")));
  }

  public static void versionedForeignKey(StreamsBuilder builder, long[] numbers) {
    refer(builder.table("left", versioned("left", numbers[0])), builder.table("right", versioned("right", numbers[1])));
  }

  private static void lookUp(KStream<String, String> left, KTable<String, String> right) {
    show("inner", left.join(right, TableJoins::pair));
    show("left", left.leftJoin(right, TableJoins::pair));
    show("derived", left.leftJoin(
        right.filter((key, value) -> !value.startsWith("c")).mapValues(value -> value + "!"), TableJoins::pair));
  }

  private static void joinTables(KTable<String, String> left, KTable<String, String> right) {
    show("inner", left.join(right, TableJoins::pair).toStream());
    show("left", left.leftJoin(right, TableJoins::pair).toStream());
    show("outer", left.outerJoin(right, TableJoins::pair).toStream());
  }

  private static void refer(KTable<String, String> left, KTable<String, String> right) {
    show("inner", left.join(right, (String value) -> foreignKey(value), TableJoins::pair).toStream());
    show("left", left.leftJoin(right, (String value) -> foreignKey(value), TableJoins::pair).toStream());
  }

  private static String foreignKey(String value) {
    return value == null || value.startsWith("c") ? null : value.substring(0, 1);
  }

  private static String pair(String left, String right) {
    return "(" + left + "," + right + ")";
  }

  private static void show(String tag, KStream<String, String> results) {
    results.selectKey((key, value) -> tag + ":" + key).to("out");
  }

  private static Joined<String, String, String> grace(long millis) {
    return Joined.with(Serdes.String(), Serdes.String(), Serdes.String(), "waiting", Duration.ofMillis(millis));
  }

  private static Materialized<String, String, KeyValueStore<Bytes, byte[]>> plain(String name) {
    return Materialized.as(Stores.inMemoryKeyValueStore(name));
  }

  private static Materialized<String, String, KeyValueStore<Bytes, byte[]>> versioned(String name, long history) {
    return Materialized.as(Stores.persistentVersionedKeyValueStore(name, Duration.ofMillis(history)));
  }
}
