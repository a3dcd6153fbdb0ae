# Most of a test file's compile time goes to library code that other files use too, so files are compiled
# several at a time. Each lies in a namespace of its own. All their includes come first, which makes the second
# inclusion, inside that namespace, empty.

# roughly_join_sources(RESULT NAME SOURCE...) sets RESULT to the files to compile in place of the sources.
function(roughly_join_sources result name)
  # There are at least two units, so that a short list keeps two cores busy.
  list(LENGTH ARGN file_count)
  math(EXPR files_per_unit "(${file_count} + 1) / 2")
  if(files_per_unit GREATER 11)
    set(files_per_unit 11)
  endif()
  set(units "")
  set(count 0)
  foreach(source IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
    # These cannot be put in another namespace.
    file(STRINGS "${source}" top_level REGEX "^template <>|operator new")
    if(top_level)
      list(APPEND units "${source}")
      continue()
    endif()
    math(EXPR unit "${count} / ${files_per_unit}")
    math(EXPR count "${count} + 1")
    file(STRINGS "${source}" directives REGEX "^#(include|if|el|endif)")
    list(JOIN directives "\n" directives)
    cmake_path(GET source STEM stem)
    string(APPEND includes_${unit} "${directives}\n")
    string(APPEND bodies_${unit} "namespace ${stem} {\n#include \"${source}\"\n}\n")
    set(file "${CMAKE_CURRENT_BINARY_DIR}/${name}_${unit}.cpp")
    list(APPEND joined ${unit})
    list(PREPEND units "${file}")
  endforeach()
  list(REMOVE_DUPLICATES joined)
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS joined)
    file(GENERATE OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/${name}_${unit}.cpp"
      CONTENT "${includes_${unit}}${bodies_${unit}}")
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()
