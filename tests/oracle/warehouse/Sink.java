import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Prints what a sink connector would be given for each line of {"topic","key","value"}, as Connect's
 * own converter reads it.
 */
public class Sink {
  public static void main(String[] arguments) throws Exception {
    ObjectMapper json = new ObjectMapper();
    JsonConverter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", "true"), false);
    for (String line : Files.readAllLines(Path.of(arguments[0]))) {
      JsonNode record = json.readTree(line);
      String topic = record.get("topic").asText();
      Map<String, Object> given = new LinkedHashMap<>(Map.of("topic", topic));
      for (String part : new String[] {"key", "value"}) {
        String text = record.get(part).textValue();
        byte[] bytes = text == null ? null : text.getBytes(StandardCharsets.UTF_8);
        given.put(part, plain(converter.toConnectData(topic, bytes).value()));
      }
      System.out.write(json.writeValueAsBytes(given));
      System.out.println();
    }
  }

  private static Object plain(Object value) {
    if (value instanceof BigDecimal number) return number.toPlainString();
    if (value instanceof Date date) return date.toInstant().toString().substring(0, 10);
    if (!(value instanceof Struct struct)) return value;
    struct.validate();
    Map<String, Object> fields = new LinkedHashMap<>();
    for (Field field : struct.schema().fields()) fields.put(field.name(), plain(struct.get(field)));
    return fields;
  }
}
