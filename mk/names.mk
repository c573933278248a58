# Compressed debug sections: libdw 0.188 reads no zstd, and inflates at a third of libdeflate's speed.
PKG_LIBRARIES += libdeflate libzstd
