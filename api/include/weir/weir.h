// Everything for writing and running a topology. The test driver (<weir/testing/driver.h>) and the
// PostgreSQL sink (<weir/postgres.h>) are libraries of their own.
#pragma once

#include <weir/application.h>
#include <weir/bigtable.h>
#include <weir/builder.h>
#include <weir/cogroup.h>
#include <weir/consistent_table.h>
#include <weir/datastream.h>
#include <weir/debezium.h>
#include <weir/dedup.h>
#include <weir/describe.h>
#include <weir/effect.h>
#include <weir/gather.h>
#include <weir/latest.h>
#include <weir/outbox.h>
#include <weir/program.h>
#include <weir/query.h>
#include <weir/row_mapping.h>
#include <weir/sink.h>
#include <weir/stream_join.h>
#include <weir/suppress.h>
#include <weir/table.h>
#include <weir/timer_store.h>
#include <weir/versioned_store.h>
#include <weir/warehouse.h>
#include <weir/window.h>
#include <weir/window_store.h>
