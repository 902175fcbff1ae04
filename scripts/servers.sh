# shellcheck shell=bash disable=SC2154 # scripts/stack sets the variables, and sources this file.
# How each server of the stack is fetched, configured and started, and how it shows that it is ready.

readonly jvm=(java -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true
  -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS)
# For a JVM that lives too briefly to repay the optimising compiler.
readonly quick_jvm=("${jvm[@]}" -XX:TieredStopAtLevel=1)

# make_certificate NAME: a self-signed NAME.pem for 127.0.0.1, and NAME.keystore with its key too.
make_certificate() {
  local stem=$dir/$1
  [[ ! -f $stem.keystore ]] || return 0
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -noenc -days 3650 \
    -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout "$stem.key" -out "$stem.pem" \
    2>>"$dir/kafka.log" || fail_with_log kafka "has no certificate"
  (umask 077 && cat "$stem.key" "$stem.pem" >"$stem.keystore")
}

new_cluster_id() { echo "$(tr -d - </proc/sys/kernel/random/uuid | cut -c1-21)A"; }

# format_storage COMPONENT CLUSTER_ID
format_storage() {
  [[ -f $dir/$1/meta.properties ]] ||
    "${quick_jvm[@]}" -cp "$(jars kafka)/*" kafka.tools.StorageTool format -c "$dir/$1.properties" \
      -t "$2" >>"$dir/$1.log" 2>&1 || fail_with_log "$1" "could not format its storage"
}

start_kafka() {
  local jars config=$dir/kafka.properties
  jars=$(jars kafka)
  make_certificate broker
  make_certificate stranger
  cat >"$config" <<END
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:$(port kafka),CONTROLLER://127.0.0.1:$(port controller),SASL_SSL://127.0.0.1:$(port secure)
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:$(port controller)
log.dirs=$dir/kafka
offsets.topic.replication.factor=1
offsets.topic.num.partitions=3
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=3
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
share.coordinator.state.topic.num.partitions=3
# So that tests of rebalances and timeouts wait for seconds and not minutes.
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
log.cleaner.dedupe.buffer.size=16777216
# The secure listener. It takes unsigned OAuth tokens, and guest may do only what ACLs allow.
ssl.keystore.type=PEM
ssl.keystore.location=$dir/broker.keystore
sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule \
  required user_weir="open-sesame" user_guest="guest";
listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule \
  required unsecuredLoginStringClaim_sub="broker";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:weir
END
  format_storage kafka "$(new_cluster_id)"
  launch kafka "${jvm[@]}" -Xms256m -Xmx768m -cp "$jars/*" kafka.Kafka "$config"
}

ready_kafka() {
  listening "$(port kafka)" && [[ $(kcat -L -m 2 -b "127.0.0.1:$(port kafka)") == *"broker 1 at"* ]]
}

