// The operators of effects and sinks. Each pair has a topic between its halves.
#pragma once

#include <string>

#include <weir/effect.h>
#include <weir/graph.h>
#include <weir/sink.h>

namespace weir::exits {

/// Gives each record of bytes its idempotency key, while its cause is still known.
OperatorSpec stamp_for_effect(const std::string& name, const EffectOptions& options);
OperatorSpec call_effect(const std::string& name, detail::ErasedEffect effect,
                         const EffectOptions& options);

/// Turns chunks into records that fit a topic, and that say what came before them.
OperatorSpec feed_sink(const std::string& name);
OperatorSpec drive_sink(const std::string& name, SinkFactory make,
                        const TransactionalSinkOptions& options);

}  // namespace weir::exits
