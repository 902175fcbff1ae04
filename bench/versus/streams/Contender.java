import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.WriteBufferManager;

/**
 * Kafka Streams, doing one job again and again in one JVM. It runs the application that the order
 * file names, until that file is deleted.
 */
public record Contender(
    String stateDir,
    Path order,
    String job,
    String brokers,
    String prefix,
    String threads,
    String commitMillis,
    String transactionalStores) {
  private static final long MIB = 1 << 20;

  /** Weir has 256 MiB for everything. Here state alone has as much: this, and the record cache. */
  public static final class SharedMemory implements RocksDBConfigSetter {
    private static final Cache BLOCKS = new LRUCache(192 * MIB, -1, false, 0.3);
    private static final WriteBufferManager MEMTABLES = new WriteBufferManager(128 * MIB, BLOCKS);

    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      BlockBasedTableConfig table = (BlockBasedTableConfig) options.tableFormatConfig();
      table.setBlockCache(BLOCKS);
      table.setCacheIndexAndFilterBlocks(true);
      table.setCacheIndexAndFilterBlocksWithHighPriority(true);
      table.setPinL0FilterAndIndexBlocksInCache(true);
      options.setTableFormatConfig(table);
      options.setWriteBufferManager(MEMTABLES);
      options.setMemtableWholeKeyFiltering(true);
      options.setMemtablePrefixBloomSizeRatio(0.02);
    }

    @Override
    public void close(String store, Options options) {}
  }

  private Properties settings(String run) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", brokers);
    settings.put("application.id", run);
    settings.put("state.dir", stateDir);

    // As Weir has them.
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("commit.interval.ms", commitMillis);
    settings.put("num.stream.threads", threads);
    settings.put("producer.compression.type", "lz4");
    settings.put("consumer.check.crcs", "false");

    settings.put("enable.transactional.statestores", transactionalStores);
    settings.put("statestore.cache.max.bytes", 64 * MIB);
    settings.put("rocksdb.config.setter", SharedMemory.class);
    settings.put("topology.optimization", "all");
    settings.put("enable.metrics.push", "false");
    settings.put("poll.ms", "10");
    settings.put("buffered.records.per.partition", "5000");
    settings.put("consumer.max.poll.records", "5000");
    settings.put("consumer.fetch.max.wait.ms", "50");
    settings.put("consumer.receive.buffer.bytes", "-1");
    settings.put("producer.batch.size", "262144");
    settings.put("producer.linger.ms", "20");
    settings.put("producer.send.buffer.bytes", "-1");
    return settings;
  }

  private void serve() throws IOException, InterruptedException {
    while (!Files.exists(order)) Thread.sleep(100);
    String run = Files.readString(order);
    StreamsBuilder builder = new StreamsBuilder();
    Jobs.named(job).accept(new Jobs.Wiring(builder, prefix, run));
    Properties settings = settings(run);

    KafkaStreams streams = new KafkaStreams(builder.build(settings), settings);
    streams.start();
    for (; Files.exists(order); Thread.sleep(100)) {
      if (streams.state().name().contains("ERROR")) Runtime.getRuntime().halt(1);
    }
    if (!streams.close(Duration.ofSeconds(60))) Runtime.getRuntime().halt(1);
    streams.cleanUp();
    System.out.println("closed " + run);
  }

  public static void main(String[] given) throws IOException, InterruptedException {
    Contender contender =
        new Contender(
            given[0], Path.of(given[1]), given[2], given[3], given[4], given[5], given[6], given[7]);
    while (true) contender.serve();
  }
}
