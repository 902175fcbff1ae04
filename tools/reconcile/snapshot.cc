#include "tools/reconcile/snapshot.h"

#include <fmt/core.h>

namespace weir::tools {

std::string SqlDialect::name(std::string_view text) const {
  std::string quoted(1, quote);
  for (const char each : text) quoted.append(each == quote ? 2 : 1, each);
  return quoted + quote;
}

std::string SqlDialect::table(std::string_view text) const {
  const std::size_t dot = text.find('.');
  if (dot == std::string_view::npos) return name(text);
  return name(text.substr(0, dot)) + '.' + name(text.substr(dot + 1));
}

std::string SqlDialect::select(const Question& question) const {
  std::string sql = "SELECT ";
  for (const std::string& column : question.by) {
    sql += fmt::format(fmt::runtime(group_as_text), name(column)) + ", ";
  }
  sql += "COUNT(*)";
  for (const std::string& column : question.sums) sql += ", SUM(" + name(column) + ")";
  sql += " FROM " + table(question.table);
  for (std::size_t i = 1; i <= question.by.size(); ++i) {
    sql += (i == 1 ? " GROUP BY " : ", ") + std::to_string(i);
  }
  return sql;
}

}  // namespace weir::tools
