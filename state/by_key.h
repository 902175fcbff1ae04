#pragma once

#include <cstddef>

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include <weir/types.h>

namespace weir::state {

/// For sets of pointers to entries, which can then be searched by a bare key.
struct ByKey {
  static Bytes key_of(Bytes key) { return key; }
  template <class Entry>
  static Bytes key_of(const Entry* entry) {
    if constexpr (requires { entry->key(); }) {
      return entry->key();
    } else {
      return entry->key;
    }
  }

  struct Hash {
    using is_transparent = void;
    // Where Abseil has a string_view of its own, it leaves the standard's to the slower std::hash.
    std::size_t operator()(const auto& a) const {
      const Bytes key = key_of(a);
      return absl::Hash<absl::string_view>{}({key.data(), key.size()});
    }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return key_of(a) == key_of(b); }
  };
  struct Less {
    using is_transparent = void;
    bool operator()(const auto& a, const auto& b) const { return key_of(a) < key_of(b); }
  };
};

}  // namespace weir::state
