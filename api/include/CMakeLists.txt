file(GLOB_RECURSE headers CONFIGURE_DEPENDS weir/*.h)

add_library(weir_headers INTERFACE)
target_sources(weir_headers INTERFACE FILE_SET HEADERS FILES ${headers})
target_compile_features(weir_headers INTERFACE cxx_std_20)
