# Embeds the report page's stylesheet as the string PAGE_STYLE.
set(style ${PROJECT_SOURCE_DIR}/src/report/page/page.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style})
file(READ ${style} bytes HEX)
string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
file(CONFIGURE OUTPUT page_style.c CONTENT "const char PAGE_STYLE[] = \"@bytes@\";\n" @ONLY)
target_sources(core PRIVATE ${PROJECT_BINARY_DIR}/page_style.c)
