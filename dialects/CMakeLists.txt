add_subdirectory(fuse)
add_subdirectory(simt)
