import com.fasterxml.jackson.annotation.JsonProperty;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.ContextualFixedKeyProcessor;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * The twin of ../jobs/assemble.cc, as it would be written here: rows and END markers meet under
 * their transaction's id. It does less than Weir, since it keeps no order between transactions and
 * holds each in one value.
 */
final class Assembly {
  record Row(long id, @JsonProperty("customer_id") long customer, String status, byte[] total, String note) {}

  record Place(String id, @JsonProperty("total_order") int order) {}

  record Change(Row after, Place transaction) {}

  record ChangeEvent(Change payload) {}

  record Marker(String status, String id, @JsonProperty("event_count") Integer rows) {}

  record MarkerEvent(Marker payload) {}

  /** A row and its place in the transaction, or no row and the number of them. */
  record Piece(Row row, int number) {}

  /** A finished transaction stays, with no pieces, so that its repeats are dropped. */
  record Pending(List<Piece> pieces, int expected) {}

  private static final class Assembler extends ContextualProcessor<String, Piece, String, String> {
    @Override
    public void process(Record<String, Piece> record) {
      KeyValueStore<String, Pending> store = context().getStateStore("pending");
      Pending pending = store.get(record.key());
      if (pending == null) pending = new Pending(new ArrayList<>(), -1);
      if (pending.pieces() == null) return;

      Piece piece = record.value();
      if (piece.row() == null) {
        pending = new Pending(pending.pieces(), piece.number());
      } else if (pending.pieces().stream().noneMatch(seen -> seen.number() == piece.number())) {
        pending.pieces().add(piece);
      }
      if (pending.pieces().size() == pending.expected()) {
        context().forward(record.withValue(summarise(pending.pieces())));
        pending = new Pending(null, 0);
      }
      store.put(record.key(), pending);
    }
  }

  private static String summarise(List<Piece> pieces) {
    pieces.sort(Comparator.comparingInt(Piece::number));
    StringBuilder summary = new StringBuilder();
    BigDecimal total = BigDecimal.ZERO;
    for (Piece piece : pieces) {
      summary.append(piece.row().id()).append(' ');
      total = total.add(new BigDecimal(new BigInteger(piece.row().total()), 2));
    }
    return summary.append(total.toPlainString()).toString();
  }

  private static KeyValue<String, Piece> under(String transaction, Piece piece) {
    return KeyValue.pair(transaction.substring(0, transaction.indexOf(':')), piece);
  }

  static void wire(Jobs.Wiring wiring) {
    Serde<Piece> pieces = Json.serde(Piece.class);
    wiring.builder().addStateStore(
        Stores.keyValueStoreBuilder(
                Stores.persistentKeyValueStore("pending"), Jobs.TEXT, Json.serde(Pending.class))
            .withCachingEnabled());

    List<String> tables =
        List.of(wiring.prefix() + ".public.orders", wiring.prefix() + ".public.order_items");
    KStream<String, Piece> rows =
        wiring.builder().stream(tables, Consumed.with(Jobs.BYTES, Json.serde(ChangeEvent.class)))
            .mapValues(ChangeEvent::payload)
            .map((key, change) ->
                under(change.transaction().id(), new Piece(change.after(), change.transaction().order())));
    KStream<String, Piece> ends =
        wiring.stream("transaction", Jobs.BYTES, Json.serde(MarkerEvent.class))
            .mapValues(MarkerEvent::payload)
            .filter((key, marker) -> marker.status().equals("END"))
            .map((key, marker) -> under(marker.id(), new Piece(null, marker.rows())));

    rows.merge(ends)
        .processValues(WithoutHeaders::new)
        .repartition(Repartitioned.with(Jobs.TEXT, pieces).withNumberOfPartitions(4))
        .process(Assembler::new, "pending")
        .to(wiring.output(), Produced.with(Jobs.TEXT, Jobs.TEXT));
  }

  /** The connector's headers are larger than a piece. */
  private static final class WithoutHeaders extends ContextualFixedKeyProcessor<String, Piece, Piece> {
    @Override
    public void process(FixedKeyRecord<String, Piece> record) {
      context().forward(record.withHeaders(null));
    }
  }
}
