// A new database on the stack's PostgreSQL, for a sink to write to.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tests/support/database.h"

namespace weir::live {

class SinkTarget {
 public:
  explicit SinkTarget(const std::string& schema = "") {
    connect(Dbms::kPostgres)->execute("CREATE DATABASE " + name_);
    session_ = connect(Dbms::kPostgres, name_);
    if (!schema.empty()) session_->execute(schema);
  }

  const std::string& name() const { return name_; }
  std::string uri() const { return setting("WEIR_TEST_POSTGRES") + "/" + name_; }
  Session* operator->() const { return session_.get(); }

  /// Each row of a table or subquery as PostgreSQL prints it, sorted.
  std::vector<std::string> rows(const std::string& from) const {
    std::vector<std::string> lines;
    for (const SqlRow& row : session_->query("SELECT t::text FROM " + from + " t ORDER BY 1")) {
      lines.push_back(row.at("t"));
    }
    return lines;
  }

 private:
  std::string name_ = unique_name("target");
  std::unique_ptr<Session> session_;
};

}  // namespace weir::live
