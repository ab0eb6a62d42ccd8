# find_package(timevar) gives timevar::timevar, the shared library, and timevar::static.
if(TARGET timevar::timevar)
  return()
endif()
get_filename_component(_timevar_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(timevar::timevar SHARED IMPORTED)
set_target_properties(timevar::timevar PROPERTIES
  IMPORTED_LOCATION "${_timevar_prefix}/lib/libtimevar.so"
  IMPORTED_NO_SONAME TRUE
  INTERFACE_INCLUDE_DIRECTORIES "${_timevar_prefix}/include")

add_library(timevar::static STATIC IMPORTED)
set_target_properties(timevar::static PROPERTIES
  IMPORTED_LOCATION "${_timevar_prefix}/lib/libtimevar.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_timevar_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")
