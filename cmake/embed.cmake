# Writes the files of `folder` that match the patterns as initialisers of {path, content}, so that the program needs no
# checkout.
function(embed output folder)
  list(TRANSFORM ARGN PREPEND "${folder}/")
  file(GLOB names CONFIGURE_DEPENDS RELATIVE "${CMAKE_SOURCE_DIR}/${folder}" ${ARGN})
  set(initialisers "")
  foreach(name IN LISTS names)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}/${name}")
    file(READ "${folder}/${name}" content)
    string(APPEND initialisers "{\"${name}\", R\"embedded(${content})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "generated/${output}" CONTENT "@initialisers@" @ONLY)
endfunction()
