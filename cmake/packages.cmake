# `cpack` makes a tarball and a Debian package.

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_CONTACT "Weir's developers")
set(CPACK_RESOURCE_FILE_LICENSE ${weir_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_NAME libweir-dev)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The library, its headers and the weir tool.")

# A program that links Weir needs the libraries that Weir was built with.
file(READ ${weir_SOURCE_DIR}/third_party/packages.txt weir_packages)
string(REGEX MATCH "\\[build\\][^[]*" weir_packages "${weir_packages}")
string(REGEX MATCHALL "[^\n]*-dev|pkg-config|protobuf-compiler[^\n]*" weir_packages "${weir_packages}")
list(JOIN weir_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)

include(CPack)