tool() {
  (($#)) || die "expected 'tool CLASS [ARGUMENT...]'"
  running kafka || is_cluster || die "Kafka is not running; run scripts/stack up kafka"
  "${quick_jvm[@]}" -Dorg.slf4j.simpleLogger.defaultLogLevel=off -cp "$(jars kafka)/*" \
    "org.apache.kafka.tools.$1" "${@:2}"
}

topic() {
  (($# == 2)) || die "expected 'topic NAME PARTITIONS'"
  tool TopicCommand --bootstrap-server "$(brokers)" --create --topic "$1" --partitions "$2"
}

# Standalone Connect forgets connectors when it stops, so each is also kept as a file and loaded at the start.
start_connect() {
  local jars plugin config=$dir/connect/worker.properties
  jars=$(jars connect)
  plugin=$(jars debezium -DexcludeGroupIds=org.apache.kafka,org.slf4j,org.eclipse.jetty,org.glassfish,jakarta)
  mkdir -p "$dir/connect/"{connectors,plugins}
  ln -sfn "$plugin" "$dir/connect/plugins/debezium"
  cat >"$config" <<END
bootstrap.servers=$(brokers)
listeners=http://127.0.0.1:$(port connect)
plugin.path=$dir/connect/plugins
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.json.JsonConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
offset.storage.file.filename=$dir/connect/offsets
# Often enough to store an offset in the middle of a database transaction.
offset.flush.interval.ms=700
END
  launch connect "${quick_jvm[@]}" -Xms128m -Xmx512m -cp "$jars/*" \
    org.apache.kafka.connect.cli.ConnectStandalone "$config" "$dir/connect/connectors/"*.json
}

# rest METHOD PATH [CURL_OPTION...]
rest() {
  curl -sS --fail-with-body --noproxy '*' --max-time 120 -X "$1" -H 'Content-Type: application/json' \
    "${@:3}" "http://127.0.0.1:$(port connect)$2"
}

ready_connect() { listening "$(port connect)" && rest GET /health; }

# connector_properties NAME postgres|mysql
connector_properties() {
  cat <<END
topic.prefix=$1
provide.transaction.metadata=true
database.hostname=127.0.0.1
database.port=$(port "$2")
poll.interval.ms=50
topic.creation.default.replication.factor=-1
topic.creation.default.partitions=3
topic.creation.groups=single
topic.creation.single.include=$1,$1[.]transaction
topic.creation.single.partitions=1
END
  case $2 in
    postgres) cat <<END ;;
connector.class=io.debezium.connector.postgresql.PostgresConnector
database.user=postgres
database.dbname=$1
plugin.name=pgoutput
slot.name=$1
END
    mysql) cat <<END ;;
connector.class=io.debezium.connector.mysql.MySqlConnector
database.user=root
database.include.list=$1
database.server.id=$((1000 + SRANDOM % 1000000000))
schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory
schema.history.internal.file.filename=$dir/connect/$1.history
END
  esac
}

connector() {
  local action=${1:-} name=${2:-} reply
  local file=$dir/connect/connectors/$name.json
  [[ $name =~ ^[a-z][a-z0-9_]*$ ]] || die "a connector needs a name of lower-case letters, digits and _"
  running connect || die "Kafka Connect is not running; run scripts/stack up connect"
  case $action/${3:-} in
    add/postgres | add/mysql)
      local properties property
      mapfile -t properties < <(connector_properties "$name" "$3")
      for property in "${@:4}"; do
        [[ $property == ?*=* ]] || die "'$property' is not PROPERTY=VALUE"
      done
      jq -n --arg name "$name" \
        '{$name, config: $ARGS.positional | map(capture("(?<key>[^=]+)=(?<value>.*)"; "m")) | from_entries}' \
        --args "${properties[@]}" "${@:4}" >"$file.new"
      reply=$(rest POST /connectors --data-binary "@$file.new") || die "Connect refused $name: $reply"
      mv "$file.new" "$file"
      ;;
    remove/)
      rm -f "$file"
      reply=$(rest DELETE "/connectors/$name") || die "Connect did not remove $name: $reply"
      ;;
    *) die "expected 'connector add NAME postgres|mysql [PROPERTY=VALUE...]' or 'connector remove NAME'" ;;
  esac
}

readonly postgres_bin=/usr/lib/postgresql/15/bin

start_postgres() {
  local data=$dir/postgres as_owner=()
  mkdir -p "$data"
  if ((EUID == 0)); then # PostgreSQL refuses to run as root.
    chown postgres: "$data"
    as_owner=(setpriv --reuid=postgres --regid=postgres --init-groups)
  fi
  [[ -f $data/PG_VERSION ]] ||
    (cd / && "${as_owner[@]}" "$postgres_bin/initdb" -D "$data" -U postgres -A trust -E UTF8 --no-locale --no-sync) \
      >>"$dir/postgres.log" 2>&1 || fail_with_log postgres "could not create its data"
  launch postgres "${as_owner[@]}" "$postgres_bin/postgres" -D "$data" -h 127.0.0.1 -p "$(port postgres)" -k '' \
    -c wal_level=logical -c max_replication_slots=32 -c max_wal_senders=32 -c fsync=off -c timezone=UTC
}

ready_postgres() { "$postgres_bin/pg_isready" -h 127.0.0.1 -p "$(port postgres)" -U postgres; }

install_mysql() {
  say "Installing with micromamba: conda-forge's mysql-server 8.0, into $1"
  micromamba create -q -y -r "$cache/mamba" -p "$1" --override-channels -c conda-forge mysql-server=8.0
}

find_mysqld() {
  if command -v mysqld >/dev/null && [[ $(mysqld --version) == *" Ver 8."* ]]; then
    command -v mysqld
  elif command -v micromamba >/dev/null; then
    local prefix
    prefix=$(cached mysql 8.0 install_mysql)
    echo "$prefix/bin/mysqld"
  else
    die "Debian has no MySQL 8. Put its mysqld on PATH, or micromamba, which installs conda-forge's."
  fi
}

start_mysql() {
  local mysqld data=$dir/mysql
  mysqld=$(find_mysqld)
  local server=("$mysqld" --no-defaults --user="$(id -un)" --datadir="$data" --innodb-redo-log-capacity=16M)
  [[ -d $data ]] || "${server[@]}" --initialize-insecure >>"$dir/mysql.log" 2>&1 || {
    rm -rf "$data"
    fail_with_log mysql "could not create its data"
  }
  launch mysql "${server[@]}" --bind-address=127.0.0.1 --port="$(port mysql)" --socket=mysql.sock --mysqlx=OFF \
    --default-time-zone=+00:00 --gtid-mode=ON --enforce-gtid-consistency=ON --secure-file-priv=NULL \
    --sync-binlog=0 --innodb-flush-log-at-trx-commit=2
}

# Connections wait in the backlog until the server accepts them.
ready_mysql() { listening "$(port mysql)"; }
