import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.LongSerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Writes a number for each key, with Kafka's own producer, serializers and partitioner. The
 * arguments are the brokers, the topic and how many keys there are.
 */
public final class JavaProducer {
  public static void main(String[] arguments) {
    Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0]);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new LongSerializer())) {
      for (long number = 0; number < Long.parseLong(arguments[2]); number++) {
        // Keys of every length modulo four, with bytes above 127: the cases of murmur2.
        String key = "\u00e9".repeat((int) (number % 3)) + number;
        producer.send(new ProducerRecord<>(arguments[1], key, -number), (written, failure) -> {
          if (failure == null) return;
          failure.printStackTrace();
          Runtime.getRuntime().halt(1);
        });
      }
    }
  }
}
