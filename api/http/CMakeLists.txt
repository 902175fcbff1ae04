# The status page, the metrics and the health checks.

# The page is kept as ordinary files, and becomes one string in the library.
foreach(part style.css show.js topology.js main.js)
  string(MAKE_C_IDENTIFIER ${part} variable)
  file(READ page/${part} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${part})
endforeach()
configure_file(page/index.html index.html @ONLY)
file(READ ${CMAKE_CURRENT_BINARY_DIR}/index.html page)
file(CONFIGURE OUTPUT page.cc @ONLY CONTENT [[
#include "api/http/page.h"
const char* const weir::http::kPage = R"weir(@page@)weir";
]])

weir_library(weir_http
  SOURCES health.cc metrics.cc server.cc site.cc snapshot.cc status.cc trend.cc
          ${CMAKE_CURRENT_BINARY_DIR}/page.cc
  LINKS weir_query_service absl::strings absl::time Boost::headers Boost::json fmt::fmt
        PkgConfig::prometheus Threads::Threads)
target_compile_definitions(weir_http PRIVATE WEIR_VERSION="${weir_VERSION}")
target_link_libraries(weir PUBLIC weir_http)
