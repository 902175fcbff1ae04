# The ways out of Kafka: effects and transactional sinks.
weir_library(weir_exits
  SOURCES effect.cc effect_stamp.cc owed_call.cc sink_driver.cc sink_feed.cc sink_session.cc
  LINKS weir_rows weir_stores Boost::headers fmt::fmt)
