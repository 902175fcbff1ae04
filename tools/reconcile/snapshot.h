// One unchanging view of a source database, and its place in that database's log.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include <weir/query_types.h>

#include "tools/reconcile/tally.h"

namespace weir::tools {

/// No database tells a snapshot's place in its log. So writers of the table are locked out for the
/// moment in which both are taken: every commit to it is then in the view and before that place, or
/// neither. Whatever fails is thrown as a std::runtime_error.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  /// Or why there is none. The view is good either way.
  virtual Result<Applied> place() const = 0;
  virtual void count_into(Tally& tally) = 0;
};

/// `question` must outlive the result. Writers wait at most `lock_timeout` behind the lock.
std::unique_ptr<Snapshot> open_mysql(const std::string& url, const Question& question,
                                     std::chrono::seconds lock_timeout);
std::unique_ptr<Snapshot> open_postgres(const std::string& url, const Question& question,
                                        std::chrono::seconds lock_timeout);

/// How one database spells the parts of the question.
struct SqlDialect {
  char quote = '"';
  std::string_view group_as_text;  ///< With {} for the column.

  std::string name(std::string_view text) const;
  /// "schema.table", or only "table".
  std::string table(std::string_view text) const;
  std::string select(const Question& question) const;
};

}  // namespace weir::tools
