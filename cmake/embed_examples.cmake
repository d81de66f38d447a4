# Writes examples/ as initialisers of {path, content}, so that `millrace init --demo` needs no checkout.
file(GLOB examples CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}/examples" examples/flows/* examples/files/*)
set(initialisers "")
foreach(example IN LISTS examples)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "examples/${example}")
  file(READ "examples/${example}" content)
  string(APPEND initialisers "{\"${example}\", R\"example(${content})example\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/examples.inc CONTENT "@initialisers@" @ONLY)
