#pragma once

namespace weir::http {

/// The files of page/, as one HTML document. The build puts it together.
extern const char* const kPage;

}  // namespace weir::http
