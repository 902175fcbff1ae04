import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.JoinWindows;
import org.apache.kafka.streams.kstream.Joined;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.StreamJoined;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.kstream.Windowed;

/** The twin of ../jobs/nexmark.cc. */
final class Nexmark {
  private static final Duration PERIOD = Duration.ofSeconds(10);
  private static final Set<String> LOCAL = Set.of("OR", "ID", "CA");

  record Person(String name, String city, String state, long time) {}

  record Auction(long id, long seller, long category, long time) {}

  record Bid(long auction, long bidder, long price) {}

  record Suggestion(String name, String city, long id) {}

  private static final Serde<Person> PERSON = Json.serde(Person.class);
  private static final Serde<Auction> AUCTION = Json.serde(Auction.class);
  private static final Serde<Bid> BID = Json.serde(Bid.class);

  static void currencyConversion(Jobs.Wiring wiring) {
    wiring.stream("bids", Jobs.LONG, BID)
        .mapValues(bid -> new Bid(bid.auction(), bid.bidder(), bid.price() * 908 / 1000))
        .to(wiring.output(), Produced.with(Jobs.LONG, BID));
  }

  static void localItems(Jobs.Wiring wiring) {
    KTable<Long, Person> locals =
        wiring.table("persons", Jobs.LONG, PERSON)
            .filter((id, person) -> LOCAL.contains(person.state()));
    wiring.stream("auctions", Jobs.LONG, AUCTION)
        .filter((id, auction) -> auction.category() == 10)
        .selectKey((id, auction) -> auction.seller())
        .join(
            locals,
            (auction, person) -> new Suggestion(person.name(), person.city(), auction.id()),
            Joined.with(Jobs.LONG, AUCTION, PERSON))
        .to(wiring.output(), Produced.with(Jobs.LONG, Json.serde(Suggestion.class)));
  }

  /** Scores only rise, so the cache's updates will do, and no window has to be seen to close. */
  private static void writeBest(KTable<Windowed<Long>, Long> scores, Jobs.Wiring wiring) {
    scores
        .toStream()
        .map(
            (auction, score) ->
                KeyValue.pair(
                    auction.window().start(),
                    ByteBuffer.allocate(16).putLong(score).putLong(auction.key()).array()))
        .groupByKey(Grouped.with(Jobs.LONG, Jobs.BYTES))
        .reduce((best, other) -> Arrays.compareUnsigned(best, other) < 0 ? other : best)
        .toStream()
        .to(wiring.output());
  }

  static void hotItems(Jobs.Wiring wiring) {
    writeBest(
        wiring.stream("bids", Jobs.LONG, Jobs.BYTES)
            .groupByKey()
            .windowedBy(TimeWindows.ofSizeWithNoGrace(PERIOD).advanceBy(Duration.ofSeconds(2)))
            .count(),
        wiring);
  }

  static void highestBid(Jobs.Wiring wiring) {
    writeBest(
        wiring.stream("bids", Jobs.LONG, BID)
            .groupByKey()
            .windowedBy(TimeWindows.ofSizeWithNoGrace(PERIOD))
            .aggregate(
                () -> 0L,
                (auction, bid, highest) -> Math.max(highest, bid.price()),
                Materialized.with(Jobs.LONG, Jobs.LONG)),
        wiring);
  }

  static void newSellers(Jobs.Wiring wiring) {
    long period = PERIOD.toMillis();
    wiring.stream("persons", Jobs.LONG, PERSON)
        .join(
            wiring.stream("auctions", Jobs.LONG, AUCTION).selectKey((id, sale) -> sale.seller()),
            (person, sale) -> person.time() / period == sale.time() / period ? person.name() : "",
            JoinWindows.ofTimeDifferenceAndGrace(PERIOD, Duration.ofHours(24)).before(Duration.ZERO),
            StreamJoined.with(Jobs.LONG, PERSON, AUCTION))
        .filter((id, name) -> !name.isEmpty())
        .to(wiring.output(), Produced.with(Jobs.LONG, Jobs.TEXT));
  }
}
