import java.util.List;
import org.apache.kafka.streams.StreamsBuilder;

/** The topologies of stateless_test.cc. */
public final class Stateless {
  public static void chain(StreamsBuilder builder, long[] numbers) {
    builder.<String, String>stream("left")
        .merge(builder.stream("right"))
        .filter((key, value) -> value != null && value.length() > numbers[0])
        .flatMapValues(value -> List.of(value, value + "!"))
        .selectKey((key, value) -> value.substring(0, 1))
        .repartition()
        .to("out");
  }
}
