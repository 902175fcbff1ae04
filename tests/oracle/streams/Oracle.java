import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.TestInputTopic;
import org.apache.kafka.streams.TopologyTestDriver;

/**
 * Runs one Kafka Streams topology on many inputs, and prints what each record caused.
 *
 * <p>The arguments are Class.method, which builds the topology, and a file of inputs. There, a line
 * "case" and its numbers starts a fresh application, and any other is a record: topic, key, value
 * and time. The output has a line "after" for each record, and then the records of the topic "out".
 * Tabs part the fields, and a tilde is null.
 */
public final class Oracle {
  private static final String NULL = "~";

  public static void main(String[] arguments) throws Exception {
    String[] name = arguments[0].split("[.]");
    Method build = Class.forName(name[0]).getMethod(name[1], StreamsBuilder.class, long[].class);
    List<String[]> lines =
        Files.readAllLines(Path.of(arguments[1])).stream().map(line -> line.split("\t", -1)).toList();

    for (int start = 0, end; start < lines.size(); start = end) {
      end = start + 1;
      while (end < lines.size() && !lines.get(end)[0].equals("case")) end++;
      StreamsBuilder builder = new StreamsBuilder();
      build.invoke(null, builder, Arrays.stream(lines.get(start)).skip(1).mapToLong(Long::parseLong).toArray());
      run(builder, lines.subList(start + 1, end), System.out);
    }
  }

  private static void run(StreamsBuilder builder, List<String[]> records, PrintStream out) {
    try (TopologyTestDriver driver = new TopologyTestDriver(builder.build(), settings())) {
      var results = driver.createOutputTopic("out", new StringDeserializer(), new StringDeserializer());
      Map<String, TestInputTopic<String, String>> topics = new HashMap<>();
      StringBuilder text = new StringBuilder();
      for (String[] record : records) {
        topics
            .computeIfAbsent(record[0], topic -> driver.createInputTopic(topic, new StringSerializer(), new StringSerializer()))
            .pipeInput(parse(record[1]), parse(record[2]), Instant.ofEpochMilli(Long.parseLong(record[3])));
        text.append("after\n");
        for (var result : results.readRecordsToList()) {
          text.append(String.join("\t", "out", show(result.key()), show(result.value()), result.timestamp() + "\n"));
        }
      }
      out.print(text);
    }
  }

  /** With no cache and no throttles, the output depends on the input alone. */
  private static Properties settings() {
    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "oracle");
    settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
    settings.put(StreamsConfig.STATESTORE_CACHE_MAX_BYTES_CONFIG, 0);
    settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_OUTER_JOIN_SPURIOUS_RESULTS_FIX, 0L);
    settings.put(StreamsConfig.InternalConfig.EMIT_INTERVAL_MS_KSTREAMS_WINDOWED_AGGREGATION, 0L);
    return settings;
  }

  private static String parse(String field) {
    return field.equals(NULL) ? null : field;
  }

  private static String show(String field) {
    return field == null ? NULL : field;
  }
}
