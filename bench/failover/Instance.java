import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.LagInfo;
import org.apache.kafka.streams.ThreadMetadata;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

/**
 * One instance of Kafka Streams in the failover benchmark. job.h says what it does, and contender.h
 * what it is given and prints.
 */
public final class Instance {
  private static final int ENTRY_BYTES = 504;

  private static final class Answer extends ContextualProcessor<Long, byte[], Long, byte[]> {
    private KeyValueStore<Long, byte[]> entries;

    @Override
    public void init(ProcessorContext<Long, byte[]> context) {
      super.init(context);
      entries = context.getStateStore("entries");
    }

    @Override
    public void process(Record<Long, byte[]> record) {
      if (record.value().length == 0) {
        entries.put(record.key(), entryOf(record.key()));
        return;
      }
      byte[] stored = entries.get(record.key());
      ByteBuffer entry = ByteBuffer.wrap(stored == null ? new byte[8] : stored.clone());
      entries.put(record.key(), entry.putLong(0, entry.getLong(0) + 1).array());
      ByteBuffer answer = ByteBuffer.allocate(record.value().length + entry.capacity());
      context().forward(record.withValue(answer.put(record.value()).put(entry).array()));
    }
  }

  private static byte[] entryOf(long key) {
    ByteBuffer entry = ByteBuffer.allocate(ENTRY_BYTES).putLong(0);
    while (entry.hasRemaining()) {
      key ^= key << 13;
      key ^= key >>> 7;
      key ^= key << 17;
      entry.putLong(key);
    }
    return entry.array();
  }

  private static Properties settings(String brokers, String name, String state, String timeout) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", brokers);
    settings.put("application.id", name);
    settings.put("state.dir", state);
    settings.put("default.key.serde", Serdes.LongSerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);

    // As Weir has them.
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("commit.interval.ms", "100");
    settings.put("num.standby.replicas", "1");
    settings.put("main.consumer.session.timeout.ms", timeout);
    settings.put("main.consumer.heartbeat.interval.ms", "200");
    settings.put("producer.transaction.timeout.ms", timeout);

    // Without this, a crash wipes the stores.
    settings.put("enable.transactional.statestores", "true");
    settings.put("max.warmup.replicas", "4");
    settings.put("probing.rebalance.interval.ms", "60000"); // The least that it allows.
    settings.put("poll.ms", "20");
    settings.put("producer.batch.size", "524288");
    settings.put("producer.linger.ms", "20");
    settings.put("producer.send.buffer.bytes", "-1");
    settings.put("consumer.receive.buffer.bytes", "-1");
    settings.put("restore.consumer.max.poll.records", "20000");
    settings.put("restore.consumer.max.partition.fetch.bytes", "8388608");
    settings.put("restore.consumer.fetch.max.wait.ms", "50");
    return settings;
  }

  private static ThreadMetadata thread(KafkaStreams streams) {
    return streams.metadataForLocalThreads().iterator().next();
  }

  /** The thread's own state would tell of it only after the restore. */
  private static void awaitAssignment(KafkaStreams streams) throws InterruptedException {
    List<? extends Metric> assigned =
        streams.metrics().values().stream()
            .filter(metric -> metric.metricName().name().equals("assigned-partitions"))
            .filter(metric -> !metric.metricName().tags().get("client-id").contains("restore"))
            .toList();
    while ((double) assigned.get(0).metricValue() == 0) Thread.sleep(10);
  }

  private static void tellHoldings(KafkaStreams streams) {
    int running = thread(streams).activeTasks().size();
    Map<Integer, LagInfo> copies =
        streams.allLocalStorePartitionLags().getOrDefault("entries", Map.of());
    long behind = copies.values().stream().mapToLong(LagInfo::offsetLag).sum();
    System.out.println("holds " + running + " " + (copies.size() - running) + " " + behind);
  }

  public static void main(String[] arguments) throws InterruptedException {
    String name = arguments[1];
    Topology topology = new Topology();
    topology.addSource("input", name + "-input");
    topology.addProcessor("answer", Answer::new, "input");
    topology.addStateStore(
        Stores.keyValueStoreBuilder(
            Stores.persistentKeyValueStore("entries"), Serdes.Long(), Serdes.ByteArray()),
        "answer");
    topology.addSink("output", name + "-output", "answer");

    KafkaStreams streams =
        new KafkaStreams(topology, settings(arguments[0], name, arguments[2], arguments[3]));
    CloseOptions leave =
        CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP)
            .withTimeout(Duration.ofSeconds(60));
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> Runtime.getRuntime().halt(streams.close(leave) ? 0 : 1)));
    streams.start();

    awaitAssignment(streams);
    System.out.println("given " + System.currentTimeMillis());
    for (; streams.state().isRunningOrRebalancing(); Thread.sleep(500)) {
      if (streams.state() == KafkaStreams.State.RUNNING) tellHoldings(streams);
    }
    if (streams.state().name().contains("ERROR")) Runtime.getRuntime().halt(1);
  }
}
