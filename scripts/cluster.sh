# shellcheck shell=bash disable=SC2034,SC2154 # scripts/stack sources this file, and shares its variables.
# Three Kafka nodes, each a broker and a controller. Any one may be away, and nothing is lost.

readonly cluster=(broker1 broker2 broker3)

is_cluster() { [[ -f $dir/cluster-id ]]; }

# Prints what clients bootstrap from.
brokers() {
  if is_cluster; then
    echo "127.0.0.1:$(port broker1),127.0.0.1:$(port broker2),127.0.0.1:$(port broker3)"
  else
    echo "127.0.0.1:$(port kafka)"
  fi
}

configure_broker() {
  cat <<END
process.roles=broker,controller
node.id=$1
listeners=PLAINTEXT://127.0.0.1:$(port "broker$1"),CONTROLLER://127.0.0.1:$(port "controller$1")
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$(port controller1),2@127.0.0.1:$(port controller2),3@127.0.0.1:$(port controller3)
log.dirs=$dir/broker$1
default.replication.factor=3
min.insync.replicas=2
offsets.topic.num.partitions=3
transaction.state.log.num.partitions=3
# So that a dead broker is noticed, and one that is back leads again, within seconds.
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
leader.imbalance.check.interval.seconds=5
replica.lag.time.max.ms=10000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
# So that three fit on a small machine.
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=1048576
num.io.threads=4
num.network.threads=2
END
}

# start_broker NUMBER
start_broker() {
  local jars name=broker$1 config=$dir/broker$1.properties
  jars=$(jars kafka)
  is_cluster || new_cluster_id >"$dir/cluster-id"
  configure_broker "$1" >"$config"
  format_storage "$name" "$(<"$dir/cluster-id")"
  launch "$name" "${quick_jvm[@]}" -Xms192m -Xmx384m -cp "$jars/*" kafka.Kafka "$config"
}

# ready_broker NUMBER
ready_broker() {
  listening "$(port "broker$1")" && [[ $(kcat -L -m 2 -b "127.0.0.1:$(port "broker$1")") == *"broker $1 at"* ]]
}
